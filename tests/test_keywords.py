"""Keywords and site descriptions as people write them."""

import openpyxl
import pytest

from albumcrawl.errors import BadInput
from albumcrawl.spiders.douban_albums import starts
from albumcrawl.spiders.keyword_search import keywords
from albumcrawl.spiders.keyword_search.args import load_site
from albumcrawl.spiders.keyword_search.keywords import Query
from albumcrawl.utils import userfiles
from tests.test_articles import expected_values, saved_pages, shared

CROSSED = """filters:
  searchfilter:
    kwfixvalue: [ 浙江, 江苏 ]
    kwvalue: [ 火灾, 坍塌，爆炸 ]
"""
AWKWARD = ["C++", "A&B", "0510", "no", "1.10"]
PAIR = [Query(("无锡", "三亚"), ("0510", "133"))]


@pytest.fixture
def read(tmp_path):
    def read(name, text, encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return keywords.read(str(tmp_path / name))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_two_lists_are_crossed(read, encoding):
    queries = ["++".join(query.words) for query in read("k.yaml", CROSSED, encoding)]
    assert queries == [f"{a}++{b}" for a in ("浙江", "江苏") for b in ("火灾", "坍塌", "爆炸")]


@pytest.mark.parametrize(
    "word",
    [
        "火灾",
        "茶",
        "联通",
        "上海",
        "蘇州",
        "Beyoncé",
        "芯片",
        "煤炭",
        "茅台",
        "陶喆",
        "雪夜",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_even_one_word_is_decoded_rightly(read, word, encoding):
    assert read("k.txt", word, encoding) == [Query((word,))]


@pytest.mark.parametrize("word", ["ДА", "«é»", "¥100", "Việt Nam", "ئۇيغۇر"])
def test_utf_8_in_another_alphabet_is_not_taken_for_gbk(read, word):
    assert read("k.txt", word) == [Query((word,))]


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("台積電\n晶片", "big5", "Big5"),
        ("中文", "big5", "Big5"),
        ("Björk\nMotörhead", "cp1252", "Windows-1252"),
    ],
)
def test_another_encoding_is_named(read, text, encoding, cause):
    with pytest.raises(BadInput, match=cause):
        read("k.txt", text, encoding)


@pytest.mark.parametrize(
    "text",
    [
        "序号,公司名称\n1,甲公司\n2,乙公司\n3,",
        "客户名单,,\n股票代码,公司名称,备注\n600001,甲公司,新\n600002,乙公司,",
        "No.,Customer\n7,甲公司\n9,乙公司",
        "1,甲公司\n2,乙公司",
        "排名,客户\n1,甲公司\n2,乙公司",
        "公司名称\n甲公司\n乙公司",
    ],
)
def test_a_table_of_names_gives_the_names_also_as_a_workbook(read, text, tmp_path):
    book = openpyxl.Workbook()
    for line in text.split("\n"):
        book.active.append([int(cell) if cell.isdecimal() else cell for cell in line.split(",")])
    book.save(tmp_path / "k.xlsx")
    names = [Query(("甲公司",)), Query(("乙公司",))]
    assert read("k.csv", text) == keywords.read(str(tmp_path / "k.xlsx")) == names


def test_a_sheet_with_a_known_header_goes_before_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["请填写第二张表"])
    sheet = book.create_sheet()
    for word in ("关键词", "储能"):
        sheet.append([word])
    book.save(tmp_path / "k.xlsx")
    assert keywords.read(str(tmp_path / "k.xlsx")) == [Query(("储能",))]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.yaml", f"keywords: [{', '.join(AWKWARD)}]"),
        ("k.yml", "".join(f"- {word}\n" for word in AWKWARD)),
        ("k.csv", "\r\n".join(["关键词", *AWKWARD, ""])),
        ("k.csv", ",".join(AWKWARD)),
        ("k.txt", "C++，A&B\n\n0510\nno\n1.10"),
    ],
)
def test_words_stay_exactly_as_typed(read, name, text):
    assert read(name, text) == keywords.read("、".join(AWKWARD)) == [Query((w,)) for w in AWKWARD]


@pytest.mark.parametrize(
    "text",
    [
        "0510,无锡,133,三亚\n",
        "无锡\t0510\t三亚\t133",
        '线路表,,,\r\n,,,\r\n出发城市ID,出发城市,目的地ID,目的地\r\n="0510",无锡,133,三亚\r\n,,,\r\n',
        "Dest_Name;Dest_ID;note;Start_Name;Start_ID\n三亚;133;x;无锡;0510",
        "a，b，c，d\n0510，无锡，133，三亚",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_pairs_keep_their_ids(read, text, encoding):
    assert read("pairs.csv", text, encoding) == PAIR


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("k.yaml", "kwvalues: [a]", "kwvalues"),
        ("k.yaml", "kwvalue: [a]\nkwvalue: [b]", "twice"),
        ("k.yaml", "kwvalue: [a", "line 1"),
        ("k.yaml", "[" * 5000, "nested"),
        ("k.yaml", "kwvalue: []", "no keyword"),
        ("k.csv", "a,b,c\nd,e,f", "3 columns"),
        ("k.csv", "start,dest\n无锡,三亚\n上海,", "line 3"),
    ],
    ids=range(7),
)
def test_a_mistake_is_named(read, name, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(name, text)


@pytest.mark.parametrize(
    ("text", "cause"), [("1401362\n14o1363", "line 2"), ("1,x,2004\n2,y,2005", "column")]
)
def test_a_list_with_a_mistake_or_an_ambiguous_table_is_refused(tmp_path, text, cause):
    (tmp_path / "seeds").write_text(text)
    with pytest.raises(BadInput, match=cause):
        userfiles.read_list(tmp_path / "seeds", "an id", starts.page_for, ["id"])


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ("paging: {pages: many}", "paging.pages"),
        ("pageing: {}", "pageing"),
        ("charset: klingon", "charset"),
        ("detail: {price: 'a::atr('}", "detail.price"),
        ("detail: {$set: a}", "detail.$set"),
        ("login: {url: 'https://a.test/'}", "login.form"),
    ],
)
def test_a_mistake_in_a_sites_file_is_reported_with_its_key(tmp_path, change, key):
    file = tmp_path / "site.yaml"
    file.write_text(
        f"url: https://a.test/?q={{query}}&p={{page}}\nrows: li\nfields: {{url: a}}\n{change}"
    )
    with pytest.raises(BadInput) as error:
        load_site(str(file))
    assert key in str(error.value)


def test_baidus_older_markup():
    html = """<div class="result"><h3 class="c-title"><a href="https://a.test/1"><em>火灾</em>扑灭</a></h3>
    <div class="c-summary"><p class="c-author">新华网&nbsp;&nbsp;2019年09月30日 22:46</p>
    火已扑灭。 <span class="c-info"><a>百度快照</a></span></div></div>"""
    assert load_site("baidu_news").read_rows(html, "https://www.baidu.com/s") == [
        {
            "url": "https://a.test/1",
            "title": "火灾扑灭",
            "source": "新华网",
            "published": "2019年09月30日 22:46",
            "summary": "火已扑灭。",
        }
    ]


def test_baidus_real_pages():
    site = load_site("baidu_news")
    for row in (row for row in saved_pages() if row["file"].startswith("baidu/")):
        html, expected = shared(f"pages/{row['file']}").read_text(), expected_values(row)
        assert bool(site.block_sign(html)) == (expected["kind"] == "blocked")
        names = ("url", "title", "source", "time_shown", "summary")
        assert [list(found.values()) for found in site.read_rows(html, row["url"])] == [
            [entry[name] or None for name in names] for entry in expected["entries"]
        ]

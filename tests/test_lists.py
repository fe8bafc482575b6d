"""`parsers/lists`: rows, dates and pagers as publishing systems write them."""

from datetime import datetime

import pytest

from albumcrawl.parsers import lists
from albumcrawl.parsers.articles.page import Page
from albumcrawl.parsers.times import CHINA
from benchmarks import notices
from tests.harness import shared
from tests.web.government import framed

FOLDER = "https://gov.example.cn/tzgg/"
NOW = datetime(2025, 6, 1, tzinfo=CHINA)
TITLE = "关于2025年第{}批项目申报工作的通知"
ROW = '<li><a href="{url}">{title}</a><span>2025-05-{day}</span></li>'
SIDE = "".join(ROW.format(url=f"/x/{n}.html", title="青溪新闻" * 4, day=11) for n in range(8))


def parse(row=ROW, pager="", around="<ul>{}</ul>", url=FOLDER, count=6, earlier=lists.Earlier()):  # noqa: B008
    values = [{"url": f"t{n}.html", "title": TITLE.format(n), "day": 28 - n} for n in range(count)]
    rows = "".join(row.format(**each, cut=each["title"][:9]) for each in values)
    main = f"<div>{around.format(rows)}<div>{pager}</div></div>"
    main += f"<div class='side'><h3>最新</h3><ul>{SIDE}</ul></div>"
    return lists.parse(Page(framed("通知公告", main), url), NOW, earlier)


LINK, TABLE, BOX = '<a href="{url}">{title}</a>', "<table>{}</table>", "<div>{}</div>"
DATES = [
    "2025/5/{day}", "[2025.05.{day}]", "2025年05月{day}日", "25-05-{day}", "202505{day}",
    "05-{day}", "(05/{day})", "5月{day}日", "05.{day}", "<b>{day}</b><i>2025-05</i>",
    "<b>2025.05</b><i>{day}</i>", "<b>05-{day}</b><i>2025</i>", "<b>2025</b><i>05/{day}</i>",
    "<b>{day}</b><i>2025年5月</i>", "<b>{day}</b><i>May</i><i>2025</i>", "<b>{day}</b><i>05月</i>",
    "<i>五月</i><b>{day}</b>", "<b>{day}</b>/<i>2025-05</i>", "<b>{day}</b><i>05/2025</i>",
    "<i>阅读：12</i><b>{day}</b><i>2025-05</i>", "成文：2025-04-01 发布：2025-05-{day}",
    "2025-05-{day} 截止：2025-07-01", "<i>2025</i><i>05</i><b>{day}</b>",
]  # fmt: skip
ROWS = {
    **{day: (f"<li>{LINK}<div>{day}</div></li>", "<ul>{}</ul>") for day in DATES},
    "cut": ('<li><a href="{url}" title="{title}">{cut}...</a>2025-05-{day}</li>', BOX),
    "cut bare": ('<li><a href="{url}" title="{title}">{cut}</a>2025-05-{day}</li>', BOX),
    "tip": ('<li><a href="{url}" title="标题：{title}\n点击：3">{cut}…</a>2025-05-{day}</li>', BOX),
    "stock tip": ('<li><a href="{url}" title="点击查看">{title}</a>2025-05-{day}</li>', BOX),
    "section": (f'<li>[<a href="/zcwj/">青溪市人民政府办公室政策文件及其解读栏目汇总</a>]{LINK}2025-05-{{day}}</li>', BOX),
    "label": ('<li><a href="{url}"><span class="k">【重大项目申报专栏】</span>{title}</a>2025-05-{day}</li>', BOX),
    "one text": ('<li><a href="{url}">{title} [2025-05-{day}]</a></li>', BOX),
    "fields": ('<a href="{url}"><span class="d">05-{day}</span><span class="t">{title}</span></a>', BOX),
    "badge": ('<li><a href="{url}">· {title}<i>new</i></a>2025-05-{day}</li>', BOX),
    "stress": ('<li><a href="{url}"><b></b><font color=red>{title}</font></a>2025-05-{day}</li>', BOX),
    "lines": (f"{LINK} 2025-05-{{day}}<br>", BOX),
    "lines, date first": (f"<span>2025-05-{{day}}</span>{LINK}<br>", BOX),
    "terms": (f"<dt>{LINK}</dt><dd>2025-05-{{day}}</dd>", "<dl>{}</dl>"),
    "two rows each": (f"<tr><td>{LINK}</td></tr><tr><td>时间：2025-05-{{day}}</td></tr>", TABLE),
    "columns": (
        f"<tr><td>7</td><td>{LINK}</td><td>青政发〔2025〕3号</td><td>2025-04-01</td><td>2025-05-{{day}}",
        "<table><tr><th>序号<th>标题<th>文号<th>成文日期<th>发布日期</tr>{}</table>",
    ),
    "hidden card": (
        f'<li>{LINK}<span>2025-05-{{day}}</span><div style="display:none">成文 2025-04-01</div></li>',
        BOX,
    ),
    "summary": (
        '<div><a href="{url}"><img src="a.jpg"></a><h3><a href="{url}">{title}</a></h3>'
        f'<p><a href="{{url}}">{"2024年1月1日起，各单位要认真组织申报。" * 5}</a></p>'
        '<p>2025-05-{day}</p><a href="{url}">查看详情</a></div>',
        BOX,
    ),
    "few words": (f"<li>{LINK}<p>自2024年1月1日起施行。</p><span>2025-05-{{day}}</span></li>", BOX),
    "more": ('<div><h4>{title}</h4><p>2025-05-{day}</p><a href="{url}">查看详情</a></div>', BOX),
    "onclick": ("<li onclick=\"window.open('{url}')\"><p>{title}</p><p>2025-05-{day}</p></li>", BOX),
    "javascript": ("<li><a href=\"javascript:go('{url}')\">{title}</a>2025-05-{day}</li>", BOX),
    "written": (
        '<li><script>document.write(\'<a href="{url}">{title}</a>\')</script>2025-05-{day}</li>',
        BOX,
    ),
    "records": (
        f"<record><![CDATA[{ROW}]]></record>",
        '<script type="text/xml"><datastore><recordset>{}</recordset></datastore></script>',
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", ROWS)
def test_a_row_has_its_address_its_whole_title_and_its_date(name):
    row, around = ROWS[name]
    assert parse(row, around=around).rows == [
        (f"{FOLDER}t{n}.html", TITLE.format(n), datetime(2025, 5, 28 - n, tzinfo=CHINA))
        for n in range(6)
    ]


def test_a_list_that_is_cut_into_fives_is_one():
    five = "".join(ROW.format(url=f"{{url}}?{n}", title="{title}", day=20) for n in range(5))
    assert len(parse(f"<ul class='list'>{five}</ul>", around=BOX, count=3).rows) == 15


def test_a_date_with_no_year_keeps_the_list_in_order_or_takes_that_of_its_address():
    row = f"<li>{LINK}<span>05-{{day}}</span></li>"
    earlier = lists.Earlier(20, parse(row).place, datetime(2022, 6, 3, tzinfo=CHINA))
    assert {each.published.year for each in parse(row, earlier=earlier).rows} == {2022}
    under_a_heading = parse(row, around="<h3>2021</h3><ul>{}</ul>")
    assert {each.published.year for each in under_a_heading.rows} == {2021}
    in_address = row.replace("{url}", "201905/{url}")
    assert {each.published.year for each in parse(in_address).rows} == {2019}


WRITES = """document.write('<a href="index' + '_' + nextPage + '.' + 'html">下一页</a>')"""
PAGERS = [
    ('<a href="p2.html">下一页</a><a href="p9.html">尾页</a>', "", "p2.html"),
    ('<a href="87.htm">下页 &gt;</a>', "", "87.htm"),
    ('<a href="?p=1">1</a><b>2</b><a href="?p=3">3</a><a href="?p=4">4</a>', "?p=2", "?p=3"),
    ('<b>1</b> <a href="p2.html">[2]</a> <a href="p3.html">[3]</a>', "", "p2.html"),
    ('<p class="pages"><a class="on">1</a><a href="p2.html">2</a><a href="p9.html">»</a>', "", "p2.html"),
    ('<p class="pager"><a href="p2.html" class="next"><i></i></a>', "", "p2.html"),
    ('<a href="p2.html"><img alt="下一页"></a>', "", "p2.html"),
    ('<a href="p2.html">Older posts</a>', "", "p2.html"),
    ("<input type=button value=下一页 onclick=\"location.href='p2.html'\">", "", "p2.html"),
    ("<a onclick=\"query(this,'/tzgg/a-2.html')\">下一页</a>", "", "a-2.html"),
    ('<script>createPageHTML(25, 0, "index", "html");</script>', "", "index_1.html"),
    ('<script>createPageHTML(25, 3, "index", "html");</script>', "index_3.html", "index_4.html"),
    ('<script>createPageHTML(25, 24, "index", "html");</script>', "index_24.html", None),
    ("<script>createPageHTML('page_div',31, 1,'list','shtml',611)</script>", "", "list_2.shtml"),
    ("<script>createPageHTML('p',3, 2,'list','shtml',41)</script>", "list_2.shtml", "list_3.shtml"),
    ("<script>createPageHTML('p',3, 3,'list','shtml',41)</script>", "list_3.shtml", None),
    ("<script>Pager({size:15, current:0, prefix:'index',suffix:'html'})</script>", "", "index_1.html"),
    (f"<script>var currentPage = 0;//页\nvar countPage = 8\n{WRITES}</script>", "", "index_1.html"),
    (f"<script>var currentPage = 0; var countPage = 1; {WRITES}</script>", "", None),
    (
        "<script>var currentPage = 1; var countPage = 8;"
        r' document.write("<a href=\"list"+"_" + (currentPage+1) + "."+"htm\">下一页</a>")</script>',
        "list_1.htm",
        "list_2.htm",
    ),
    (f"<script>var currentPage = 0, countPage = 8</script><script>{WRITES}</script>", "", "index_1.html"),
    ('3/3 <a href="p2.html">上一页</a><a href="javascript:go(4)">下一页</a>', "p3.html", None),
    ('<a href="p2.html">上一页</a><a href="p3.html">下一页</a>', "p3.html", None),
    ('<a href="https://other.test/2">下一页</a>', "", None),
    ('<a href="p2.html">下一篇</a>', "", None),
]  # fmt: skip


@pytest.mark.parametrize(("pager", "at", "following"), PAGERS)
def test_the_next_page_is_the_one_that_a_click_would_reach(pager, at, following):
    found = parse(pager=pager, url=FOLDER + at)
    assert (found.next, found.has_more) == (following and FOLDER + following, bool(following))
    assert len(found.rows) == 6


def test_a_script_that_counts_from_one_reaches_its_last_page():
    def following(at):
        pager, url = (
            f'<script>createPageHTML(3, {at}, "index", "html")</script>',
            f"index_{at}.html",
        )
        return parse(pager=pager, url=FOLDER + url * (at > 1), earlier=lists.Earlier(at - 1)).next

    assert list(map(following, (1, 2, 3))) == [
        f"{FOLDER}index_2.html",
        f"{FOLDER}index_3.html",
        None,
    ]


@pytest.mark.parametrize(
    "pager",
    [
        '<a href="javascript:void(0)" onclick="toPage(2)">下一页</a>',
        '共34页 <a href="#">下一页</a>',
        "<a href=\"javascript:__doPostBack('Pager','2')\">下一页</a>",
        "<script>laypage({cont: 'p', totalPage: 12})</script>",
    ],
)
def test_more_pages_that_cannot_be_reached_are_told(pager):
    assert parse(pager=pager)[1:3] == (None, True)


def test_a_later_page_may_have_one_row_but_its_side_box_never_stands_in():
    earlier = lists.Earlier(1, parse().place)
    assert len(parse(count=1, earlier=earlier).rows) == 1
    assert parse(count=0, earlier=earlier) is None


def test_a_notice_or_a_front_page_with_rows_on_it_is_no_list():
    head = f"<h1>{TITLE.format(99)}</h1><p>发布时间：2025-05-01</p><img src='/1.jpg'>"
    assert parse(around=head + "<ul>{}</ul>") is None
    boxes = (
        f"<div class='box'><h2>栏目</h2><ul>{SIDE.replace('/x/', f'/{n}/')}</ul></div>"
        for n in range(5)
    )
    assert parse(around="".join(boxes)) is None


def test_real_lists_and_notices_are_read_as_well_as_we_say():
    folder = shared("notices")
    for name, share in (notices.of_lists(folder) | notices.of_notices(folder)).items():
        assert share <= 0.05 if "refused" in name else share >= 0.9, name

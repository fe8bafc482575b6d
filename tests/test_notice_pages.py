"""What the extractor reads of a notice: its attachments, its number, and few words."""

from datetime import UTC, datetime

import pytest

from albumcrawl.errors import NoItem
from albumcrawl.parsers import articles
from albumcrawl.parsers.articles.page import Lead, Page
from tests.web.government import HOME, framed

TITLE, NOW = "关于做好老旧小区改造工作的通知", datetime(2025, 6, 1, tzinfo=UTC)
TEXT = "<p>各单位要按照规定认真组织申报，材料于月底前报送审核，逾期不再受理。</p>" * 3
ROW = Lead(TITLE, datetime(2025, 4, 1, tzinfo=UTC), "通知公告 - 青溪市人民政府", is_row=True)


def parse(body, above="", below="", title=TITLE, lead=Lead()):  # noqa: B008
    head = f"{above}<h1>{title}</h1><div>发布时间：2025-05-01 来源：办公室</div>"
    html = framed(title, f"<div>{head}<div class='content'>{body}</div></div>{below}")
    return articles.parse(Page(html, f"{HOME}/a/1.html"), NOW, lead)


@pytest.mark.parametrize(
    ("markup", "path", "name"),
    [
        ('<a href="f.PDF">方案</a>', "/a/f.PDF", "方案"),
        ('<a href="/d.jsp?id=3">名单.xls（12KB）</a>', "/d.jsp?id=3", "名单.xls（12KB）"),
        ('<a href="/d.jsp?name=1.doc">表</a>', "/d.jsp?name=1.doc", "表"),
        ('<a href="/download?id=3">附件1：申请表</a>', "/download?id=3", "附件1：申请表"),
        ('<a href="/get/3" title="表.docx">下载</a>', "/get/3", "表.docx"),
        ('<a href="#" onclick="open(\'/f.zip\')">材料</a>', "/f.zip", "材料"),
        ('<a href="/f.doc"><img src="i.gif"></a><a href="/f.doc">表.doc</a>', "/f.doc", "表.doc"),
        ('<iframe src="/pdfjs/web/viewer.html?file=%2Ff.pdf"></iframe>', "/f.pdf", "f.pdf"),
        ('<embed src="/f.pdf#toolbar=0">', "/f.pdf", "f.pdf"),
        ("<div pdfsrc=\"/f.pdf\" sudyfile-attr=\"{'title':'甲.pdf'}\"></div>", "/f.pdf", "甲.pdf"),
        ('<script>PDFObject.embed("/f.pdf", "#v")</script>', "/f.pdf", "f.pdf"),
        ("<script>document.write('<a href=\"/f.xls\">表</a>')</script>", "/f.xls", "表"),
    ],
)
@pytest.mark.parametrize("text", [TEXT, ""], ids=["with text", "alone"])
def test_an_attachment_is_listed_however_it_is_offered(markup, path, name, text):
    assert parse(f"{text}<p>{markup}</p>").attachments == [{"url": HOME + path, "name": name}]


def test_the_sites_own_files_and_pages_named_like_files_are_no_attachments():
    rows = "".join(f'<li><a href="/{n}">关于{n}的通知</a></li>' for n in ("1.pdf", 2, 3, 4))
    below = f'<p>上一篇：<a href="/0.pdf">另一个通知</a></p><ul>{rows}</ul>'
    assert not parse(f'{TEXT}<p><a href="/2.html">解读.doc</a></p>', below=below).attachments


CARD = "<table><tr><td>索引号</td><td>1/2025</td></tr><tr><td>文 号</td><td>{}</td></tr></table>"
CITES = "<p>根据《意见》（国办发〔2020〕9号），现通知如下。</p>"


@pytest.mark.parametrize(
    ("parts", "number"),
    [
        ({"above": CARD.format("青政发〔2025〕3号")}, "青政发〔2025〕3号"),
        ({"above": CARD.format("无")}, None),
        ({"body": "<p>青政办函[2025] 12 号</p>"}, "青政办函[2025]12号"),
        ({"body": "<p>青溪市人民政府令</p><p>第12号</p>"}, "青溪市人民政府令第12号"),
        ({"body": "<p>财政部 税务总局公告2025年第4号</p>"}, "财政部 税务总局公告2025年第4号"),
        ({"title": f"{TITLE}（青教〔2025〕7号）"}, "青教〔2025〕7号"),
        ({"title": "关于转发《若干意见》（国办发〔2020〕9号）"}, None),
        ({"body": f"{CITES}<p>省政发〔2024〕1号</p>"}, None),
    ],
)
def test_the_number_is_the_notices_own(parts, number):
    found = parse(**parts | {"body": parts.get("body", "") + CITES + TEXT})
    assert found.number == number
    assert "索引号" not in found.text


@pytest.mark.parametrize(
    "lines",
    [["图书馆今日下午关闭"], ["题目：储能技术", "时间：2025年5月9日 14:00", "地点：报告厅"]],
)
def test_a_notice_of_a_few_words_keeps_them_all(lines):
    body = "".join(f"<p>{line}</p>" for line in lines)
    found = parse(body, below="<p>【打印本页】【关闭窗口】</p>", lead=ROW)
    assert found.text.splitlines() == lines
    assert f"{found.published:%m-%d}" == "05-01"  # the page's own, and not the row's


def test_a_headline_and_its_furniture_are_no_notice():
    with pytest.raises(NoItem):
        parse('<img src="/images/print.png">', below="<p>【打印本页】</p>", lead=ROW)

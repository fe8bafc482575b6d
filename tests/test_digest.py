"""`scrapy digest`."""

import re
from datetime import UTC, datetime, timedelta

import docx
import feedparser
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.test_topics import store
from tests.web.government import KINDS, Column
from tests.web.press import Post, Press

EVIL = '<script>alert(1)</script> [点我](https://evil.test) *储能*\x0b & "'


def write(project, path, *options):
    project.run("digest", path, *options)
    return path


def test_each_format_has_one_entry_a_story_with_its_reprints_files_and_sentences(
    project, web, tmp_path
):
    one, other, column = (
        Press(web, "a.test"),
        Press(web, "b.test"),
        Column(web, "gsgg", 9, kinds=KINDS, age=0),
    )
    one.backlog([100], "储能")
    one.publish(Post(1, "储能和氢能"), Post(2, "氢能"), Post(3))
    project.run("sources", "add", one.feed, column.url, "--label", "官方")
    project.crawl("watch", once=True)
    before = feedparser.parse(write(project, tmp_path / "a.atom", "--label", "官方"))
    assert not before.bozo
    assert set(map(one.url, (1, 2, 3))) < {entry.link for entry in before.entries}

    other.publish(Post(1, "储能和氢能"))
    project.crawl("rss_articles", feeds=other.feed)
    store(project, [4], title=EVIL, source=EVIL, url='https://a.test/"><b>(x)')
    for name in ("储能", "氢能"):
        project.run("topics", "add", name, name)
    page = LexborHTMLParser(write(project, tmp_path / "d.html").read_text())
    titles = [[each.text() for each in section.css("h3")] for section in page.css("section")]
    notice, evil = column.notices[0], EVIL.replace("\x0b", "")
    assert [set(each) for each in titles] == [{evil, Post(1).title, notice.title}, {Post(2).title}]
    links = {link.attributes["href"] for link in page.css("article a")}
    assert {other.url(1), f"https://gov.example.cn{notice.file}"} < links
    assert {mark.text() for mark in page.css("mark")} == {"储能", "氢能"}
    assert not page.css("script, [src], article b")

    markdown = write(project, tmp_path / "d.md", "--topic", "储能").read_text()
    page = LexborHTMLParser(MarkdownIt().render(markdown))
    assert {each.text() for each in page.css("h3")} == set(titles[0])
    assert not page.css("script, em, a[href*=evil]")

    paragraphs = docx.Document(write(project, tmp_path / "今日.docx")).paragraphs
    headings = [each for each in paragraphs if each.style.name == "Heading 2"]
    assert [each.text for each in headings] == [*titles[0], *titles[1]]
    assert links == {link.address for each in paragraphs for link in each.hyperlinks}
    assert any("支持储能电站建设" in each.text for each in paragraphs)

    after = feedparser.parse(write(project, tmp_path / "a.atom", "--topic", "氢能"))
    assert {entry.id for entry in after.entries} < {entry.id for entry in before.entries}
    [entry] = [entry for entry in after.entries if entry.link == one.url(1)]
    assert all(line in entry.content[0].value for line in one.posts[1].paragraphs)


def test_an_older_story_comes_back_only_if_it_has_changed(project, tmp_path):
    now, path = datetime.now(UTC), tmp_path / "d.md"
    old = dict.fromkeys(["first_seen", "published"], now - timedelta(days=5))
    store(project, [1], title="Quiet", **old)
    store(project, [2], title="Corrected", revised=now, **old)
    store(project, [3], title="Withdrawn", gone=now, **old)
    store(project, [4], title="Quiet, reprinted", text="\n".join(Post(1, "储能").paragraphs))
    text = write(project, path).read_text()
    assert re.findall(r"### \[(\w+)|\*\*(\w+)", text) == [
        *(("Withdrawn", ""), ("", "Removed"), ("Corrected", ""), ("", "Edited"))
    ]
    assert write(project, path, "--since", "7d").read_text().count("###") == 3
    for words in (
        ["d.pdf"],
        [path, "--topic", "x"],
        [path, "--label", "x"],
        [path, "--since", "x"],
    ):
        assert len(project.run("digest", *words, status=2).text.splitlines()) == 1
    assert path.read_text().count("###") == 3

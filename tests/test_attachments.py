"""Attachments: how they are fetched, read, kept and searched."""

import asyncio
import hashlib
import json
import os

import pytest

from albumcrawl.parsers import documents
from albumcrawl.spiders.common import files, readers
from tests.harness import shared, wait_for
from tests.web import Reply, redirect
from tests.web.documents import docx, encrypted_pdf, pdf, xlsx
from tests.web.government import HOME, KINDS, Column, framed


def attachments(project):
    return {each["url"]: each for each in project.db.articles.distinct("attachments")}


def test_files_are_fetched_once_through_a_kill_and_search_names_them(project, web, tmp_path):
    column, store = Column(web, count=24, kinds=KINDS), tmp_path / "store"
    with_files = [n for n in column.notices if "file" in n.kind or n.kind == "viewer"]
    arguments = {"start": column.url, "depth": 1, "files": True, "FILES_STORE": store}
    project.crawl("site", start=column.url, depth=1)
    slow = HOME + with_files[0].file
    web.faults.append(lambda hit: Reply(delay=60) if hit.url == slow else None)
    run = project.start_crawl("site", **arguments)
    wait_for(lambda: project.count("pages", callback="parse_file") == len(with_files) - 1)
    run.kill()
    web.faults.clear()
    project.crawl("site", **arguments)
    web.hits.clear()
    run = project.crawl("site", refresh=0, **arguments)
    assert not web.fetched("/files/")
    assert "0 new, 0 changed" in run.text
    stored = attachments(project)
    assert stored.keys() == {HOME + notice.file for notice in with_files}
    for notice in with_files:
        file = stored[HOME + notice.file]
        body = (store / file["path"]).read_bytes()
        assert (file["size"], file["sha256"]) == (len(body), hashlib.sha256(body).hexdigest())
        assert f"第{notice.serial}批实施方案" in file["text"]
    lines = project.run("search", "储能").out.splitlines()
    assert len(lines) == sum(notice.serial % 3 == 0 for notice in with_files)
    assert any("[第9批实施方案.xlsx]" in line and "【储能】" in line for line in lines)
    [line] = project.run("search", "储能", "第9批", "--json").out.splitlines()
    assert json.loads(line)["found_in"] == ["第9批实施方案.xlsx"]


def test_match_finds_a_word_that_only_a_file_holds(project, web):
    column = Column(web, count=16, kinds=KINDS)
    run = project.crawl("site", start=column.url, depth=1, files=True, match="储能")
    wanted = [n for n in column.notices if n.serial in (6, 9, 15)]
    assert set(project.db.articles.distinct("url")) == {notice.url for notice in wanted}
    assert all("储能" in each["text"] for each in attachments(project).values())
    assert "t9.html matches in its file 第9批实施方案.xlsx" in run.text
    assert list((project.env["ALBUMCRAWL_HOME"] / "files").rglob("*.pdf"))


def test_a_bad_file_costs_only_its_own_text(project, web, tmp_path):
    column, store = Column(web, count=3), tmp_path / "store"
    replies = {
        "broken.pdf": (Reply(pdf("字")[:150]), "broken"),
        "cut.docx": (Reply(docx("字")[:300]), "broken"),
        "locked.pdf": (Reply(encrypted_pdf()), "encrypted"),
        "scan.pdf": (Reply(pdf()), "scan"),
        "bomb.docx": (Reply(docx("字", megabytes_of_padding=300)), "unpacks"),
        "other.rar": (Reply(b"Rar!\x1a\x07" + bytes(600)), "kind"),
        "error.pdf": (
            Reply(framed("出错了", "文件不存在"), content_type="application/pdf"),
            "page",
        ),
        "hotlink.doc": (Reply(b"GIF89a" + bytes(99)), "in the file's place"),
        "gone.pdf": (Reply(status=404), "404"),
        "huge.zip": (Reply(iter([b"PK"]), headers={"Content-Length": 2**30}), "too large"),
        "private.pdf": (Reply(pdf("字")), "robots.txt"),
        "moved.pdf": (redirect("/get?id=1"), None),
    }
    for name, (reply, _) in replies.items():
        web.page(f"{HOME}/f/{name}", reply)
    evil = {"Content-Disposition": 'attachment; filename="../../evil.pdf"'}
    web.page(f"{HOME}/get?id=1", pdf("正文"), headers=evil)
    web.page(f"{HOME}/robots.txt", "User-agent: *\nDisallow: /f/private")
    links = "".join(f'<p><a href="/f/{name}">../../{name}</a></p>' for name in replies)
    for notice in column.notices:
        web.page(notice.url, notice.html().replace("</div></div>", f"{links}</div></div>"))
    project.crawl("site", start=column.url, depth=1, files=True, FILES_STORE=store)
    assert project.count("articles") == 3
    for article in project.db.articles.find():
        for file, (_, reason) in zip(article["attachments"], replies.values(), strict=True):
            assert reason in file["reason"] if reason else file["text"] == "正文"
        kept = [file["path"] for file in article["attachments"] if "path" in file]
        assert len(kept) == 7
    assert set(tmp_path.rglob("*.pdf")) <= {store / path for path in kept}
    assert project.count("pages", url=f"{HOME}/f/scan.pdf", state="done") == 1
    asked = [len(web.fetched(file["url"])) for file in article["attachments"] if "path" in file]
    assert min(asked) == 1  # for all three articles; some are fetched again as controls
    (tmp_path / "taken").touch()
    run = project.crawl("site", start=HOME, files=True, FILES_STORE=tmp_path / "taken", status=2)
    assert run.text.startswith("FILES_STORE")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (
            pdf("第一条", "为了规范本市电化学电站的建设和运行管理，促进储", "能发展。"),
            "第一条\n为了",
        ),
        (pdf("为了规范本市电化学电站的建设和运行管理，促进储", "能发展。"), "储能发展"),
        (docx("标题", "a < b"), "标题\na < b"),
        (xlsx(["单位", "金额"], ["青溪一建", 12.5]), "单位 金额\n青溪一建 12.5"),
        (
            '<meta charset="gbk"><table><tr><td>单位<td>金额<tr><td>甲'.encode("gbk"),
            "单位 金额\n甲",
        ),
    ],
    ids=["pdf", "wrapped pdf", "docx", "xlsx", "table saved as html"],
)
def test_a_file_gives_a_line_for_each_paragraph_or_row(body, text):
    assert text in documents.read(body).text


def test_real_files_hold_their_phrases():
    for file in json.loads(shared("notices/files.json").read_text("utf-8")):
        text = documents.read(shared(f"notices/files/{file['file']}").read_bytes()).text
        assert all(phrase in "".join(text.split()) for phrase in file["phrases"]), file["file"]


def test_a_reader_that_hangs_or_dies_is_replaced(tmp_path, monkeypatch):
    async def read_all():
        pool = readers.Readers()
        found = [await pool.read(tmp_path / "absent"), await pool.read(good)]
        monkeypatch.setattr(readers, "MAX_SECONDS", 0.2)
        found.append(await pool.read(endless))
        monkeypatch.undo()
        found.append(await pool.read(good))
        await pool.close()
        return found

    good, endless = tmp_path / "good", tmp_path / "endless"
    good.write_bytes(docx("字"))
    os.mkfifo(endless)
    read = [("字", None)]
    assert asyncio.run(read_all()) == [
        (None, readers.CRASHED),
        *read,
        (None, readers.TOO_SLOW),
        *read,
    ]


def test_an_article_holds_no_more_of_its_files_than_mongodb_can():
    file = {"path": "p", "size": 1, "sha256": "", "text": "字" * documents.MAX_CHARACTERS}
    listed = [{"url": f"{HOME}/{n}.pdf", "name": ""} for n in range(9)]
    known = {f"gov.example.cn/{n}.pdf": file | {"reason": None} for n in range(9)}
    reasons = [each.get("reason") for each in files.filled(listed, known)]
    assert reasons == [None, None, *[files.ONLY_IN_FILES] * 7]

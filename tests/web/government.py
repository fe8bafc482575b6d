"""A town's government site: columns of notices, with pagers of each kind and attachments."""

import random
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache

from albumcrawl.parsers.times import CHINA
from tests.web import Reply, documents

HOST = "gov.example.cn"
HOME = f"https://{HOST}"
_SUBJECTS = "老旧小区改造/农村道路养护/义务教育招生/防汛抗旱/人才住房补贴/河道整治/秸秆禁烧"
_WORDS = "各单位/要/按照/规定/认真/组织/申报/材料/月底前/报送/审核/公示/项目/资金/验收/落实"
_MENU = {
    "/": "首页",
    "/tzgg/": "通知公告",
    "/zcwj/": "政策文件",
    "/zbgg/": "招标公告",
    "/bszn/": "办事指南",
    "/hdjl/": "互动交流",
}
#: The kinds of notice, which a column may take in turn.
KINDS = ("text", "with a file", "only a file", "text", "picture", "table", "viewer", "file row")


@dataclass(frozen=True)
class Notice:
    column: str
    serial: int
    day: date
    kind: str = "text"

    @property
    def title(self):
        return f"关于做好第{self.serial}批{_SUBJECTS.split('/')[self.serial % 7]}工作的通知"

    @property
    def number(self):
        return f"青政办发〔{self.day.year}〕{self.serial}号"

    @property
    def file(self):
        """The path of its attachment."""
        kind = "pdf" if self.kind != "with a file" else ("docx", "xlsx")[self.serial // 8 % 2]
        return f"/{self.column}/files/{self.serial}.{kind}"

    @property
    def path(self):
        return self.file if self.kind == "file row" else f"/{self.column}/t{self.serial}.html"

    @property
    def url(self):
        return HOME + self.path

    @property
    def paragraphs(self):
        chance = random.Random(f"{self.column}{self.serial}")
        clauses = ("".join(chance.choices(_WORDS.split("/"), k=8)) for _ in range(9))
        return ["，".join(next(clauses) for _ in range(3)) + "。" for _ in range(3)]

    def body(self):
        name = f"第{self.serial}批实施方案.{self.file.rpartition('.')[2]}"
        link = f'<p>附件：<a href="{self.file}">{name}</a></p>'
        text = f"<p>{self.number}</p><p>根据《若干意见》（国办发〔2020〕9号），现通知如下。</p>"
        text += "".join(f"<p>{each}</p>" for each in self.paragraphs)
        rows = (f"<tr><td>{n}</td><td><p>青溪{n}建</p><p>（联合体）</p></td></tr>" for n in (1, 2))
        return {
            "text": text,
            "with a file": text + link,
            "only a file": link,
            "picture": f'<p><img src="/upload/{self.serial}.jpg"></p>',
            "table": f"<table><tr><td>序号</td><td>单位</td></tr>{''.join(rows)}</table>",
            "viewer": f'<iframe src="/pdfjs/web/viewer.html?file={self.file}"></iframe>',
        }[self.kind]

    def html(self):
        head = f"<h1>{self.title}</h1><div class='info'>发布时间：{self.day} 来源：办公室</div>"
        return framed(self.title, f"{head}<div class='content'>{self.body()}</div>")

    def row(self):
        link = f'<a href="{self.path}" title="{self.title}">{self.title[:12]}...</a>'
        return f"<li>{link}<span>{self.day}</span></li>"


def framed(title, main):
    menu = "".join(f'<li><a href="{path}">{name}</a></li>' for path, name in _MENU.items())
    return (
        f"<html><head><title>{title} - 青溪市人民政府</title></head><body>"
        f"<ul class='nav'>{menu}</ul>"
        f"<div class='main'>{main}</div><div class='footer'>版权所有：青溪市人民政府 "
        '<a href="/guide.pdf">网站使用指南</a></div></body></html>'
    )


@cache
def _file(serial, extension):
    lines = f"第{serial}批实施方案", "支持储能电站建设。" if serial % 3 == 0 else "支持道路建设。"
    return {
        "pdf": lambda: documents.pdf(*lines),
        "docx": lambda: documents.docx(*lines),
        "xlsx": lambda: documents.xlsx(["名称", "内容"], lines),
    }[extension]()


def _links(number, count, name):
    near = [n for n in range(number - 2, number + 3) if 0 <= n < count]
    parts = [f"<b>{n + 1}</b>" if n == number else f'<a href="{name(n)}">{n + 1}</a>' for n in near]
    if number + 1 < count:
        parts += [
            f'<a href="{name(number + 1)}">下一页</a>',
            f'<a href="{name(count - 1)}">尾页</a>',
        ]
    return " ".join(parts)


#: For each kind of pager: the name of the page with this number from 0, and the pager's markup.
PAGERS = {
    "link": (lambda n: f"index_{n}.html", _links),
    "query": (lambda n: f"?page={n + 1}", _links),
    "folder": (lambda n: f"page/{n + 1}/", _links),
    "script": (
        lambda n: f"index_{n}.html",
        lambda n, count, _: f'<script>createPageHTML({count}, {n}, "index", "html");</script>',
    ),
    "form": (
        lambda n: f"?page={n + 1}",
        lambda n, count, _: f'第{n + 1}/{count}页 <a href="javascript:go({n + 2})">下一页</a>',
    ),
}


def _bare_section(hit):
    return Reply(framed(_MENU[hit.path], "")) if hit.path in _MENU else None


class Column:
    """Its notices are a day apart, newest first. `pinned` ones stand at the top of each page."""

    def __init__(self, web, name="tzgg", count=45, pager="link", kinds=("text",), rows=15, age=60):
        """`age` is that of the newest notice, in days."""
        self.name, self.pager, self.kinds, self.rows = name, pager, kinds, rows
        self.url, self.first_day = (
            f"{HOME}/{name}/",
            datetime.now(CHINA).date() - timedelta(count + age),
        )
        self.notices, self.pinned = [], []
        self.publish(count)
        others = web.sites.get(HOST, _bare_section)
        web.sites[HOST] = lambda hit: self.answer(hit) or others(hit)

    def publish(self, count):
        for serial in range(len(self.notices) + 1, len(self.notices) + count + 1):
            day, kind = self.first_day + timedelta(serial), self.kinds[serial % len(self.kinds)]
            self.notices.insert(0, Notice(self.name, serial, day, kind))

    def page_path(self, number):
        return f"/{self.name}/{PAGERS[self.pager][0](number) if number else ''}"

    def pages_fetched(self, web):
        """The numbers, from 0, of the list's pages that have been asked for."""
        numbers = {self.page_path(n): n for n in range(self._count)}
        return [numbers[hit.path] for hit in web.fetched(HOST) if hit.path in numbers]

    @property
    def _count(self):
        return -(-len(self.notices) // self.rows)

    def answer(self, hit):
        if not hit.path.startswith(f"/{self.name}/"):
            return None
        if match := re.search(r"/files/(\d+)\.(\w+)$", hit.path):
            return Reply(_file(int(match[1]), match[2]), content_type="application/octet-stream")
        if match := re.search(r"/t(\d+)\.html$", hit.path):
            return Reply(self.notices[-int(match[1])].html())
        numbers = (n for n in range(self._count) if hit.path == self.page_path(n))
        return next((Reply(self.page(number)) for number in numbers), None)

    def page(self, number):
        shown = self.pinned + self.notices[number * self.rows :][: self.rows]
        pager = PAGERS[self.pager][1](number, self._count, self.page_path)
        rows = "".join(notice.row() for notice in shown)
        main = f"<ul class='list'>{rows}</ul><div class='page'>{pager}</div>"
        return framed(_MENU.get(f"/{self.name}/", "公告"), main)


def practice(web):
    """`tzgg` has every kind of notice. `zbgg` is paged by a form, and `bszn` filled by a script.

    The newest notice of `gsgg` is today's.
    """
    Column(web, "tzgg", 450, "script", KINDS)
    Column(web, "zcwj", 60, "link", KINDS)
    Column(web, "gsgg", 57, "link", KINDS, age=0)
    Column(web, "zbgg", 60, "form")
    web.page(
        f"{HOME}/bszn/", framed("办事指南", '<ul id="rows"></ul><script src="/rows.js"></script>')
    )

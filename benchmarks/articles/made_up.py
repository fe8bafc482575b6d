"""Pages put together at random, from the labelled pages' sentences and common templates.

The labelled pages have few short articles, few plain ones, and hardly any Chinese list, shop or
notice. These fill that gap when fitting. Nothing is measured on them.
"""

import random
import re
from datetime import datetime, timedelta
from html import escape

from albumcrawl.parsers.articles.page import Lead
from albumcrawl.parsers.times import CHINA
from benchmarks.articles.corpus import Sample
from benchmarks.articles.measures import is_chinese

#: Stock words, in Chinese and in English. Choices are parted by "/".
_WORDS = {
    "site": ("白沙新闻网/临江日报/山城在线/青溪市人民政府门户网站/小林的博客/云岭大学信息公开网",
             "The Harbour Post/Field Notes/Northside Daily News/Ann's blog"),
    "section": ("新闻中心/通知公告/本地/财经频道/政务动态/技术", "News/Business/Blog/Local news/Notes"),
    "related": ("相关阅读/相关新闻/推荐阅读/延伸阅读：/热门文章", "Related/Read more/Related posts/See also"),
    "comments": ("网友评论/全部评论/评论/留言", "Comments/3 comments/Leave a reply/Responses"),
    "terms": ("用户协议/服务条款/免责声明/版权声明/网站使用须知", "Terms of service/Terms and conditions/Disclaimer"),
    "legal": ("免责声明：本文仅代表作者本人观点，与本网无关。/版权所有 未经授权禁止转载 京ICP备100号"
              "/声明：凡本网注明来源的作品，转载请注明出处。", "© 2024 The publisher. All rights reserved."),
    "end": ("责任编辑：王明/（责编：李华、张强）/【编辑：陈晨】/分享到：/扫一扫在手机打开当前页", "Share this/Tags: news"),
    "published": ("//发布时间：/时间：/发表于 /日期：", "//Published /Posted on "),
    "changed": ("更新时间：/最后修改：/更新于 ", "Updated /Last modified: "),
    "credit": ("// 来源：临江日报/ 作者：王明/ 来源：本站 浏览：312", "// by Ann Lee/ · 3 min read"),
    "more": ("//阅读全文/详情", "//Read more/Continue reading"),
    "index": ("标签：旅行/分类：随笔/归档/文章列表/搜索结果", "Tag: travel/Category: Notes/Archives/All posts"),
    "price": ("¥299.00/价格：￥1280/售价 59 元/促销价：¥88", "$29.00/Price: £120/€15.99"),
    "buy": ("加入购物车/立即购买/库存 32 件/立即预订", "Add to cart/Buy now/In stock"),
    "forum": ("主题：120 帖子：3400 最后发表：/回复 12 查看 340 ", "120 topics, 3400 posts. Last post "),
}  # fmt: skip
_CODE = ("import os", "for row in rows:", "    total += row.size", "# count them", "print(total, n)",
         "const a = load(path);", "if (a) {", "}", "$ make install", "return None")  # fmt: skip
_DATES = ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y年%m月%d日 %H:%M", "%Y/%m/%d %H:%M:%S")


def pages(samples, count):
    sentences = [[], []]
    for text in (sample.text for sample in samples if sample.text and sample.kind == "pages"):
        if is_chinese(text):
            sentences[0] += re.findall(r"(?<=。)[一-鿿][^。\s<&]{15,70}。", text)
        else:
            sentences[1] += re.findall(r"(?<=\. )[A-Z][a-z ,]{50,160}\.", text)
    writers = (_Writer(seed, sentences) for seed in range(count))
    return [writer.article() if writer.maybe(0.65) else writer.other() for writer in writers]


class _Writer:
    def __init__(self, seed, sentences):
        self.random = random.Random(seed)
        self.language = int(self.maybe(0.25))
        self.sentences = sentences[self.language]
        self.host, self.site = f"https://made-up-{seed % 40}.test", self.word("site")
        #: The article's text, as it is written.
        self.lines = []

    def maybe(self, chance):
        return self.random.random() < chance

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, make, *counts):
        return "".join(make() for _ in range(self.pick(*counts)))

    def word(self, kind):
        return self.pick(*_WORDS[kind][self.language].split("/"))

    def prose(self, *counts):
        count = self.pick(*counts or (1, 1, 2, 3))
        return (" " * self.language).join(self.random.sample(self.sentences, count))

    def title(self):
        sentence = self.prose(1)[:-1]
        if self.language:
            return " ".join(sentence.split()[: self.pick(2, 5, 8, 11)]).strip(",")
        title = re.sub(r"\W", "", sentence)[: self.pick(3, 4, 8, 12, 16, 22)]
        return f"{title[:2]}-{title[2:]}" if len(title) > 7 and self.maybe(0.1) else title

    def time(self):
        minutes = self.random.randrange(5_000_000)
        return datetime(2015, 1, 1, tzinfo=CHINA) + timedelta(minutes=minutes)

    def date(self, at=None):
        text = (at := at or self.time()).strftime(
            "%B %d, %Y" if self.language else self.pick(*_DATES)
        )
        return f'<time datetime="{at.isoformat()}">{text}</time>' if self.maybe(0.2) else text

    def box(self, inner, *names, tag="div"):
        name = self.pick("", f"c{self.random.randrange(99)}", *names, *names)
        return f'<{tag} class="{name}">{inner}</{tag}>'

    def link(self, text=None):
        return f'<a href="/{self.random.randrange(9999)}.html">{text or self.title()}</a>'

    def links(self, *counts):
        dated = self.maybe(0.4)
        return f"<ul>{self.some(lambda: f'<li>{self.link()} {self.date() * dated}</li>', *counts)}</ul>"

    def own(self, line, tag="p"):
        self.lines.append(line)
        return f"<{tag}>{escape(line)}</{tag}>"

    def code(self):
        return self.own(self.some(lambda: self.pick(*_CODE) + "\n", 3, 8, 30), "pre")

    def file(self):
        name = f"{self.title()}.{self.pick('docx', 'xlsx', 'pdf')}"
        self.lines.append(name)
        return f'<p><a href="/files/{self.random.randrange(999)}{name[name.rindex(".") :]}">{name}</a></p>'

    def related(self):
        heading = self.box(self.word("related"), tag=self.pick("h3", "h4", "p", "div"))
        return self.box(heading + self.links(2, 3, 5, 8), "related", "box")

    def passage(self):
        """A paragraph, or now and then something else that articles have."""
        kind = self.pick(
            *["paragraph"] * 14, "heading", "code", "list", "links", "table", "related"
        )
        if kind == "heading":
            opening = self.own(self.title(), self.pick("h2", "h3"))
        elif kind == "code":
            opening = self.code()
        elif kind == "list":
            opening = f"<ul>{self.some(lambda: self.own(self.title(), 'li'), 2, 4)}</ul>"
        elif kind == "links" and self.lines:
            items = self.some(lambda: self.own(self.title(), "li"), 2, 3, 5)
            opening = "<ul>" + re.sub("(?<=<li>)[^<]+", lambda m: self.link(m[0]), items) + "</ul>"
        elif kind == "table":
            cells = self.some(lambda: self.own(f"{self.title()[:6]} {self.time().day}", "tr"), 3, 6)
            opening = f"<table>{re.sub('(?<=<tr>)| ', '<td>', cells)}</table>"
        else:
            opening = self.related() if kind == "related" and self.lines else ""
        return opening + self.own(self.prose())

    def text(self, is_dated):
        shape = self.pick(*["plain"] * 6, "breaks", "halves", "section", "code", "line", "files")
        if shape == "line" and is_dated:
            return (
                self.code() if self.maybe(0.4) else self.own(self.pick(self.prose(1), self.title()))
            )
        if shape == "files":
            parts = [self.file] * self.pick(1, 3, 5) + [self.passage] * self.pick(1, 2)
            return "".join(part() for part in parts[:: self.pick(1, -1, -1)])
        if shape == "code":
            return self.own(self.prose(1)) + self.code() + self.own(self.prose(1))
        if shape == "breaks":
            paragraphs = self.some(lambda: self.own(self.prose()), 2, 4, 9)
            return paragraphs.replace("<p>", "").replace("</p>", "<br><br>")
        first = self.some(self.passage, *(1, 1, 2, 3, 5, 9) if is_dated else (2, 3, 4, 8))
        if shape == "halves":
            between = self.box(self.link(), "ad", "more")
            name = self.pick("text", "part", "content")
            second = self.some(self.passage, 1, 2, 4)
            return f'<div class="{name}">{first}</div>{between}<div class="{name}">{second}</div>'
        if shape == "section":
            inner = self.own(self.title(), "h2") + self.some(self.passage, 1, 2, 3)
            name = self.pick("related-work", "comments-on-it", "share-prices", "login", "part-2")
            return f'{first}<section id="{name}">{inner}</section>{self.some(self.passage, 0, 2)}'
        return first

    def trailer(self):
        def comment():
            return f"<div><b>{self.title()[:4]}</b> {self.date()}<p>{self.prose(1, 2)}</p></div>"

        def paragraph():
            return f"<p>{self.prose(2, 3)}</p>"

        return self.pick(
            self.related(),
            self.links(2, 3, 6),
            self.box(f"<h3>{self.word('comments')}</h3>{self.some(comment, 1, 3, 8)}", "comments"),
            self.box(
                f"<h3>{self.word('terms')}</h3>{self.some(paragraph, 3, 12)}", "terms", "legal"
            ),
            self.box(self.word("legal") + self.prose(0, 1, 3), "statement"),
            self.box(self.word("end"), "editor"),
        )

    def frame(self, title, main, path):
        section, mark = self.word("section"), self.pick("_", " - ", " | ", "-", "--")
        mark = " - " if self.language and mark in "_-" else mark
        named = self.pick(
            *[[title, self.site]] * 4, [title, section, self.site], [title], [title],
            [self.site], [section, self.site], [self.site, title], [],
        )  # fmt: skip
        banner = self.pick(
            "", "", f"<h1>{self.pick(self.site, section, self.link(self.site))}</h1>"
        )
        menu = self.some(lambda: self.link(self.word("section")) + " ", 0, 0, 3, 8)
        top = self.box(banner + self.date() * self.maybe(0.08), "header") + self.box(menu, "nav")
        side = self.box(self.links(5, 10), "sidebar") * self.maybe(0.25)
        foot = self.box(self.word("legal"), "footer") * self.maybe(0.4)
        if self.maybe(0.8):
            main = self.box(main, "main", "post", "with-sidebar", tag=self.pick("div", "article"))
        html = f"<html><title>{mark.join(named)}</title><body>{top}{main}{side}{foot}</body></html>"
        lead = Lead()
        if self.maybe(0.5):
            said = self.pick(
                title, title, title, title[:9] + "...", self.word("more"), self.title()
            )
            lead = Lead(said, None, self.pick(self.site, f"{section}{mark}{self.site}"))
        return {"url": self.host + path, "body": html, "kind": "made up", "lead": lead}

    def path(self):
        n = self.random.randrange(10 ** self.pick(1, 3, 7))
        return self.pick(f"/{n}.html", f"/p/{n}/", f"/news/{n}", f"/show.asp?id={n}", "/a", "/one")

    def article(self):
        title, at = self.title(), self.time() if self.maybe(0.75) else None
        tag = self.pick("h1", "h1", "h1", "h1", "h2", "h2", "h3", "div")
        top = self.box(title, "title", "tit", tag=tag)
        if at:
            said = [self.word("published") + self.date(at) + self.word("credit")]
            if self.maybe(0.15):
                said.insert(self.pick(0, 1), self.word("changed") + self.date(at + timedelta(40)))
            top += self.box(" ".join(said), "info", "meta", "date", tag=self.pick("div", "p"))
        text = self.text(is_dated=bool(at)) + f"<p>{self.word('end')}</p>" * self.maybe(0.15)
        if self.maybe(0.75):
            text = self.box(text, "content", "article-body", "text", "share_zone")
        inside, outside = self.some(self.trailer, 0, 0, 1), self.some(self.trailer, 0, 0, 1, 2)
        main = self.box(top + text + inside, "article") + outside
        labels = {"text": "\n".join(self.lines), "title": title, "date": at and at.isoformat()}
        page = self.frame(title, main, self.path())
        if self.maybe(0.2):
            page["lead"] = page["lead"]._replace(published=at)
        return Sample(is_article=True, **labels, **page)

    def other(self):
        tag, more, dated = self.pick("h2", "h3", "div"), self.word("more"), self.maybe(0.6)
        wrapper = self.pick("div", "article", "li")

        def teaser():
            summary = f"<p>{self.prose(1, 2)}{more and self.link(more)}</p>"
            date = f"<div>{self.date()}</div>" * dated
            return f"<{wrapper}><{tag}>{self.link()}</{tag}>{date}{summary}</{wrapper}>"

        def board():
            by_whom = f"{self.random.randrange(999)}<td>{self.link(self.title()[:4])} "
            counts = f"<td>{by_whom if dated else self.word('forum')}{self.date()}"
            return f"<tr><td>{self.link()}<p>{self.prose(1)}</p>{counts}</tr>"

        buy = self.box(self.word("buy"), tag=self.pick("button", "a", "div"))
        offer = self.box(self.word("price"), "price") + buy
        index = self.pick(self.word("section"), self.word("index"))
        title, main = self.pick(
            (index, self.some(teaser, 2, 3, 5, 10)),
            (index, self.some(teaser, 1, 4, 8, 20)),
            (index, f"<p>{self.prose(1, 2)}</p>{self.links(1, 3, 6, 20)}"),
            (index, f"<table>{self.some(board, 3, 6, 12)}</table>"),
            (self.title(), offer + self.some(lambda: f"<p>{self.prose()}</p>", 1, 2, 4)),
            (
                self.title(),
                f"<p>{self.prose(1)}</p>" + "<input><button>OK</button>" * self.pick(0, 1),
            ),
        )
        path = self.pick(self.path(), self.path(), "/", "/news/", "/list")
        return Sample(
            is_article=False, **self.frame(title, f"<h1>{title}</h1>{self.box(main)}", path)
        )

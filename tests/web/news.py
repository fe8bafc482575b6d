"""NetEase, Baidu News, People's Daily and ly.com with made-up content, in their own markup."""

import json
from urllib.parse import parse_qs, urlsplit

from tests.web.server import Reply

TEXT = "消防员连夜赶到现场，第{}起火灾已被扑灭。现场没有人员伤亡，起火原因正在调查。"


def story_url(number):
    return f"https://www.163.com/news/article/STORY{number:011}.html"


def story_page(number):
    return f"""<title>新闻{number}_网易新闻</title><h1 class="post_title">新闻{number}</h1>
<div class="post_info">2025-10-16 20:02:18 来源: <a href="/">练习日报</a> 北京 <a>举报</a></div>
<div class="post_body"><p class="otitle">（原标题：旧）</p><p>{TEXT.format(number)}</p></div>"""


def article_page(title, text="", links=()):
    """A page of any other news site."""
    anchors = "".join(f'<li><a href="{link}">更多新闻</a></li>' for link in links)
    return f"""<html><head><title>{title}_练习网</title></head><body><ul class="nav">{anchors}</ul>
<div class="main"><h1>{title}</h1><div class="info">2024年05月10日 06:58 来源：练习社</div>
<div class="content"><p>{text or TEXT.format(title)}</p></div></div></body></html>"""


def rank_page(categories):
    """`categories` gives each one's story numbers."""
    links = "".join(f'<a href="/special/rank_{i}.html">{c}</a>' for i, c in enumerate(categories))
    tables = "".join(
        f'<div class="titleBar"><h2>{name}</h2></div><div class="tabBox"><div class="title-tab">'
        "<h2>点击榜</h2><ul><li>24小时点击排行</li></ul></div><table><tr><th>标题<th>点击数</tr>"
        + "".join(
            f'<tr><td><span>{rank}</span><a href="{story_url(n)}">新闻{n}</a><td>{9000 // rank}'
            for rank, n in enumerate(numbers, 1)
        )
        + "</table></div>"
        for name, numbers in categories.items()
    )
    return f'<div class="subNav">{links}</div>{tables}'


def netease(web):
    web.page("https://news.163.com/rank/", rank_page({"新闻": range(10), "体育": range(8, 14)}))
    web.sites["www.163.com"] = lambda hit: (
        "STORY" in hit.url and Reply(story_page(int(hit.url[-16:-5])))
    )


def results_page(results):
    """`results` are (title, URL, time) triples."""
    rows = (
        {
            "title": title,
            "titleUrl": url,
            "dispTime": time,
            "sourceName": "练习网",
            "summary": "<em>摘</em>要",
        }
        for title, url, time in results
    )
    return "".join(
        f'<div tpl="news-normal"><div><!--s-data:{json.dumps(row)}--></div></div>' for row in rows
    )


class Baidu:
    """Each query has `counts[query]` results, by default 25. The last page then repeats."""

    def __init__(self, web):
        self.counts = {}
        web.sites["www.baidu.com"] = self
        web.page("https://www.baidu.com/robots.txt", "User-agent: *\nDisallow: /")
        web.sites["news.example.cn"] = lambda hit: (
            hit.path.endswith(".html") and Reply(article_page(f"报道{hit.path[1:-5]}"))
        )

    def __call__(self, hit):
        asked = parse_qs(urlsplit(hit.url).query)
        count = self.counts.get(asked["word"][0], 25)
        start = min(int(asked["pn"][0]), max(0, count - 1) // 10 * 10)
        numbers = range(start, min(start + 10, count))
        page = results_page(
            (f"报道{n}", f"https://news.example.cn/{n}.html", "昨天09:27") for n in numbers
        )
        return Reply(page, headers={"Date": "Sun, 04 Jan 2026 20:00:00 GMT"})


def peoples_daily(web, count=25):
    """Each query has `count` results."""

    def search(hit):
        if hit.method != "POST":
            return None
        asked = json.loads(hit.body)
        first = (asked["page"] - 1) * asked["limit"]
        records = [
            {
                "title": f"<em>报道</em>{n}",
                "url": f"http://society.people.com.cn/n1/2026/0916/c1-{n}.html",
                "content": f"有关<em>{asked['key']}</em>的消息&nbsp;",
                "originName": "练习日报",
                "displayTime": 1789518351000,
            }
            for n in range(first, min(first + asked["limit"], count))
        ]
        data = {"records": records, "total": count, "pages": -(-count // asked["limit"])}
        return Reply(json.dumps({"code": "0", "data": data}), content_type="application/json")

    web.sites["search.people.cn"] = search
    web.sites["society.people.com.cn"] = lambda hit: (
        hit.path.endswith(".html") and Reply(article_page(f"报道{hit.path[17:-5]}"))
    )


def ly(web):
    """Each query has three products, of which the last has no link. Each pair has one tour."""

    def tours(hit):
        if hit.path.startswith("/line/"):
            return Reply('<h1 class="mainTitle">练习五日游</h1><b id="PriceHolder">¥1,999起</b>')
        rows = '<div id="line-lsit"><a href="/line/t9.html">练习五日游</a></div>'
        return hit.path.startswith("/list?") and Reply(rows)

    def search(hit):
        if "keyword" not in (asked := parse_qs(urlsplit(hit.url).query)):
            return None
        records = [
            {
                "Title": f"{asked['keyword'][0]}{n}日游",
                "SubTitle": "练习线路",
                "Picture": f"//pic.example.cn/{n}.jpg",
                "Price": 49950 * n,
                "ProductId": str(n),
                "ProductUrl": f"//gny.ly.com/line/t{n}.html" if n < 3 else "",
            }
            for n in (1, 2, 3)
        ]
        answer = json.dumps({"ReturnValue": {"Records": records}})
        return Reply(f"{asked['callback'][0]}({answer})", content_type="text/javascript")

    web.sites |= {"so.ly.com": search, "gny.ly.com": tours}


_ROWS = "".join(f"<tr><td>第{n}行</td><td>{n}.5</td><td>数据</td></tr>" for n in range(20_000))
HUGE_PAGES = {
    name: article_page("很长的一页").replace("</p>", f"</p>{bulk}", 1)
    for name, bulk in {
        "100 KB of `<div/>`": "<div/>" * 17_000,
        "One character, 100,000 times": f"<p>{'的' * 100_000}</p>",
        "A table of 20,000 rows": f"<table>{_ROWS}</table>",
    }.items()
}

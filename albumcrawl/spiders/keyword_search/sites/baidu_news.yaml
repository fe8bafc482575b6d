# Baidu News. Its robots.txt disallows these pages, so by default the crawl stops at once.
url: https://www.baidu.com/s?rtt=1&bsst=1&cl=2&tn=news&rsv_dl=ns_pc&word={query}&pn={page}
joiner: "++"
rate: 0.25
paging: {by: offset, first: 0, step: 10, pages: 5}

rows: div[tpl=news-normal], div.result
data: ./descendant::comment()[starts-with(., "s-data:")]
# Each field tries the row's JSON, then today's markup, then that of older pages.
fields:
  url: [{key: titleUrl}, "h3 a::attr(href)"]
  title: [{key: title}, h3 a]
  source:
    - key: sourceName
    - span[aria-label^="新闻来源"], .news-source .c-color-gray
    - {select: p.c-author, regex: '^(.*?) ?(?:\d{4}年|\d+月\d|\d+(?:分钟|小时|天)前|[今昨前]天|刚刚|$)'}
  published:
    - key: dispTime
    - span[aria-label^="发布于"], span.c-color-gray2
    - {select: p.c-author, regex: '(?:\d{4}年|\d+月\d|\d+(?:分钟|小时|天)前|[今昨前]天|刚刚).*'}
  summary:
    - key: summary
    - span[aria-label^="摘要"], span.c-color-text
    - {select: './/p[@class="c-author"]/..', regex: '(?:前|日|\d:\d\d) (?!\d\d?:\d\d)(.*?)(?: ?(?:\d+条相同新闻|查看更多相关|百度快照).*)?$'}
redirectors: www.baidu.com/link
articles: true

blocked:
  redirects: wappass.baidu.com
  text: [百度安全验证, 网络不给力，请稍后重试]

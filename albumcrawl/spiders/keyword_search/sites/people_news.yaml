# People's Daily (people.com.cn), newest first. Checked on no real answer.
url: http://search.people.cn/search-platform/front/search
json:
  key: "{query}"
  page: "{page}"
  limit: 10
  hasTitle: true
  hasContent: true
  isFuzzy: false
  type: 0
  sortType: 2
  startTime: 0
  endTime: 0
headers:
  Origin: http://search.people.cn
  Referer: http://search.people.cn/s?keyword={query}
rate: 0.25
paging: {by: number, pages: 5, count: data.pages}

rows: {key: data.records}
fields:
  url: url
  title: title
  source: originName
  published: displayTime
  summary: content
articles: true

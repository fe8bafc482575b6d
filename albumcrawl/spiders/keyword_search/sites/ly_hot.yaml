# What is popular from a city on ly.com. Checked on no real page.
url: https://so.ly.com/hot?q={query}

rows: div.search_list > ul > li
fields:
  url: a::attr(href)
  title: [a::attr(title), "h2, h3, h4, .title", a]
  summary: ./self::*
  price: {select: ./self::*, regex: '[¥￥] ?([\d,.]+)', type: number}
detail:
  title: [.mainTitle, h1]
  price: {select: "#PriceHolder", type: number}

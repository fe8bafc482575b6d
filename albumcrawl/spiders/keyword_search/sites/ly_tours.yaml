# Tours from one city to another on ly.com. Checked on no real page.
url: https://gny.ly.com/list?src={first}&dest={second}&start={page}
paging: {by: number, first: 1, pages: 20}

rows: "#line-lsit a[href*='/line/']"  # so spelled on the site
fields:
  url: ./@href
  title: [./@title, .line-title, ./self::*]
detail:
  title: .mainTitle
  price: {select: "#PriceHolder", type: number}

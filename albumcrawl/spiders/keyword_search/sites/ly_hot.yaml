# What ly.com shows at so.ly.com/hot: the first 20 products, priced from Shanghai. That page is
# filled by this JSONP. Checked on no real answer.
url: https://so.ly.com/commonAjax/AjaxHandler/GetSearchResult?sourceType=pc&searchType=1000&keyword={query}&startCityId=321&cityname=%E4%B8%8A%E6%B5%B7&from=1&to=20&callback=jsonp
headers:
  Referer: https://so.ly.com/hot?q={query}

rows: {key: ReturnValue.Records}
fields:
  # A row with no link of its own gets the address of a search for it.
  url: [ProductUrl, "join('', ['https://so.ly.com/hot?id=', to_string(ProductId), '&q=', Title])"]
  title: Title
  summary: SubTitle
  price: {key: Price, type: number, scale: 0.01}  # in fen
  kind: InnerTypeName
  city: CityName
  product_id: ProductId
  comment_count: {key: CommentCount, type: number}
  picture: [{key: "join('', ['https:', Picture])", regex: "^https://.+"}, Picture]

"""An album's fields as one would read them with parsel."""

import re

from albumcrawl.spiders.douban_albums.release_dates import normalise


def album(page, url):
    info = page.css("#info")

    def labelled(label):
        text = info.xpath(f'span[starts-with(., "{label}")]/following-sibling::text()[1]').get("")
        return text.strip() or None

    def texts(query):
        return [text.strip() for text in page.css(query).getall() if text.strip()]

    def ids(links):
        return list(dict.fromkeys(links.css("a::attr(href)").re(r"/subject/(\d+)")))

    rating = page.css('[property="v:average"]::text').get()
    raters = page.css('[property="v:votes"]::text').get()
    shares = map(float, page.css(".rating_per::text").re(r"[\d.]+"))
    released = normalise(labelled("发行时间") or "")
    return {
        "douban_id": re.search(r"\d+", url)[0],
        "url": url,
        "title": page.css("h1 span::text").get(),
        "rating": float(rating) if rating else None,
        "rating_count": int(raters) if raters else None,
        "star_shares": dict(zip("54321", shares, strict=False)) or None,
        "performers": info.xpath('.//span[@class="pl"][contains(., "表演者")]/a/text()').getall(),
        "genres": genres.split(" / ") if (genres := labelled("流派")) else [],
        "album_type": labelled("专辑类型"),
        "media": labelled("介质"),
        "release_date_text": labelled("发行时间"),
        "release_date": released,
        "release_year": int(released[:4]) if released else None,
        "publisher": labelled("出版者"),
        "disc_count": int(discs) if (discs := labelled("唱片数")) else None,
        "barcode": labelled("条形码"),
        "isrc": labelled("ISRC"),
        "aliases": aliases.split(" / ") if (aliases := labelled("又名")) else [],
        "tracks": texts(".track-list li::text"),
        "tags": texts("#db-tags-section a::text"),
        "cover_url": page.css("#mainpic img::attr(src)").get(),
        "recommended_ids": ids(page.css("#db-rec-section")),
        "other_version_ids": ids(info),
    }


def links(found):
    ids = found["recommended_ids"] + found["other_version_ids"]
    return [f"https://music.douban.com/subject/{douban_id}/" for douban_id in ids]

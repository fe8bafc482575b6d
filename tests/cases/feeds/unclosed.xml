<?xml version="1.0"?><rss version="2.0"><channel><title>新闻</title><item><title>x</title><link>https://example.test/1</link><pubDate>Mon, 03 Jun 2024 08:00:00 GMT</pubDate></item></chan

<rss version="2.0" xmlns:feedburner="http://rssnamespace.org/feedburner/ext/1.0">
<channel><title>x</title><link>https://example.test/</link>
<item><link>/a</link></item>
<item><link>https://feeds.service.test/~r/1</link><feedburner:origLink>https://example.test/b</feedburner:origLink></item>
</channel></rss>

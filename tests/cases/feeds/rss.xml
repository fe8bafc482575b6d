<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel><title>青溪 &amp; 白沙</title><link>http://localhost:4000/</link>
<item><title>It&amp;#8217;s &lt;b&gt;here&lt;/b&gt;</title><link>/a?id=1&amp;utm_source=rss</link><guid isPermaLink="false">17</guid>
<dc:creator>林一</dc:creator><category>财经</category><category>财经</category><pubDate>Tue, 05 Mar 2024 15:20:00 +0800</pubDate>
<description>摘要</description><content:encoded><![CDATA[<p>一</p><script>x()</script><p>二 &amp; 三</p>]]></content:encoded>
<enclosure url="a.mp3" type="audio/mpeg"/></item>
<item><guid>https://example.test/b</guid><description>第一行
第二行</description></item>
<item><guid>42</guid><title>没有链接&#55357;</title><pubDate>Thu, 01 Jan 1970 00:00:00 GMT</pubDate></item>
<item><title>脚本</title><link>javascript:alert(1)</link></item>
<item><title>1.1 版</title><link>changes#v1.1</link></item>
</channel></rss>

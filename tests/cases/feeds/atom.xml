<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://example.test/2024/"><title>新闻</title>
<entry><id>tag:example.test,2024:1</id><title>Using &lt;div&gt;</title><link rel="replies" href="a/comments"/><link href="a"/>
<updated>2024-03-06T00:00:00Z</updated><author><name>林一</name><email>lin@example.test</email></author>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>一</p><p>二</p></div></content></entry>
<entry xml:base="03/"><id>urn:2</id><link href="b"/><published>2024-03-05T00:00:00Z</published><updated>2024-03-06T00:00:00Z</updated></entry>
<entry><id>urn:3</id><summary>a &lt; b</summary></entry>
</feed>

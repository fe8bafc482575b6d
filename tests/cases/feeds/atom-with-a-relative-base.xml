<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/2024/"><title>新闻</title>
<entry><link href="a"/></entry>
<entry><link href="03/b"/></entry>
</feed>

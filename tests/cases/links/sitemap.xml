<urlset>
<url><loc>https://example.test/a?t[]=1&amp;b=2</loc></url>
<url><loc><![CDATA[https://example.test/b?t[0]=1]]></loc><image:loc>https://example.test/b.png</image:loc></url>
</urlset>

<opml><body><outline text="folder">
<outline xmlUrl="https://example.test/o'neil/feed"/>
<outline xmlurl='https://example.test/b?x=1&region=2&amp;y=3'/>
<!-- <outline xmlUrl="https://example.test/old"/> -->
</outline></body></opml>

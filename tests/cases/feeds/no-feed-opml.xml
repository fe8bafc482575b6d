<opml><body><outline xmlUrl="https://example.test/feed"/></body></opml>

<urlset><url><loc>https://example.test/</loc></url></urlset>

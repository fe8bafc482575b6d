# Where feeds are when nothing links to them.
#
# signs: text in a page, or a word of a page's or feed's generator, that shows the platform.
# site:  paths under the site's root. {lang} is the page's language.
# lists: templates for each list page. For /tag/linux/ or /tag/linux.html, {page} is /tag/linux,
#        {slug} is linux and {parent} is tag. "PARENTS: template" is for those parents only.

any site:
  site: [/feed/, /rss.xml, /atom.xml, /feed.xml, /index.xml, /rss, /feed, /feed.json, /rss2.xml,
         /feed.atom, /feed.rss, /index.rss, /index.rdf, /atom, /feeds/all.atom.xml, /rss.php,
         /blog/feed/, /blog/rss.xml]
any blog folder:
  site: [feed/, rss.xml, atom.xml, feed.xml, index.xml, rss/]

WordPress:
  signs: [/wp-content/, /wp-includes/, "generator wordpress"]
  site: [/feed/, /feed/atom/, /comments/feed/, "/?feed=rss2"]
  lists: ["{page}/feed/"]
Hugo:
  signs: [generator hugo, gohugo.io]
  site: [/index.xml]
  lists: ["{page}/index.xml"]
Pelican:
  signs: [generator pelican, getpelican.com, .atom.xml]
  site: [/feeds/all.atom.xml, /feeds/all.rss.xml, "/feeds/all-{lang}.atom.xml"]
  lists:
    - "category author: /feeds/{slug}.atom.xml"
    - "category author: /feeds/{slug}.rss.xml"
    - "tag: /feeds/tag-{slug}.atom.xml"
    - "tag: /feeds/{slug}.atom.xml"
    - "tag category author: /feeds/{parent}/{slug}.atom.xml"
    - "tag category author: /feeds/{slug}.{parent}.atom.xml"
Jekyll:
  signs: [generator jekyll, jekyllrb.com]
  site: [/feed.xml, /atom.xml, /feed.json]
  lists: ["/feed/{slug}.xml", "tag tags: /feed/by_tag/{slug}.xml", "{page}/feed.xml"]
Hexo:
  signs: [generator hexo, hexo.io]
  site: [/atom.xml, /rss2.xml, /rss.xml, /feed.json]
  lists:
    - "tags categories: {page}/atom.xml"
    - "tags: /tag/{slug}/rss.xml"
    - "categories: /category/{slug}/rss.xml"
Zola:
  signs: [generator zola, getzola.org]
  site: [/atom.xml, /rss.xml]
  lists: ["{page}/atom.xml", "{page}/rss.xml"]
Eleventy:
  signs: [generator eleventy]
  site: [/feed/feed.xml, /feed/feed.json, /feed.xml]
Nikola:
  signs: [generator nikola]
  site: [/rss.xml, /feed.atom, /galleries/rss.xml]
  lists: ["categories authors: {page}.xml", "categories authors: {page}.atom"]
MkDocs:
  signs: [generator mkdocs]
  site: [/feed_rss_created.xml, /feed_rss_updated.xml, /feed_json_created.json,
         /feed_json_updated.json]
Docusaurus:
  signs: [generator docusaurus]
  site: [/blog/rss.xml, /blog/atom.xml, /blog/feed.json]
Sphinx ABlog:
  signs: [ablog]
  site: [/blog/atom.xml]
  lists: ["tag category author: {page}/atom.xml"]
Quarto:
  signs: [generator quarto]
  site: [/index.xml, /blog.xml, /posts.xml]
  lists: ["{page}.xml", "{page}/index.xml"]
VuePress:
  signs: [generator vuepress, generator vitepress]
  site: [/rss.xml, /feed.rss, /feed.atom, /atom.xml, /feed.json]
Ghost:
  signs: [generator ghost]
  site: [/rss/]
  lists: ["tag author: {page}/rss/"]
Drupal:
  signs: [generator drupal, /sites/default/files/]
  site: [/rss.xml, /blog/feed, /aggregator/rss]
  lists: ["term: {page}/feed"]
Joomla:
  signs: [generator joomla]
  site: ["/?format=feed&type=rss", "/?format=feed&type=atom"]
  lists: ["{page}?format=feed&type=rss"]
Discourse:
  signs: [generator discourse]
  site: [/latest.rss, /top.rss, /posts.rss]
  lists: ["{page}.rss"]
Blogger:
  signs: [generator blogger]
  site: [/feeds/posts/default, "/feeds/posts/default?alt=rss", /feeds/comments/default]
  lists: ["label: /feeds/posts/default/-/{slug}"]
Typecho:
  signs: [generator typecho]
  site: [/feed/, /feed/atom/, /feed/rss/, /feed/comments/, /index.php/feed/]
  lists: ["category tag author: /feed{page}/"]
Z-Blog:
  signs: [generator z-blog, /zb_users/]
  site: [/feed.php, /feed.asp]
Discuz:
  signs: [generator discuz]
  site: ["/forum.php?mod=rss", "/portal.php?mod=rss"]
DedeCMS:
  signs: [/templets/, dedecms]
  site: [/data/rssmap.html, /data/rss/1.xml]
MediaWiki:
  signs: [generator mediawiki]
  site: ["/index.php?title=Special:RecentChanges&feed=atom"]
phpBB:
  signs: [phpbb]
  site: [/app.php/feed, /feed.php]
Squarespace:
  signs: [static1.squarespace.com]
  lists: ["{page}?format=rss"]
Shopify:
  signs: [cdn.shopify.com]
  lists: ["blogs collections: {page}.atom"]
Wix:
  signs: [generator wix]
  site: [/blog-feed.xml]

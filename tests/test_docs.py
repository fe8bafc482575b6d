"""The manual is true to the code, and its examples run."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from scrapy.settings import Settings
from scrapy.spiderloader import SpiderLoader

from albumcrawl.config import Config
from albumcrawl.engine.run.checks import NOT_USED
from albumcrawl.spiders.keyword_search.site import Site
from tests.harness import ROOT, Run, clean_environment
from tests.web import blogs, news
from tests.web.douban import Douban

SPIDERS = SpiderLoader(Settings({"SPIDER_MODULES": ["albumcrawl.spiders"]}))


def doc(name):
    return (ROOT / "docs" / name).read_text()


def first_table(text, heading):
    """The name in each row of the first table under `heading`, with its second cell."""
    rows = re.search(r"(?:^\|.*\n)+", text.partition(f"# {heading}\n")[2], re.MULTILINE)[0]
    return dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) ?\|", rows))


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def assert_documents(table, model):
    fields = {f.alias or name: f for name, f in model.model_fields.items() if not f.exclude}
    assert table.keys() == fields.keys()
    for name, field in fields.items():
        if isinstance(field.default, str | int | float):
            assert (
                str(field.default).strip().lower()
                == re.match(r"`?([^`;\s]*)", table[name])[1].lower()
            ), name


@pytest.mark.parametrize("name", sorted(SPIDERS.list()))
def test_each_spiders_arguments(name):
    assert_documents(first_table(doc("spiders.md"), name), SPIDERS.load(name).Args)


def test_the_settings_and_the_keys_of_a_sites_file():
    assert_documents(first_table(doc("settings.md"), "Settings"), Config)
    assert_documents(first_table(doc("adding-a-site.md"), "Keys"), Site)


def test_every_setting_that_has_no_effect_is_named():
    assert [name for name in NOT_USED if f"`{name}`" not in doc("addon.md")] == []


def test_links_between_pages():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text()):
            headings = re.findall(
                r"(?m)^#+ (.*)", (page.parent / (target or page.name)).read_text()
            )
            anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings]
            assert anchor in anchors, f"{page.name}: {target}#{anchor}"


def test_the_offline_trial(project):
    [command] = re.findall(
        r"uv run python (-m tests\.web crawl douban_albums.*)", (ROOT / "README.md").read_text()
    )
    env = {name: str(value) for name, value in project.env.items()}
    Run([sys.executable, *command.split()], env, ROOT).finish()
    assert project.db.client.albumcrawl_practice.albums.count_documents({}) == 200
    assert not project.count("albums")


def test_adding_a_site_both_ways(project, web, checkout):
    text, project.cwd = doc("adding-a-site.md"), checkout
    book = '<h1>活着</h1><span class="price">¥28.50</span>'
    row = '<li class="book"><a href="/book/1">活着</a><span class="author">余华</span></li>'
    pages = {"/": row, "/search?q=%E5%B0%8F%E8%AF%B4&page=1": row, "/book/1": book}
    blogs.site(web, "https://books.example.cn", pages)
    trial, search, generate, crawl = (
        line.split() for line in re.findall(r"(?m)^uv run scrapy (.*)", text)
    )

    (checkout / "books.yaml").write_text(blocks(text, "yaml")[0])
    assert "余华" in project.run(*trial, MONGO_URI="mongodb://127.0.0.1:1").out
    project.run(*search)
    assert project.count("listings", title="活着", author="余华", price=28.5, keywords="小说") == 1

    project.run(*generate)
    project.run(*crawl)
    assert project.count("books") == 2
    assert "taken" in project.run(*generate, status=2).err

    project.db.books.drop()
    (checkout / "albumcrawl/spiders/books.py").write_text(blocks(text, "python")[0])
    project.run(*crawl)
    assert project.count("books", title="活着", price=28.5) == 1


def test_an_ordinary_scrapy_spider_gets_the_frontier_too(project, web, tmp_path):
    blogs.site(web, "https://a.test", {"/": blogs.links("/x", "/gone"), "/x": "x", "/form": "ok"})
    options = project.add_spider(
        tmp_path,
        """
        import scrapy

        class Plain(scrapy.Spider):
            name = "plain"
            start_urls = ["https://a.test/"]

            def parse(self, response):
                for link in response.css("a"):
                    yield response.follow(link, self.leaf, errback=self.lost, meta={"n": 1})
                yield scrapy.Request("https://a.test/form", self.leaf, "POST", {"X-A": "b"}, "c=d")
                yield scrapy.Request("https://a.test/far", meta={"proxy": self.proxy})

            async def leaf(self, response):
                yield {"url": response.url, "n": response.meta.get("n"), "colour": self.colour}

            def lost(self, failure):
                yield {"url": failure.request.url, "lost": True}
        """,
    )
    proxy = web.add_proxy()
    project.crawl("plain", *options, colour="red", proxy=proxy.url)
    assert {hit.path for hit in web.hits if hit.port == proxy.port} == {"/far"}
    assert (project.count("plain", colour="red"), project.count("plain", lost=True)) == (2, 1)
    [post] = web.fetched("/form")
    assert (post.method, post.headers["x-a"], post.body) == ("POST", "b", b"c=d")


def test_every_mongo_shell_recipe_finds_something(project, web, tmp_path):
    shell = (
        [shutil.which("mongosh")]
        if shutil.which("mongosh")
        else [shutil.which("npx"), "--yes", "mongosh@2"]
    )
    if not shell[0]:
        pytest.skip("neither mongosh nor npx is installed")
    Douban(web, 60)
    news.netease(web)
    news.Baidu(web)
    blogs.wordpress(web, "blog.example.cn")
    news.ly(web)
    for run in [
        project.start_crawl("douban_albums"),
        project.start_crawl("netease_news"),
        project.start_crawl("keyword_search", site="baidu_news", keywords="火灾", ROBOTSTXT_OBEY=0),
        project.start_crawl("keyword_search", site="ly_hot", keywords="无锡"),
        project.start_crawl("rss_discovery", domain="blog.example.cn"),
    ]:
        run.finish()
    recipes = [r for block in blocks(doc("data.md"), "js") for r in block.strip().split("\n\n")]
    queries = [re.sub(r"(?m)^//.*\n", "", recipe) for recipe in recipes]
    script = "".join(f"print('found', ({query}).toArray().length);\n" for query in queries)
    uri = project.run("services", "uri").out.strip()
    env = clean_environment() | {"MONGOSH_FORCE_DISABLE_TELEMETRY_FOR_TESTING": "1"}
    done = subprocess.run(
        [*shell, uri, "--quiet", "--eval", script],
        capture_output=True,
        text=True,
        env=env,
        cwd=tmp_path,
    )
    counts = re.findall(r"found (\d+)", done.stdout)
    assert len(counts) == len(queries) > 10, done.stdout + done.stderr
    assert [query for query, count in zip(queries, counts, strict=True) if count == "0"] == []


def test_the_commands_for_albums_run_on_the_practice_web(project, web, tmp_path):
    Douban(web, 30)
    commands = re.findall(r"(?m)^scrapy (.*?)(?: +#.*)?$", doc("albums.md"))
    for command in commands:
        project.run(*shlex.split(command.replace("albums.gexf", f"{tmp_path}/albums.gexf")))
    assert project.count("albums", cover_path={"$ne": None}, lists="search/窦唯") == 30
    assert "<edge " in (tmp_path / "albums.gexf").read_text()

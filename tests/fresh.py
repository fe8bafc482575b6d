"""A new Scrapy project that has the add-on, and a site for its spiders."""

import textwrap

import pytest

from tests.web import Reply, blogs

ADDON = 'ADDONS = {"albumcrawl.addon.Addon": 100}\n'
CHAIN = """
class Plain(scrapy.Spider):
    name = "plain"
    start_urls = ["https://a.test/0"]

    def parse(self, response):
        yield {"url": response.url}
        yield from response.follow_all(css="a")
"""


@pytest.fixture
def fresh(project, tmp_path):
    """Writes spiders and settings into a new project that has the one line."""
    project.cwd = tmp_path
    project.run("startproject", "mine")
    project.cwd = tmp_path / "mine"
    file = project.cwd / "mine/settings.py"
    stock = file.read_text()

    def write(code, addon=True, **settings):
        (file.parent / "spiders/own.py").write_text(f"import scrapy\n{textwrap.dedent(code)}")
        settings = {"DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 8} | settings
        lines = "".join(f"{name} = {value!r}\n" for name, value in settings.items())
        file.write_text(stock + lines + ADDON * addon)

    return write


def tree(web, count):
    def page(hit):
        number = int(hit.path[1:]) if hit.path[1:].isdigit() else count
        children = (f"/{n}" for n in (2 * number + 1, 2 * number + 2) if n < count)
        return number < count and Reply(f"<h1>{number}</h1>{blogs.links(*children)}", delay=0.02)

    web.sites["a.test"] = page

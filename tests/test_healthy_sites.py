"""The guards against wrong answers cost a healthy site no record and no pause."""

import pytest

from tests.harness import wait_for
from tests.web import Reply, blogs, news
from tests.web.blogs import Blog, post
from tests.web.douban import Douban, url

HOME = "https://a.test/"
SITE_FILE = """
name: jobs
url: https://a.test/jobs
rows: li
fields: {url: "a::attr(href)", title: "a::text"}
detail: {pay: ".pay::text"}
"""


@pytest.fixture
def jobs(web, tmp_path):
    """Lists these listings. Returns the site's file."""

    def show(numbers):
        rows = "".join(f'<li><a href="/job/{n}">职位{n}</a></li>' for n in numbers)
        web.page(f"{HOME}jobs", f"<ul>{rows}</ul>")
        for number in numbers:
            web.page(f"{HOME}job/{number}", f'<p class="pay">{number}千</p>')
        return tmp_path / "jobs.yaml"

    (tmp_path / "jobs.yaml").write_text(SITE_FILE)
    return show


def test_dead_links_are_asked_twice_and_cause_no_pause(project, web):
    site = Blog(web, "a.test", range(100))
    site.show_rows()
    dead = (7, *range(40, 70), 99)
    for number in dead:
        web.page(site.url(number), status=403 if number == 7 else 404)
    assert "Pausing" not in project.crawl("site", start=HOME).err
    assert project.count("articles") == 68
    assert {len(web.fetched(site.url(number))) for number in dead} == {2}


def test_a_rare_match_is_found_behind_more_articles_than_a_trap_may_have(project, web):
    site = Blog(web, "a.test", range(36))
    site.show_rows()
    for number in range(30, 36):
        web.page(site.url(number), news.article_page(post(number)[0], news.TEXT + "储能项目开工。"))
    project.crawl("site", start=HOME, match="储能", TRAP_SHAPE_PAGES=10)
    assert project.count("articles") == 6


def test_undated_posts_that_link_to_each_other_as_pages_stay_apart(project, web):
    for number in range(1, 5):
        title, paragraphs = post(number)
        pager = f'<a href="note-{number - 1}.html">上一页</a>' * (number > 1)
        pager += f'<a href="note-{number + 1}.html">下一页</a>' * (number < 4)
        text = "".join(f"<p>{each}</p>" for each in paragraphs)
        page = f"<title>{title}</title><article><h1>{title}</h1>{text}</article>{pager}"
        web.page(f"{HOME}note-{number}.html", page)
    web.page(HOME, blogs.rows({f"note-{n}.html": post(n)[0] for n in range(1, 5)}))
    project.crawl("site", start=HOME)
    stored = {each["title"]: each["text"].splitlines() for each in project.db.articles.find()}
    assert stored == dict(map(post, range(1, 5)))


def test_articles_whose_headlines_sound_like_refusals_are_stored(project, web):
    titles = ["身份验证", "网传不实文章已被删除", "该内容已被删除"]
    web.page(HOME, blogs.rows({f"/{n}": title for n, title in enumerate(titles)}))
    for number, title in enumerate(titles):
        web.page(f"{HOME}{number}", news.article_page(title))
    assert "Pausing" not in project.crawl("site", start=HOME).err
    assert set(project.db.articles.distinct("title")) == set(titles)


def test_a_sites_own_captcha_page_costs_one_pause_and_no_article(project, web):
    site = Blog(web, "a.test", range(10))
    site.show_rows()
    web.page(site.url(9), "<title>安全验证</title><form></form>")
    assert project.crawl("site", start=HOME).err.count("Pausing") == 1
    assert project.count("articles") == 9


def test_listings_that_have_expired_are_no_controls_and_each_counts_once(project, web, jobs):
    assert "12 listings" in project.crawl("keyword_search", site=jobs(range(12))).err
    web.pages.clear()
    file = jobs(range(20, 32))
    for number in range(20, 26):
        web.page(f"{HOME}job/{number}", status=404)
    web.hits.clear()
    assert "Pausing" not in project.crawl("keyword_search", site=file, HOST_RATE=30).err
    assert project.count("listings", pay={"$ne": None}) == 18
    assert all(int(hit.path[5:]) >= 20 for hit in web.fetched("/job/"))


def test_kills_in_quick_succession_leave_no_pages_to_go_one_at_a_time(project, web):
    Douban(web, 1000)
    for kill in range(1, 6):
        run = project.start_crawl("douban_albums", start=url(0))
        wait_for(lambda: len(web.hits) > 150 * kill)  # noqa: B023
        run.kill()
        run.wait()
    deaths = [n for key in project.redis.keys("*:deaths") for n in project.redis.hvals(key)]
    assert sum(int(count) >= 3 for count in deaths) <= 32  # those are visited alone
    project.crawl("douban_albums", start=url(0))
    assert project.count("albums") == 1000


def test_a_resumed_run_takes_the_list_that_led_to_a_page_for_its_control(project, web):
    site = Blog(web, "a.test", range(8))
    site.show_rows()
    project.crawl("site", start=HOME, limit=2, HOST_RATE=20)
    web.faults.append(lambda hit: "/posts/" in hit.url and Reply(status=403))
    assert "Pausing" not in project.crawl("site", start=HOME).err
    assert project.count("pages", state="failed") == 6

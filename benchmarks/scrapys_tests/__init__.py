"""Scrapy's own tests, run against the add-on. They come from its source distribution."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import scrapy

from benchmarks.bench import table
from tests.harness import ROOT, clean_environment

#: Scrapy's files of tests, each less its `tests/test_` and `.py`.
GROUPS = {
    "Whole crawls": """
        closespider core_scraper crawl downloaderslotssettings engine_stop_download_bytes
        engine_stop_download_headers pipeline_crawl request_attribute_binding request_cb_kwargs
        request_left signals spider_start spidermiddleware_httperror spidermiddleware_output_chain
        spidermiddleware_process_start
    """,
    "The engine and its loop": "engine engine_loop",
    "Feeds and pipelines": "feedexport feedexport_batch pipelines",
    "The download handler": "downloader_handler_aiohttp",
}


def scrapys_tests(bench, size):
    source, rows, failed = _download(bench.home / "scrapy"), [], []
    for title, names in size.scrapy_tests.items():
        files = [f"tests/test_{name}.py" for name in names.split()]
        stock = _run(source, files, {})
        ours = _run(source, files, _with_the_addon(bench))
        rows.append([title, len(ours), sum(stock.values()), sum(ours.values())])
        failed += [name for name in ours if stock.get(name) and not ours[name]]
    table(["Scrapy's tests of", "Run", "Stock passes", "albumcrawl passes"], rows)
    print("".join(f"- Passes only in stock Scrapy: `{name}`\n" for name in failed))


def _download(folder):
    """Unpack the source of the installed Scrapy, less the package itself."""
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
    subprocess.run([*pip, "--no-binary", "scrapy", f"scrapy=={scrapy.__version__}"], check=True)
    [archive] = folder.iterdir()
    shutil.unpack_archive(archive, folder)
    source = folder / archive.name.removesuffix(".tar.gz")
    shutil.rmtree(source / "scrapy")
    return source


def _with_the_addon(bench):
    paths = {"PYTHONPATH": f"{Path(__file__).parent}:{ROOT}", "ALBUMCRAWL_HOME": str(bench.home)}
    return bench.env | paths | {"PYTEST_PLUGINS": "with_the_addon"}


def _run(source, files, env):
    """Whether each test passed. Those that skip, or need the internet, are left out."""
    report = source / "report.xml"
    options = ["-m", "not requires_internet", "--timeout=60", f"--junitxml={report}"]
    lenient = ["-o", "filterwarnings="]  # or a library's warning on import is an error
    command = [sys.executable, "-m", "pytest", *files, *options, *lenient]
    subprocess.run(command, cwd=source, env=clean_environment() | env, capture_output=True)
    return {
        f"{case.get('classname')}.{case.get('name')}": not _has_failed(case)
        for case in ElementTree.parse(report).iter("testcase")
        if case.find("skipped") is None
    }


def _has_failed(case):
    return any(part.tag in ("failure", "error") for part in case)

"""`albumcrawl ARGS` is `scrapy ARGS`, in any folder."""

import os

from scrapy.cmdline import execute


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "albumcrawl.settings"
    execute()


if __name__ == "__main__":
    main()

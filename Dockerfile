FROM python:3.12-slim

WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY albumcrawl albumcrawl
RUN pip install --no-cache-dir ".[scrapyd]"
COPY deploy/scrapyd.conf /etc/scrapyd/scrapyd.conf

RUN useradd --create-home crawler && install -d -o crawler /data
USER crawler
WORKDIR /data
ENV ALBUMCRAWL_HOME=/data
CMD ["albumcrawl", "crawl", "douban_albums"]

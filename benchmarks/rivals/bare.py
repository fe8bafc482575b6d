"""The limit: aiohttp, albumcrawl's parser and bulk inserts, with a queue in memory and no care."""

import asyncio
import os
from contextlib import suppress

import aiohttp
import pymongo

from albumcrawl.errors import PageEnd
from albumcrawl.spiders.douban_albums import addresses
from albumcrawl.spiders.douban_albums import parser as douban


async def main():
    albums = pymongo.MongoClient(os.environ["MONGO_URI"])[os.environ["MONGO_DATABASE"]].albums
    queue, seen, batch = asyncio.Queue(), {os.environ["START_URL"]}, []
    queue.put_nowait(os.environ["START_URL"])

    def flush():
        with suppress(pymongo.errors.BulkWriteError):  # after a restart, it starts over
            albums.insert_many(batch, ordered=False)
        batch.clear()

    async def work(session):
        while url := await queue.get():
            async with session.get(url, proxy=os.environ["https_proxy"]) as response:
                body = await response.read()
            with suppress(PageEnd):
                album = douban.album(body, url, response.charset)
                batch.append({"_id": album.douban_id, **vars(album)})
                for link in map(addresses.album_url, album.recommended_ids):
                    if link not in seen:
                        seen.add(link)
                        queue.put_nowait(link)
            if len(batch) >= 100:
                flush()
            queue.task_done()

    async with aiohttp.ClientSession() as session:
        workers = [asyncio.create_task(work(session)) for _ in range(16)]
        await queue.join()
        for worker in workers:
            worker.cancel()
    if batch:
        flush()


if __name__ == "__main__":
    asyncio.run(main())

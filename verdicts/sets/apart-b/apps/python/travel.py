"""Offers of trains and hotels for an event, on aiohttp. An environment variable chooses its fault."""

import asyncio
import os
import random
from collections.abc import AsyncIterator
from urllib.request import urlopen

from aiohttp import ClientSession, TCPConnector, web

PARTNER_URL = os.environ["PARTNER_URL"]
CACHE_HIT_RATIO = 0.8


async def client(app: web.Application) -> AsyncIterator[None]:
    async with ClientSession(connector=TCPConnector(limit=0)) as app["client"]:
        yield


async def ask_partner(request: web.Request) -> str:
    async with request.app["client"].get(PARTNER_URL) as response:
        return await response.text()


def ask_partner_with_sdk() -> str:
    with urlopen(PARTNER_URL, timeout=10) as response:
        return response.read().decode()


async def train(request: web.Request) -> web.Response:
    offer = ask_partner_with_sdk() if os.environ.get("CLIENT") == "blocking" else await ask_partner(request)
    return web.Response(text=offer)


async def hotels(request: web.Request) -> web.Response:
    if random.random() < CACHE_HIT_RATIO:
        return web.json_response([])
    return web.json_response(await asyncio.gather(*(ask_partner(request) for _ in range(3))))


if __name__ == "__main__":
    travel = web.Application()
    travel.cleanup_ctx.append(client)
    travel.add_routes([web.get("/train", train), web.get("/hotels", hotels)])
    web.run_app(travel, host="127.0.0.1", port=int(os.environ.get("PORT", "8080")), access_log=None, print=None)

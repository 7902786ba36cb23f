"""One way to call each HTTP library. Each returns the status and the text, and raises as its library does."""

import asyncio
import json
import urllib.error
import urllib.request
from functools import partial

import aiohttp
import httpx
import httpx2
import requests


def with_requests(method, url, body=None, headers=None, stream=False):
    with requests.request(method, url, json=body, headers=headers, stream=stream) as response:
        return response.status_code, b"".join(response.iter_content(7)).decode()


def with_httpx(library, method, url, body=None, headers=None, stream=False):
    with library.Client(follow_redirects=True, verify=False) as client:  # no certificates to load
        if not stream:
            response = client.request(method, url, json=body, headers=headers)
            return response.status_code, response.text
        with client.stream(method, url, json=body, headers=headers) as response:
            return response.status_code, "".join(response.iter_text(7))


def with_async_httpx(library, method, url, body=None, headers=None):
    async def call():
        async with (
            library.AsyncClient(follow_redirects=True, verify=False) as client,
            client.stream(method, url, json=body, headers=headers) as response,
        ):
            return response.status_code, (await response.aread()).decode()

    return asyncio.run(call())


def with_aiohttp(method, url, body=None, headers=None, stream=False):
    async def call():
        async with (
            aiohttp.ClientSession() as session,
            session.request(method, url, json=body, headers=headers) as response,
        ):
            if not stream:
                return response.status, await response.text()
            return response.status, b"".join([c async for c in response.content.iter_chunked(7)]).decode()

    return asyncio.run(call())


def with_urllib(method, url, body=None, headers=None, stream=False):
    data = None if body is None else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, data, headers or {}, method=method)
        ) as response:
            return response.status, (b"".join(response) if stream else response.read()).decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


CLIENTS = {
    "requests": with_requests,
    "requests-streamed": partial(with_requests, stream=True),
    "httpx": partial(with_httpx, httpx),
    "httpx-streamed": partial(with_httpx, httpx, stream=True),
    "httpx-async": partial(with_async_httpx, httpx),
    "httpx2": partial(with_httpx, httpx2),
    "httpx2-streamed": partial(with_httpx, httpx2, stream=True),
    "httpx2-async": partial(with_async_httpx, httpx2),
    "aiohttp": with_aiohttp,
    "aiohttp-streamed": partial(with_aiohttp, stream=True),
    "urllib": with_urllib,
    "urllib-lines": partial(with_urllib, stream=True),
}

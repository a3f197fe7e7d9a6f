"""Fetching an approved address, and turning the page into text."""

import asyncio
import re
from collections.abc import Awaitable, Callable

import httpx

from workbench.models.host import is_local
from workbench.problem import Problem
from workbench.review.proposals import Fetch
from workbench.tools import fetch_url
from workbench.visible import encodable, one_line

MAX_BYTES, SECONDS = 5_000_000, 30
_MAX_REDIRECTS, _LINE = 8, 1000
_TEXT = re.compile(r"text/|application/(.*\+)?(json|xml|javascript|yaml|toml)")
_CLUTTER = "script, style, noscript, template, svg, nav, aside, footer, button, img, [hidden]"


async def text(page: Fetch, may_follow: Callable[[Fetch], Awaitable[bool]]) -> str:
    """`may_follow` is asked about a redirect to another host."""
    for _ in range(_MAX_REDIRECTS):
        response, body = await _get(page.url)
        if not response.next_request:
            break
        onward = fetch_url.proposal(str(response.next_request.url))
        if onward.site != page.site and not await may_follow(onward):
            raise Problem(f"It redirects to {onward.url}, which was not allowed.")
        page = onward
    if not response.is_success:
        raise Problem(f"{page.url} answered {response.status_code} {response.reason_phrase}.")
    found = await asyncio.to_thread(lambda: _folded(encodable(_as_text(response, body))))
    return found or "(The page has no text without scripts.)"


def _folded(text: str) -> str:
    """Pages are cut between lines, so no line may be longer than a page."""
    return "\n".join(
        line[at : at + _LINE] for line in text.split("\n") for at in range(0, len(line) or 1, _LINE)
    )


async def _get(url: str) -> tuple[httpx.Response, bytes]:
    body = bytearray()
    try:
        client = await asyncio.to_thread(
            httpx.AsyncClient, timeout=None, trust_env=not is_local(url)
        )
        async with asyncio.timeout(SECONDS), client, client.stream("GET", url) as response:
            kind = response.headers.get("content-type", "text/html").lower()
            if response.is_success and not _TEXT.match(kind):
                raise Problem(f"{url} is no text, but {one_line(kind, 60)}.")
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise Problem(f"{url} is over {MAX_BYTES // 10**6} MB, so it was not read.")
    except TimeoutError:
        raise Problem(f"{url} did not arrive within {SECONDS} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:
        raise Problem(f"{url} could not be fetched: {one_line(str(error))}") from None
    return response, bytes(body)


def _as_text(response: httpx.Response, body: bytes) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    if "html" not in response.headers.get("content-type", "html").lower():
        return body.decode(response.encoding or "utf-8", "replace")
    page = BeautifulSoup(body, "html.parser", from_encoding=response.charset_encoding)
    main = page.select_one("main, [role=main]") or page.body or page
    for clutter in main.select(_CLUTTER):
        clutter.decompose()
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, escape_asterisks=False
    )
    try:
        found = converter.convert_soup(main)
    except RecursionError:  # Unclosed tags can nest without end.
        found = main.get_text("\n")
    return re.sub(r"\n{3,}", "\n\n", found).strip()

import httpx

from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.review.proposals import Fetch
from workbench.tools.tool import Arguments, Tool, ToolAccess

_MAX_LENGTH = 4000


def plan(arguments: Arguments, access: ToolAccess) -> Fetch:
    return proposal(arguments["url"])


def proposal(written: str) -> Fetch:
    """It holds the address as it is sent, so a look-alike letter in the host shows as punycode."""
    try:
        url = httpx.URL(written)
        is_whole = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16
        if is_whole and len(written) <= _MAX_LENGTH:
            return Fetch(str(url), url.netloc.decode())
    except (httpx.InvalidURL, ValueError):
        pass
    raise Problem(f"{written!r:.200} is not a whole http or https address.")


TOOL = Tool(
    ToolSpec(
        "fetch_url",
        "Read a web page.",
        (Parameter("url", synonyms="uri link address"),),
        synonyms="web_fetch fetch read_url fetch_webpage",
        advanced=True,
    ),
    plan,
    "read",
)

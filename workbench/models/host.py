"""Reading a server's address the way Ollama reads OLLAMA_HOST."""

import ipaddress
from urllib.parse import urlsplit

from workbench.problem import UsageProblem

_WILDCARDS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def server_url(text: str) -> str:
    text = text.strip().strip("\"'").strip()
    scheme, found, rest = text.partition("://")
    scheme = scheme.lower()
    if found:
        default_port = {"http": 80, "https": 443}.get(scheme)
    elif text == "ollama.com":
        scheme, rest, default_port = "https", text, 443
    else:
        scheme, rest, default_port = "http", text, 11434
    if default_port is None or not text.isprintable() or " " in text:
        raise UsageProblem(f"'{text}' is not a server address. Write it like http://host:11434.")
    address, _, path = rest.partition("/")
    login, at, address = address.rpartition("@")
    if address.startswith("["):
        host, _, port = address[1:].partition("]")
        port = port.removeprefix(":")
    elif address.count(":") > 1:
        host, port = address, ""
    else:
        host, _, port = address.partition(":")
    host = _WILDCARDS.get(host, host)
    number = int(port) if port.isdecimal() and int(port) <= 65535 else default_port
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{login}{at}{host}:{number}/{path}".rstrip("/")


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.calls import call
from tests.sealing import needs_a_seal
from workbench.review.permissions import Decision

HTML = {"Content-Type": "text/html; charset=shift_jis"}
PAGE = "<nav>MENU</nav><main><h1>釉</h1><pre>a_b = 1\n  c</pre><script>RUN</script></main>"


@pytest.fixture
def site():
    servers = []

    def start(pages):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.server.asked.append(self.path)
                code, headers, body = pages.get(self.path, (404, {}, b""))
                self.send_response(code)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


async def test_a_page_comes_as_its_main_text_after_a_yes(agent, server, site):
    web = site({"/old": (302, {"Location": "/"}, b""), "/": (200, HTML, PAGE.encode("cp932"))})
    server.play(*[call("fetch_url", url=f"{web.url}/old")] * 2)
    agent.answers = [Decision(False)]
    await agent.do()
    assert web.asked == ["/old", "/"] and len(agent.reviews) == 2
    assert agent.results[1].output == "# 釉\n\n```\na_b = 1\n  c\n```"


async def test_a_redirect_to_another_host_asks_again(agent, server, site):
    other = site({})
    web = site({"/": (302, {"Location": f"{other.url}/x"}, b"")})
    server.play(call("fetch_url", url=web.url))
    agent.answers = [Decision(True), Decision(False)]
    await agent.do()
    assert agent.reviews[1].proposal.url == f"{other.url}/x"
    assert not other.asked and agent.states == ["failed"]


async def test_a_long_page_is_read_in_parts(agent, server, site):
    text = "".join(f"line {n}\n" for n in range(5000)).encode()
    web = site({"/": (200, {"Content-Type": "text/plain"}, text)})
    server.play(call("fetch_url", url=web.url))
    await agent.do()
    path = re.search(r"output:\w+", agent.results[0].output)[0]
    server.play(call("read_file", path=path, start_line=5000))
    await agent.do()
    assert "line 4999" not in agent.results[0].output and "line 4999" in agent.results[1].output


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ((200, {"Content-Type": "image/png"}, b"x"), "no text"),
        ((200, HTML, b"x" * 5_100_000), "over 5 MB"),
        ((302, {"Location": "file:///etc/hosts"}, b""), "not a whole http"),
        ((302, {"Location": "/"}, b""), "answered 302"),
        ((500, {}, b""), "answered 500"),
    ],
    ids=["binary", "large", "file", "loop", "error"],
)
async def test_what_cannot_be_read_says_why(agent, server, site, page, why):
    server.play(call("fetch_url", url=site({"/": page}).url))
    await agent.do()
    assert agent.states == ["failed"] and why in agent.results[0].output


@needs_a_seal
def test_no_flag_opens_the_network_to_a_draft(cli, server, site):
    web = site({})
    server.play(call("fetch_url", url=web.url))
    done = cli("run", "Go.", "--draft", "--approve", "all")
    assert web.url in done.stdout and not web.asked

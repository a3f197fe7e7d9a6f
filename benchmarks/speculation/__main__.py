"""Times two edits on Ollama, and on llama-server without and with speculation, on one GGUF."""

import argparse
import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from ..tasks import server
from ..tasks.exchange import Json
from ..tasks.processes import started
from ..tasks.proxy import LOOPBACK
from .edits import EDITS

CONTEXT = 2048
MAX_TOKENS = 200


@dataclass(frozen=True)
class Timing:
    text: str
    tokens: int
    reading: float
    writing: float
    drafted: int = 0


def post(port: int, path: str, body: Json) -> Json:
    response = server.post(port, path, body)
    if not response.is_success:
        raise SystemExit(f"{path} failed: {response.text}")
    return dict(response.json())


def on_ollama(port: int, model: str, messages: list[Json], limit: int) -> Timing:
    options = {"temperature": 0, "repeat_penalty": 1, "num_predict": limit, "num_ctx": CONTEXT}
    body = {"model": model, "messages": messages, "options": options}
    said = post(port, "/api/chat", body | {"stream": False, "think": False})
    reading, writing = (said.get(key, 0) / 1e9 for key in ("prompt_eval_duration", "eval_duration"))
    return Timing(said["message"]["content"], said.get("eval_count", 0), reading, writing)


def on_llama_server(port: int, prompt: str, limit: int) -> Timing:
    body = {"prompt": prompt, "temperature": 0, "repeat_penalty": 1, "n_predict": limit}
    said = post(port, "/completion", body)
    timings = said["timings"]
    reading, writing = timings["prompt_ms"] / 1000, timings["predicted_ms"] / 1000
    drafted = timings.get("draft_n_accepted", 0)
    return Timing(said["content"], timings["predicted_n"], reading, writing, drafted)


def rendered(port: int, model: str, messages: list[Json]) -> str:
    """Ollama's own prompt, so that every server reads the same text."""
    body = {"model": model, "messages": messages, "options": {"num_ctx": CONTEXT}, "think": False}
    said = post(port, "/api/chat", body | {"stream": False, "_debug_render_only": True})
    return str(said["_debug_info"]["rendered_template"])


@contextmanager
def llama_server(words: list[str]) -> Iterator[int]:
    with socket.socket() as spare:
        spare.bind((LOOPBACK, 0))
        port = spare.getsockname()[1]
    words = [*words, "--host", LOOPBACK, "--port", str(port), "-c", str(CONTEXT), "-np", "1"]
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        with started(words, Path.cwd(), dict(os.environ), log) as process:
            deadline = time.monotonic() + server.LOAD_SECONDS
            while not is_ready(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    said = log.read_text("utf-8", "replace")[-2000:]
                    raise SystemExit(f"llama-server did not start:\n{said}")
                time.sleep(0.1)
            yield port


def is_ready(port: int) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"http://{LOOPBACK}:{port}/health", trust_env=False).is_success
    return False


def report(where: str, edit: str, timing: Timing, ollamas: Timing) -> None:
    rate = f"{timing.tokens / timing.writing:.1f}" if timing.writing else ""
    same = "yes" if timing.text.strip() == ollamas.text.strip() else "no"
    cells = [where, edit, f"{timing.reading:.1f}", f"{timing.writing:.1f}", timing.tokens, rate]
    print("|", " | ".join(map(str, [*cells, timing.drafted, same])), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speculation", description=__doc__)
    parser.add_argument("--model", required=True, help="a model that Ollama has")
    parser.add_argument("--ollama", default="ollama", help="the program")
    parser.add_argument("--llama-server", default="llama-server", help="built for this CPU or GPU")
    parser.add_argument("--tokens", type=int, default=MAX_TOKENS, help="the most for one reply")
    parser.add_argument("--replies", action="store_true", help="print Ollama's replies too")
    options = parser.parse_args()
    print("| Server | Edit | Reading s | Writing s | Tokens | Tokens/s | Drafted | Same text |")
    print("|---|---|---|---|---|---|---|---|")
    prompts, first = {}, {}
    with server.serving(options.ollama, CONTEXT) as port:
        modelfile = post(port, "/api/show", {"model": options.model})["modelfile"]
        weights = re.findall(r"(?m)^FROM (.+)$", modelfile)[0]
        on_ollama(port, options.model, [{"role": "user", "content": "Hi"}], 1)  # pages it in
        for edit, messages in EDITS.items():
            prompts[edit] = rendered(port, options.model, messages)
            first[edit] = on_ollama(port, options.model, messages, options.tokens)
            report("Ollama", edit, first[edit], first[edit])
    for kind in ("none", "ngram-simple"):
        with llama_server([options.llama_server, "-m", weights, "--spec-type", kind]) as port:
            for edit, prompt in prompts.items():
                timing = on_llama_server(port, prompt, options.tokens)
                report(f"llama-server, {kind}", edit, timing, first[edit])
    if options.replies:
        for edit, timing in first.items():
            print(f"\n{edit}:\n{timing.text}")


if __name__ == "__main__":
    main()

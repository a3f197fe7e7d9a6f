"""A loopback server that plays given replies, in Ollama's API and in the OpenAI style."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "stand-in:latest"


@dataclass
class Reply:
    text: str = ""
    thinking: str = ""
    calls: list = field(default_factory=list)  # pairs of name and arguments
    reason: str = "stop"
    fault: str = ""  # "no-end", "drop", or the text of an error
    status: int = 200
    cached: int | None = None  # the prompt's tokens that it says were in its cache
    before: object = None  # called when the request arrives
    gate: threading.Event | None = None  # the reply does not end until this is set


@dataclass
class Installed:
    abilities: tuple = ("completion",)
    context: int = 32768
    parameters: int = 8_000_000_000
    size: int = 1_000_000_000
    shown: dict = field(default_factory=dict)


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models = {MODEL: Installed()}
        self.replies, self.chats, self.requests = [], [], []
        # Closing questions are kept apart, and get the last option unless an answer is given.
        self.answers, self.questions = [], []
        self.tokens_per_second = 0
        self.letters_per_token = 4
        self.refuses_tools = False
        self.pull_gate = None
        self.hung_up = threading.Event()
        self.last_token_at = 0.0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *replies):
        self.replies += [r if isinstance(r, Reply) else Reply(r) for r in replies]

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        self.hung_up.set()

    def last_said(self, index=-1):
        """The last message of one chat request."""
        return self.chats[index]["messages"][-1]["content"]

    def sent(self, index=-1):
        """The text of one chat request."""
        return "\n".join(str(message["content"]) for message in self.chats[index]["messages"])


def tokens_in(body):
    """Like a real tokenizer, it finds Japanese dearer than English."""
    text = json.dumps([body["messages"], body.get("tools")], ensure_ascii=False)
    return round(sum(0.27 if letter.isascii() else 1.5 for letter in text))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def serve(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.requests.append((self.path, body, dict(self.headers), time.monotonic()))
        name = body.get("model", "")
        self.name = name if ":" in name else f"{name}:latest"
        route = getattr(self, self.path.strip("/").replace("/", "_"), None)
        if not route:
            self.whole({"error": "no such page"}, 404)
        elif (
            name
            and self.name not in self.server.models
            and route not in (self.api_pull, self.api_create)
        ):
            self.whole({"error": f"model '{name}' not found"}, 404)
        else:
            route(body)

    do_GET = do_POST = do_DELETE = serve

    def whole(self, value, status=200):
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, values, template="{}\n", ends=True):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for value in values:
            data = template.format(json.dumps(value, ensure_ascii=False)).encode()
            self.wfile.write(f"{len(data):x}\r\n".encode() + data + b"\r\n")
        if ends:
            self.wfile.write(b"0\r\n\r\n")
        self.close_connection = not ends

    def api_version(self, _):
        self.whole({"version": "0.24.0"})

    def api_ps(self, _):
        self.whole({"models": [{"name": MODEL, "size": 100, "size_vram": 100}]})

    def api_tags(self, _):
        self.whole({"models": [{"name": n, "size": m.size} for n, m in self.server.models.items()]})

    def api_show(self, _):
        model = self.server.models[self.name]
        shape = {
            "general.architecture": "x",
            "general.parameter_count": model.parameters,
            "x.context_length": model.context,
            "x.block_count": 8,
            "x.attention.head_count_kv": 2,
            "x.attention.head_count": 8,
            "x.embedding_length": 1024,
        }
        details = {"quantization_level": "Q4_K_M", "parameter_size": "8B"}
        shown = {"capabilities": model.abilities, "model_info": shape, "details": details}
        self.whole(shown | {"template": "{{ .Prompt }}"} | model.shown)

    def api_delete(self, _):
        del self.server.models[self.name]
        self.whole({})

    def api_create(self, _):
        self.server.models[self.name] = Installed()
        self.stream([{"status": "success"}])

    def api_pull(self, _):
        def steps():
            if "missing" in self.name:
                yield {"error": "pull model manifest: file does not exist"}
                return
            layer = {"status": "pulling 12ab", "digest": "sha256:12ab", "total": 4 * 10**9}
            yield layer
            while self.server.pull_gate and not self.server.pull_gate.wait(0.02):
                yield layer | {"completed": 10**9}
            self.server.models[self.name] = Installed()
            yield {"status": "success"}

        self.stream(steps())

    def next_reply(self, body):
        """None if the request has been refused."""
        server = self.server
        schema = body.get("format") or body.get("response_format", {}).get("json_schema", {})
        asked = schema.get("schema", schema).get("properties", {})
        (server.questions if "next" in asked else server.chats).append(body)
        if body.get("tools") and server.refuses_tools:
            return self.whole({"error": f"{self.name} does not support tools"}, 400)
        if tokens_in(body) > body.get("options", {}).get("num_ctx", 10**9):
            return self.whole({"error": "the input length exceeds the context length"}, 400)
        if "next" in asked:
            reply = server.answers.pop(0) if server.answers else {}
            last = {key: value["enum"][-1] for key, value in asked.items()}
            reply = reply if isinstance(reply, Reply) else Reply(json.dumps(last | reply))
        else:
            reply = server.replies.pop(0) if server.replies else Reply("Done.")
        if reply.before:
            reply.before()
        return reply if reply.status == 200 else self.whole({"error": reply.fault}, reply.status)

    def tokens(self, text):
        size, start = self.server.letters_per_token, time.monotonic()
        for count, at in enumerate(range(0, len(text), size)):
            if rate := self.server.tokens_per_second:
                time.sleep(max(start + count / rate - time.monotonic(), 0))
            yield text[at : at + size]
            self.server.last_token_at = time.monotonic()

    def api_chat(self, body):
        if body.get("_debug_render_only"):
            prompt = "".join(f"<{m['role']}>{m['content']}" for m in body["messages"])
            return self.whole({"_debug_info": {"rendered_template": prompt}})
        if not body.get("messages") or body["options"].get("num_predict") == 1:
            return self.whole({"done": True})
        reply = self.next_reply(body)

        def chunks():
            yield from ({"message": {"thinking": t}} for t in self.tokens(reply.thinking))
            yield from ({"message": {"content": t}} for t in self.tokens(reply.text))
            while reply.gate and not reply.gate.wait(0.02):
                yield {"message": {"thinking": "." * bool(reply.thinking)}}
            for name, arguments in reply.calls:
                yield {
                    "message": {
                        "tool_calls": [{"function": {"name": name, "arguments": arguments}}]
                    }
                }
            if not reply.fault:
                yield {
                    "done": True,
                    "done_reason": reply.reason,
                    "prompt_eval_count": tokens_in(body),
                    "prompt_eval_cached_count": reply.cached,
                }
            elif reply.fault not in ("no-end", "drop"):
                yield {"error": reply.fault}

        usual = {"model": self.name, "message": {"role": "assistant", "content": ""}, "done": False}
        lines = (chunk if "error" in chunk else usual | chunk for chunk in chunks())
        return reply and self.stream(lines, ends=reply.fault != "drop")

    def v1_models(self, _):
        self.whole({"data": [{"id": MODEL, "max_model_len": 16384}]})

    def v1_chat_completions(self, body):
        reply = self.next_reply(body)

        def events():
            yield from ({"choices": [{"delta": {"content": t}}]} for t in self.tokens(reply.text))
            for index, (name, arguments) in enumerate(reply.calls):
                for part in [
                    {"name": name},
                    *({"arguments": t} for t in self.tokens(json.dumps(arguments))),
                ]:
                    yield {
                        "choices": [{"delta": {"tool_calls": [{"index": index, "function": part}]}}]
                    }
            if not reply.fault:
                yield {"choices": [{"delta": {}, "finish_reason": reply.reason}]}
                usage, timings = {"prompt_tokens": tokens_in(body)}, {"cache_n": reply.cached}
                yield {"choices": [], "usage": usage, "timings": timings}

        return reply and self.stream(events(), "data: {}\n\n")

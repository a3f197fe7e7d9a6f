"""A time limit that gives a slow machine as many tokens as a fast one."""

from .exchange import Json
from .server import chat, loading

TOKENS_READ = 4000
TOKENS_WRITTEN = 600
OTHER_SECONDS = 30  # for the agent's start, and the tests
SAMPLE_TOKENS = 24


def measure(port: int, model: str, like: Json) -> float:
    """The seconds for one attempt at a task, from one short request."""
    prompt = "Go on counting to 200: " + ", ".join(map(str, range(1, 40)))
    body = loading(model, like) | {"messages": [{"role": "user", "content": prompt}]}
    body["options"] = body.get("options", {}) | {"num_predict": SAMPLE_TOKENS}
    reply = chat(port, body | {"stream": False})
    try:
        counts = reply.json()
        reading = counts["prompt_eval_duration"] / counts["prompt_eval_count"]
        writing = counts["eval_duration"] / counts["eval_count"]
    except (ValueError, KeyError, ZeroDivisionError):
        raise SystemExit(f"Could not time {model}, so give --seconds: {reply.text}") from None
    return float(round(OTHER_SECONDS + (TOKENS_READ * reading + TOKENS_WRITTEN * writing) / 1e9))

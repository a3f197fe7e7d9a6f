"""Sorting a server's error text into a fault that we can act on."""

import re

from workbench.models.chat import Fault, ServerProblem
from workbench.models.keys import TOKEN_VARIABLE

_SHOWN = 500
_SEARCHED = 8192  # Ollama passes on this much of its engine's log, with the cause at the end

# Wording changes between releases and servers, so these match parts of it.
_KINDS = [
    (
        Fault.NO_TOOLS,
        r"does not support tools|tools param requires|tool choice requires|tool-call-parser",
        "Use the auto, cline or source dialect, or derive a model with `workbench tune`.",
    ),
    (
        Fault.CALL_PARSER,
        r"^(unexpected )?EOF$|XML syntax error|tool '.*' not found|pars\w+ tool call"
        r"|failed to parse (JSON|XML|input)|invalid tool call"
        r"|does not match the expected .* format|incomplete \w+ tool call|parse \w+ call to"
        r"|empty function name",
        "",
    ),
    (
        Fault.OVERFLOW,
        r"exceeds? the .*context|longer than the context|exceed_context_size|maximum context"
        r"|trying to keep the first|greater than the context|context size has been exceeded"
        r"|cannot truncate prompt",
        "Start a new conversation, or raise this model's context size.",
    ),
    (
        Fault.NO_MEMORY,
        r"more system memory|memory layout|out.?of.?(device.?|host.?)?memory|(cuda|hip)Malloc"
        r"|failed to (allocate|reserve graph)|allocation failed|(not enough|insufficient) memory"
        r"|requires .* but only .* available",
        "Close other programs, choose a smaller model, or lower the context size with "
        "`workbench models set MODEL context=8192`.",
    ),
    (
        Fault.NO_MODEL,
        r"model .*(not found|does not exist)",
        "List the models with `workbench models`, or get it with `workbench models pull MODEL`.",
    ),
    (
        Fault.REFUSED,
        r"model is not loaded",
        "Load it on the server, or start the server without --no-models-autoload.",
    ),
    (Fault.REPEATED, r"token repeat limit", ""),
    (Fault.BUSY, r"server busy|loading model", ""),
]


def problem_from(text: str, status: int = 200) -> ServerProblem:
    """`status` is 200 for an error that arrives in mid-stream."""
    text = text.strip().rstrip(".") or f"HTTP {status}"
    fault, advice = Fault.CRASHED if status == 200 or status >= 500 else Fault.REFUSED, ""
    if status in (429, 503):
        fault = Fault.BUSY
    elif status in (502, 504, 524):  # These come from a proxy, and say nothing of the model.
        fault = Fault.DROPPED
        advice = (
            "Check that the server behind it runs, and that any proxy waits several minutes "
            "for an answer."
        )
    elif status == 413:
        advice = "Let the proxy in front of the server take larger requests."
    elif 300 <= status < 400:
        advice = "Give --host the server's own address. A proxy that wants a sign-in will not do."
    elif status in (401, 403):
        advice = (
            f"If a proxy guards the server, set {TOKEN_VARIABLE} to its token. Otherwise, run "
            "`ollama signin` for a cloud model, set OPENAI_API_KEY for a /v1 server, "
            "or check --host."
        )
    elif status in (404, 405):
        advice = "Check --host and OLLAMA_HOST; an OpenAI-compatible address ends in /v1."
    for kind, pattern, next_step in _KINDS:
        if re.search(pattern, text[:_SEARCHED], re.IGNORECASE):
            fault, advice = kind, next_step
            break
    return ServerProblem(fault, f"The server says: {text[:_SHOWN]}. {advice}".rstrip())

"""What a model's chat template does with a conversation, as far as its server lets us see."""

import re

from workbench.models.chat import Model

# These are Gemma 4's and gpt-oss's marks for a turn, and the Go of Granite, Qwen2.5 and Mistral.
_PARTS_PROSE_FROM_CALLS = re.compile(
    r"<\|turn>|<\|channel\|>|else\s+if\s+(\(?and\s+)?(\$\w*)?\.ToolCalls"
    r"|\.ToolCalls\s*-?}}(?:(?!\.Role).)*?{{-?\s*else\b(?:(?!\.Role).)*?\.Content",
    re.DOTALL,
)
# Ollama's library has this for Llama 3, Mistral and the first Devstral.
_TOOLS_ONLY_AT_THE_END = re.compile(
    r"{{-?\s*if and(?=[^{}]*\$\.Tools\b)[^{}]*(\$last\b|\(len \(slice \$\.Messages)"
)


def renderer(model: Model) -> str:
    """The name of the code in Ollama that writes the prompt in place of a template, if any."""
    found = re.search(r"^RENDERER (\S+)", model.modelfile, re.MULTILINE)
    return found[1] if found else ""


def shows_prose_with_calls(model: Model) -> bool:
    """False unless we can see that it does, since a model that loses its calls repeats them."""
    if name := renderer(model):
        return "gemma" not in name
    if re.search(r"\.ToolCalls|tool_calls", model.template):
        return not _PARTS_PROSE_FROM_CALLS.search(model.template)
    return bool(
        re.search(r"qwen-?3[.\-_]?(5|6|8|coder)", f"{model.architecture} {model.name}", re.I)
    )


def continues_after_thought(model: Model) -> bool:
    """Whether a prompt may end in a closed thought, from which the model goes on to act."""
    return renderer(model) in ("qwen3.5", "qwen3.8")


def replays_exactly(model: Model) -> bool:
    """Whether a reply with thinking and native calls is written back as the model wrote it."""
    return continues_after_thought(model)


def keeps_turns(model: Model) -> bool:
    """Whether we can see that a user's message, apart from thinking, changes no earlier turn."""
    is_visible = not renderer(model) and ".Messages" in model.template
    return is_visible and "AVAILABLE_TOOLS" not in model.template and keeps_tools(model)


def keeps_tools(model: Model) -> bool:
    """False if the list of tools leaves the prompt once a call has its result."""
    return bool(renderer(model)) or not _TOOLS_ONLY_AT_THE_END.search(model.template)

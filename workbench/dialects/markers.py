"""Marks in a reply that are not calls: thinking, control tokens and invented results."""

import re

THINKING_TAGS = {"think", "thinking", "thought", "reasoning", "seed:think"}
# Openers of thinking that are not XML tags, each with its closer.
THINKING_MARKS = {
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
}
CONTROL_TOKEN = re.compile(
    r"<[|｜][^<>\s]+>|<[^<>\s]+[|｜]>|</?s>|<(?:start|end)_of_turn>|<eos>|<end_function_call>"
)
CALL_ENDS = ("[/TOOL_CALL]", "[/TOOL_CALLS]", "[END_TOOL_REQUEST]")
# Tags that a model puts round its calls. They say nothing themselves.
WRAPPERS = {
    "tool_call", "tool_calls", "function_call", "function_calls", "tool_use", "tools", "toolcall",
    "seed:tool_call", "minimax:tool_call", "longcat_tool_call",
}  # fmt: skip
INVENTED_RESULT = re.compile(
    r"<(tool_(response|result|output)s?|function_results?|observation|result)>"
    r"|<\|(im_start\|>(user|tool)|tool_response|observation)|<start_of_turn>user"
    r"|<｜tool▁outputs?▁begin|<start_function_response>|<\|(im_system|START_TOOL_RESULT)\|>"
    r"|\[TOOL_RESULTS?\]|\[\w+( for .*)?\] Result|(Observation|Tool (result|response|output)):",
    re.IGNORECASE,
)

# A server turns these into real control tokens wherever they stand, even inside a file.
_TURN_TOKEN = re.compile(
    r"(<(?=[|｜][^<>\s]{1,40}>|\w{1,40}\|>|(?:start|end)_of_turn>|/s>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_RESULTS|AVAILABLE_TOOLS)\]))"
)
_BREAK = "\u2060"


def disarmed(text: str) -> str:
    """Keep foreign text from ending a turn, by breaking its tokens with a word joiner."""
    return _TURN_TOKEN.sub(rf"\1{_BREAK}", text)


def rearmed(text: str) -> str:
    """Undo `disarmed` in text that a model copied."""
    return text.replace(f"<{_BREAK}", "<").replace(f"[{_BREAK}", "[")

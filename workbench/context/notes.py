"""Adding words of ours to a task that uses native calls, without a user message.

Many templates write a task differently once a user message follows it: Qwen3.5, Gemma 4 and
gpt-oss drop its thinking, and Mistral's move the tool list. The server would read it all again.
"""

from msgspec.structs import replace

from workbench.models.chat import Message, NativeCall

_DIVIDER = "\n\n[The result ends here. The user's coding tool adds:]\n"


def add(messages: list[Message], notes: list[str], may_be_a_message: bool) -> None:
    """After an answer in words, a note `may_be_a_message` where that costs no cache."""
    if not notes:
        return
    text, last = "\n\n".join(notes), messages[-1] if messages else None
    if last and last.role == "tool":
        messages[-1] = replace(last, content=last.content + _DIVIDER + text)
    elif last and last.role == "assistant" and not last.calls and not may_be_a_message:
        # An answer in words has no result to carry a note, so it is shown as the call that means
        # the same. Mistral's templates want an id of nine letters or digits.
        call = NativeCall("attempt_completion", {"result": last.content}, f"{len(messages):09}")
        messages[-1] = replace(last, content="", calls=(call,))
        messages.append(Message("tool", text, answers=call))
    else:
        messages += [Message("user", note) for note in notes]


def quoted(prose: str) -> str:
    """A reply's words, where its own message cannot hold them."""
    return f"In your last reply you wrote: {prose}"

"""From the text between two tags to the value that the model meant."""

import re

from workbench.dialects.spec import ToolSpec

ELEMENT = re.compile(r"\s*<(/?)([\w-]+)>")
_FENCED = re.compile(r"\s*(`{3,}|~{3,})[^`\n]*\n")


def values(spec: ToolSpec, written: dict[str, str], exact: bool = False) -> dict[str, str]:
    """`exact` is for a format that puts no line breaks of its own round a value."""
    kinds = {parameter.name: parameter.kind for parameter in spec.parameters}
    path = clean_path(written.get("path", ""))
    cleaned = {}
    for name, text in written.items():
        if kinds[name] == "file":
            cleaned[name] = ended(unfenced(trimmed(text), path))
        elif name == "diff":
            cleaned[name] = trimmed(text)
        elif name in ("old_string", "new_string"):
            cleaned[name] = text if exact else unframed(text)
        elif name == "command":
            cleaned[name] = unfenced(text, "").strip()
        else:
            cleaned[name] = path if name == "path" else text.strip()
    return cleaned


def clean_path(text: str) -> str:
    path = text.strip()
    return path[1:-1] if len(path) > 2 and path[0] == path[-1] and path[0] in "`'\"" else path


def trimmed(text: str) -> str:
    """Drop the layout of the tags: the newline after one, and the indent before the other."""
    first, newline, rest = text.partition("\n")
    text = rest if newline and not first.strip() else text
    body, newline, last = text.rpartition("\n")
    return body + newline if not last.strip() else text


def unframed(text: str) -> str:
    """A string that starts on a line of its own also ends before the closing tag's line."""
    if not text.startswith(("\n", "\r\n")):
        return text
    return trimmed(text).removesuffix("\n").removesuffix("\r")


def ended(text: str) -> str:
    if not text.strip():
        return ""
    return text if text.endswith("\n") else text.rstrip("\r") + "\n"


def ended_once(text: str) -> str:
    """A new file from a tag format ends in one line break."""
    return text and text.rstrip("\r\n") + ("\r\n" if text.endswith("\r\n") else "\n")


def unfenced(text: str, path: str) -> str:
    opener = _FENCED.match(text)
    if not opener or path.lower().endswith((".md", ".markdown", ".mdx")):
        return text
    body, newline, last = text[opener.end() :].rstrip().rpartition("\n")
    is_prose_with_blocks = path.lower().endswith((".txt", ".rst")) and f"\n{opener[1]}" in body
    return body + newline if last.strip() == opener[1] and not is_prose_with_blocks else text


def elements(text: str) -> tuple[list[tuple[str, str]], str]:
    """The whole elements at the start of the text, and what follows them."""
    found, at = [], 0
    while opener := ELEMENT.match(text, at):
        closer = f"</{opener[2]}>"
        if opener[1]:
            at = opener.end()
        elif (end := text.find(closer, opener.end())) >= 0:
            found.append((opener[2], text[opener.end() : end]))
            at = end + len(closer)
        else:
            break
    return found, text[at:]

import re
from dataclasses import dataclass

from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools.proposals import SecretRead
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess, version, within
from workbench.workspace import textfile
from workbench.workspace.paths import is_secret

JOB_PREFIX = "job:"


def plan(arguments: Arguments, access: ToolAccess) -> Result | SecretRead:
    path = arguments["path"]
    if found := re.fullmatch(rf"{JOB_PREFIX}(\d{{1,6}})", path):
        return _job_output(int(found[1]), access)
    name = access.workspace.admit(path)
    text = existing(access, name)
    if (is_secret(name) or is_secret(path)) and not access.secrets_allowed:
        return SecretRead(name)
    first, last = _number(arguments, "start_line"), _number(arguments, "end_line")
    return Result(str(page(name, text, first, last, access.limit)), seen={name: version(text)})


def existing(access: ToolAccess, name: str) -> str:
    text = access.text(name)
    if text is None:
        raise Problem(f"{name} does not exist. Find the file with list_files or search_files.")
    return text


@dataclass(frozen=True, slots=True)
class Page:
    text: str
    first: int
    last: int
    total: int
    note: str = ""  # empty if it is the whole file

    def __str__(self) -> str:
        return f"{self.text}\n{self.note}" if self.note else self.text


def page(name: str, text: str, first: int, last: int, limit: int) -> Page:
    """Lines `first` to `last` (0 for open), as far as they fit."""
    lines = textfile.lines(textfile.plain(text))
    total = len(lines)
    if not lines:
        return Page("(empty file)", 0, 0, 0)
    first, last = max(first, 1), min(last or total, total)
    if first > last:
        raise Problem(f"{name} has {total} lines. Ask for a range within them.")
    shown = within(lines[first - 1 : last], limit)
    if not shown:
        start = lines[first - 1].encode()[:limit].decode(errors="ignore")
        note = f"[Line {first} of {total} is too long; this is its start.]"
        return Page(start, first, first, total, note)
    end = first + len(shown) - 1
    more = f" Read on with start_line {end + 1}." if end < total else ""
    note = f"[Lines {first}-{end} of {total}.{more}]" if len(shown) < total else ""
    return Page("".join(shown), first, end, total, note)


def _number(arguments: Arguments, key: str) -> int:
    text = arguments.get(key, "").strip()
    if text and not re.fullmatch(r"-?\d{1,12}(\.0)?", text):
        raise Problem(f"{key} must be a line number.")
    return max(int(float(text or 0)), 0)


def _job_output(number: int, access: ToolAccess) -> Result:
    job = access.jobs.get(number)
    if not job:
        raise Problem(f"There is no background job {number}.")
    state = "Still running" if job.running else "Ended"
    return Result(f"{state}: {job.command}\n{job.output.digest(access.limit)}")


TOOL = Tool(
    ToolSpec(
        "read_file",
        "Read a file.",
        (
            Parameter("path"),
            Parameter("start_line", "integer", required=False),
            Parameter("end_line", "integer", required=False),
        ),
        synonyms="read view_file open_file read_text_file cat",
    ),
    plan,
    "read",
)

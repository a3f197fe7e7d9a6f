import re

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
    return Result(page(name, text, first, last, access.limit), seen={name: version(text)})


def existing(access: ToolAccess, name: str) -> str:
    text = access.text(name)
    if text is None:
        raise Problem(f"{name} does not exist. Find the file with list_files or search_files.")
    return text


def page(name: str, text: str, first: int, last: int, limit: int) -> str:
    """Lines `first` to `last` (0 for open), and a note whenever that is not the whole file."""
    lines = textfile.lines(textfile.plain(text))
    if not lines:
        return "(empty file)"
    first, last = max(first, 1), min(last or len(lines), len(lines))
    if first > last:
        raise Problem(f"{name} has {len(lines)} lines. Ask for a range within them.")
    shown = within(lines[first - 1 : last], limit)
    if not shown:
        start = lines[first - 1].encode()[:limit].decode(errors="ignore")
        return f"{start}\n[Line {first} of {len(lines)} is too long; this is its start.]"
    if len(shown) == len(lines):
        return "".join(shown)
    end = first + len(shown) - 1
    more = f" Read on with start_line {end + 1}." if end < len(lines) else ""
    return f"{''.join(shown)}\n[Lines {first}-{end} of {len(lines)}.{more}]"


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

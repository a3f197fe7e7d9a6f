import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from workbench import skills
from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.review.proposals import SecretRead
from workbench.shell import output
from workbench.shell.processes import Process
from workbench.tools import list_files
from workbench.tools.tool import Arguments, Part, Result, Tool, ToolAccess, number, version, within
from workbench.workspace import notebooks, textfile
from workbench.workspace.paths import ending_in, is_secret

JOB_PREFIX = "job:"
_JOB = re.compile(rf"{JOB_PREFIX}(\d{{1,6}})")


def plan(arguments: Arguments, access: ToolAccess) -> Result | SecretRead:
    path, limit = arguments["path"], access.limit
    first, last = number(arguments, "start_line"), number(arguments, "end_line")
    if _JOB.fullmatch(path) and not first and not last:
        return Result(job_state(path, access))
    if (kept := kept_output(path, access)) is not None:
        return Result(str(page(path, kept, first, last, min(limit, output.KEPT_CHARACTERS))))
    if path.startswith(skills.PREFIX):
        text = skills.text(access.workspace, path)
        return Result(str(page(path, text, first, last, limit)), lasting="/" not in path)
    name = access.workspace.admit(path)
    if access.workspace.locate(name).is_dir():
        return list_files.plan({"path": name}, access)
    text = existing(access, name)
    if (is_secret(name) or is_secret(path)) and not isinstance(access.allowed, SecretRead):
        return SecretRead(name)
    shown = page(name, text, first, last, limit, numbered=True)
    return Result(
        str(shown) + _outputs(access, name, shown), seen={name: version(text)}, part=shown.part
    )


def _outputs(access: ToolAccess, name: str, shown: "Page") -> str:
    """What a notebook's cells printed follows its last line, as far as there is room."""
    if not notebooks.is_notebook(name) or shown.last < shown.total:
        return ""
    lines = textfile.notebook_outputs(access.workspace, name).splitlines()
    fitting = within(lines, access.limit - len(str(shown).encode()) - 100)
    return (
        "\n".join(["\n[The saved outputs, which are not part of the text:]", *fitting])
        if fitting
        else ""
    )


def job_state(path: str, access: ToolAccess) -> str:
    job = job_at(path, access)
    job.is_known_to_have_ended = not job.running
    state = "Still running" if job.running else f"Ended with exit code {job.exit_code}"
    return f"{state}: {job.command}\n{job.output.digest(access.limit, f'{path} and start_line')}"


def job_at(path: str, access: ToolAccess) -> Process:
    found = _JOB.fullmatch(path)
    if not found or int(found[1]) not in access.jobs:
        known = ", ".join(f"{JOB_PREFIX}{n}" for n in access.jobs) or "none"
        raise Problem(f"There is no background {path}. The jobs: {known}.")
    return access.jobs[int(found[1])]


def kept_output(path: str, access: ToolAccess) -> str | None:
    """What a command printed, or None if the path is that of a file."""
    if _JOB.fullmatch(path):
        return job_at(path, access).output.whole()
    if path in access.outputs:
        return access.outputs[path].whole()
    if path.startswith(output.PREFIX):
        raise Problem(f"{path} is no longer kept. Run the command again.")
    return None


def absent(access: ToolAccess, name: str, next_step: str) -> Problem:
    """A model may leave out the folders of a file that it was shown."""
    if meant := " or ".join(ending_in(name, access.seen)[:4]):
        return Problem(f"{name} does not exist. Do you mean {meant}?")
    alike = [
        seen for seen in access.seen if PurePosixPath(seen).suffix == PurePosixPath(name).suffix
    ]
    shown = f" You were shown {', '.join(alike[-4:])}." if alike else ""
    return Problem(f"{name} does not exist.{shown} {next_step}")


def existing(access: ToolAccess, name: str) -> str:
    text = access.text(name)
    if text is None:
        raise absent(access, name, "Find the file with search_files.")
    return text


@dataclass(frozen=True, slots=True)
class Page:
    text: str
    first: int
    last: int
    total: int
    note: str = ""  # empty if it is the whole file

    @property
    def part(self) -> Part | None:
        return Part(self.first, self.last, self.total) if self.note else None

    def __str__(self) -> str:
        return f"{self.text}\n{self.note}" if self.note else self.text


def page(name: str, text: str, first: int, last: int, limit: int, numbered: bool = False) -> Page:
    """Lines `first` to `last` (0 for open), as far as they fit."""
    lines = textfile.lines(textfile.plain(text))
    total = len(lines)
    if not lines:
        return Page("(empty file)", 0, 0, 0)
    first, last = max(first, 1), min(last or total, total)
    if first > last:
        raise Problem(f"{name} has {total} lines. Ask for a range within them.")
    wanted = lines[first - 1 : min(last, first + limit)]
    shown = within(
        [f"{n}| {t}" for n, t in enumerate(wanted, first)] if numbered else wanted, limit
    )
    if not shown:
        start = lines[first - 1].encode()[:limit].decode(errors="ignore")
        note = f"[Line {first} of {total} is too long; this is its start.]"
        return Page(start, first, first, total, note)
    end = first + len(shown) - 1
    more = f" Read on with start_line {end + 1}." if end < total else ""
    note = f"[Lines {first}-{end} of {total}.{more}]" if len(shown) < total else ""
    return Page("".join(shown), first, end, total, note)


TOOL = Tool(
    ToolSpec(
        "read_file",
        "Read a file, or list a folder.",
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

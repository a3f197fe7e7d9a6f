"""`/review`: the model reads a branch or the uncommitted changes, and says what it finds."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from workbench.agent import side_requests, sub_tasks, trials
from workbench.agent.job import Job
from workbench.agent.loop import Task
from workbench.context.prompt import attached
from workbench.edits import diffs
from workbench.events import (
    Attachment,
    Evidence,
    Trial,
    Trying,
    UserMessage,
    Waiting,
    new_id,
)
from workbench.problem import Problem, explain
from workbench.review.proposals import Edit, FileChange, Proposal, Removal
from workbench.verify.findings import Finding
from workbench.verify.verdict import Verdict
from workbench.visible import counted, encodable, listed, one_line
from workbench.workspace import branches, textfile
from workbench.workspace.changes import Change, State, data_of
from workbench.workspace.paths import Workspace, is_secret

__all__ = ["CodeReview", "Finding", "prepare", "read", "verify"]

_PART_BYTES = 16_000  # of the diff, for one request
_PART_SHARE = 0.45  # of the context; the rest is for what the model looks up
_PIECE_CHARACTERS, _LINE_CHARACTERS = 400, 8_000  # A long line is sent in pieces, up to a limit.
_SAME_LINES = "Its lines are the same."
_ANSWER_TOKENS = 900
_CONTEXT_LINES = 6
_GENERATED = re.compile(r"(\.lock|-lock\.(json|yaml)|go\.sum|\.min\.(js|css)|\.map|\.snap)$")
_SEVERITIES = ("high", "medium", "low")
_FORM = (
    'Reply in JSON, with "findings": a list of {"path", "line", "problem", "severity"}, where line '
    "is the number shown and severity is high, medium or low. It is empty if you find nothing."
)
_ASK = (
    "Review this change. Report only real faults that it brings in: bugs, missed cases, security "
    "holes, or code that does not do what its commit says."
)
_LOOK = "Look up callers and other code where the diff leaves a doubt."
_OTHER_FILES = "The files that you can read lack this change."


@dataclass
class CodeReview:
    """It fills in while the model reads and the tests run."""

    difference: branches.Difference
    files: list[Edit | Removal | FileChange]
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    progress: str = ""  # empty once the model has finished
    is_whole: bool = False  # The model has answered for all of the change.
    trial: Trial | Trying | None = None
    evidence: Evidence | None = None

    @property
    def summary(self) -> str:
        found = counted(len(self.findings), "finding") if self.findings else "no findings"
        return (
            f"Review of {self.difference.span.title}: {found}{'' if self.is_whole else ' so far'}"
        )

    @property
    def is_checked_out(self) -> bool:
        return self.difference.span.tip in ("", self.difference.head)

    def report(self) -> str:
        places = (f"{f.path}:{f.line}: {f.rated}" if f.path else f.rated for f in self.findings)
        verdict = [self.trial.summary] if isinstance(self.trial, Trial) else []
        return "\n".join([self.summary, *places, *self.notes, *verdict])

    def task_for(self, findings: list[Finding]) -> str:
        """Words that ask the model to mend them."""
        texts = {f.path: textfile.lines(f.after) for f in self.files if isinstance(f, Edit)}
        asked = ["A review found this. Check it, and fix it if it is right."]
        for finding in findings:
            place = f"{finding.path}:{finding.line}: " if finding.path else ""
            quoted = texts.get(finding.path, [])[max(finding.line - 1, 0) : finding.line]
            asked += [place + finding.message, *(f"> {one_line(line)}" for line in quoted)]
        return "\n".join(asked)


def prepare(workspace: Workspace, wanted: str) -> CodeReview:
    difference = branches.compare(workspace.root, wanted)
    before = {change.path: change.before for change in difference.changes}
    renamed, files = difference.renamed, []
    for change in difference.changes:
        if change.path not in renamed.values():
            old_name = renamed.get(change.path, change.path)
            files.append(
                _shown(Change(change.path, before[old_name], change.after), old_name, workspace)
            )
    return CodeReview(difference, files)


def _shown(change: Change, old_name: str, workspace: Workspace) -> Edit | Removal | FileChange:
    """Line ends are left out, since git may convert them on the way to the disk."""
    name, moved = change.path, (f"It was {old_name}.",) if old_name != change.path else ()
    if is_secret(name) or is_secret(old_name):
        return FileChange(name, "It may hold passwords or keys, so the model does not see it.")
    old, new = (_text(name, state, workspace) for state in (change.before, change.after))
    if not change.after:
        return Removal(name, (name,), "", old)
    if new is None or (change.before and old is None):
        return FileChange(name, "It is not text.", warnings=moved)
    if old == new:
        return FileChange(name, _SAME_LINES, warnings=moved)
    return Edit(name, old, new, warnings=moved)


def _text(name: str, state: State | None, workspace: Workspace) -> str | None:
    data = data_of(state)
    with suppress(Problem):
        return (
            None
            if data is None
            else textfile.plain(textfile.decode(data, name, workspace.encoding))
        )
    return None


async def read(job: Job, review: CodeReview, changed: Callable[[], None]) -> None:
    """Have a sub-task read the change, in as many parts as its context needs."""
    limit = min(job.context.spare_bytes(_PART_SHARE), _PART_BYTES)
    commits = encodable(review.difference.commits[: limit // 8])
    parts = await asyncio.to_thread(lambda: list(_parts(review, limit - len(commits.encode()))))
    await asyncio.to_thread(job.context.secrets.refresh)
    try:
        for number, part in enumerate(parts, 1):
            of_several = f", part {number} of {len(parts)}" if len(parts) > 1 else ""
            review.progress = f"reviewing{of_several}"
            job.timeline.tell(Waiting(review.progress))
            changed()
            shown = [Attachment("Commits", commits), Attachment(f"Diff{of_several}", part)]
            text = "\n\n".join([*(attached(given) for given in shown if given.text), _ASK])
            if (found := _findings(await _answer(job, review, text), review)) is None:
                raise Problem("The model gave no answer that can be read. Type /review again.")
            review.findings = list(dict.fromkeys([*review.findings, *found]))
        review.is_whole = True
    except Problem as problem:
        review.notes.append(str(problem))
    finally:
        review.progress = ""
        changed()


async def _answer(outer: Job, review: CodeReview, text: str) -> str:
    """A guided model only answers. Another may look around first, and is then held to the form."""
    job, text = sub_tasks.job_for(outer, ""), outer.context.secrets.masked(text)
    if not job.context.model.guided:
        words = [text, _LOOK, *[_OTHER_FILES] * (not review.is_checked_out), _FORM]
        message = UserMessage(name := new_id(), name, " ".join(words))
        ending = await Task(job, sub_tasks.MAX_STEPS, is_sub_task=True).work(message)
        if ending.outcome != "finished":
            raise Problem(ending.text)
        if '"findings"' in ending.text:
            return ending.text
        text = "Now give your findings."
    entries = job.context.history.followed_by(UserMessage("", "", f"{text} Use no tool. {_FORM}"))
    schema = _schema(review)
    return (
        await side_requests.ask(job.context, entries, tokens=_ANSWER_TOKENS, schema=schema)
    ).prose


def _parts(review: CodeReview, limit: int) -> Iterator[str]:
    """Whole files while they fit together, and a longer file in pieces."""
    skipped = [file.path for file in review.files if _GENERATED.search(file.path)]
    unread = {
        "they are generated": skipped,
        "they belong to another repository": review.difference.submodules,
        "they are secret or no text": [
            f.path for f in review.files if isinstance(f, FileChange) and f.detail != _SAME_LINES
        ],
    }
    review.notes += [f"Not read, since {why}: {listed(n)}." for why, n in unread.items() if n]
    part, size = list[str](), 0
    for file in (file for file in review.files if file.path not in skipped):
        heading = encodable(f"### {file.path}{' is deleted' * isinstance(file, Removal)}")
        numbered = [encodable(line) for line in _numbered(file)]
        if any(len(line) > _LINE_CHARACTERS for line in numbered):
            review.notes.append(f"Not read: the ends of the longest lines of {file.path}.")
        lines = [" ".join([heading, *file.warnings])] + [
            line[at : at + _PIECE_CHARACTERS]
            for line in numbered
            for at in range(0, min(len(line), _LINE_CHARACTERS), _PIECE_CHARACTERS)
        ]
        whole = sum(len(line.encode()) + 1 for line in lines)
        for at, line in enumerate(lines):
            if part and size + (len(line.encode()) if at else whole) > limit:
                yield "\n".join(part)
                part, size = [heading] if at else [], 0
            part.append(line)
            size += len(line.encode()) + 1
    if part:
        yield "\n".join(part)


def _numbered(file: Proposal) -> Iterator[str]:
    if not isinstance(file, Edit):
        return
    diff, expected = diffs.compare(file.before, file.after), 0
    for number, hunk in diff.walk(_CONTEXT_LINES):
        if hunk.new.start != expected:
            yield "..."
        expected, sign = hunk.new.stop, " " if number is None else "+"
        if number is not None:
            yield from (f"-{diff.old[at].rstrip()}" for at in hunk.old)
        yield from (f"{sign}{at + 1}| {diff.new[at].rstrip()}" for at in hunk.new)


def _schema(review: CodeReview) -> dict[str, object]:
    fields = {
        "path": {"type": "string", "enum": [encodable(file.path) for file in review.files]},
        "line": {"type": "integer"},
        "problem": {"type": "string"},
        "severity": {"type": "string", "enum": list(_SEVERITIES)},
    }
    finding = {"type": "object", "properties": fields, "required": list(fields)}
    findings = {"type": "array", "items": finding, "maxItems": 8}
    return {"type": "object", "properties": {"findings": findings}, "required": ["findings"]}


def _findings(answer: str, review: CodeReview) -> list[Finding] | None:
    """Not every server enforces a schema, and an answer may be cut off. None if it says nothing."""
    paths, decoder, found = [file.path for file in review.files], json.JSONDecoder(), []

    def placed(path: object, line: object, text: str, severity: object = "") -> Finding:
        fitting = [
            name for name in paths if f"/{name}".endswith(f"/{str(path).removeprefix('./')}")
        ]
        name = str(path) if path in paths else fitting[0] if len(fitting) == 1 else ""
        number = re.match(r"\d{1,9}", str(line))
        text = text if name or not path else f"{path}: {text}"
        at, weight = int(number[0]) if number and name else 0, str(severity).lower()
        return Finding(name, at, encodable(text.strip()), "", weight * (weight in _SEVERITIES))

    for start in re.finditer(r'\{\s*"', answer):
        with suppress(ValueError, RecursionError):
            item = decoder.raw_decode(answer, start.start())[0]
            if item.get("findings") == []:
                return []
            if isinstance(text := item.get("problem") or item.get("message"), str):
                path = item.get("path") or item.get("file")
                found.append(placed(path, item.get("line"), text, item.get("severity")))
    if found or not answer.strip() or answer.lstrip().startswith("{"):
        return found or None
    lines = re.findall(r"(?m)^[\s\d.*`-]*?([^\s:`*]+):(\d+)[\s:`*-]+(.+)", answer)
    return [placed(*line) for line in lines] or [placed("", 0, answer)]


async def verify(job: Job, review: CodeReview, changed: Callable[[], None]) -> None:
    """Give the same change its verdict. A branch may be anyone's code, so it runs only sealed."""
    difference, root = review.difference, job.real.workspace.root

    def progress(verdict: Verdict) -> None:
        review.trial = Trying((), verdict.summary, tuple(verdict.findings))
        changed()

    try:
        if not await asyncio.to_thread(branches.applies_to_the_files, root, difference):
            raise Problem("Your files have changed the same ones since. Check it out to test it.")
        await job.seal.ready()
        job.verifier.forget()
        verdict = await job.verifier.verify(difference.changes, progress=progress)
        review.trial = trials.as_event((), verdict)
        changed()
        with suppress(Problem, OSError):  # The verdict stands without it.
            found = await job.verifier.evidence(verdict)
            review.evidence = Evidence((), tuple(found.unrun), summary=found.summary)
    except (Problem, OSError) as error:
        text = f"Not tested. {explain(error)}"
        review.trial = Trial((), False, text, text, verdict="unknown")
    finally:
        job.verifier.forget()
    changed()

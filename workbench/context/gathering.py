"""What goes with a message, so that the model need not ask: the failure, the code and a map."""

import logging
import sqlite3
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from workbench.code import index, syntax
from workbench.code.pieces import Piece, Source
from workbench.context import overview, shown_files, task_names
from workbench.context.context import Context
from workbench.context.excerpts import Excerpts
from workbench.context.ranking import Ranking
from workbench.context.sources import Sources
from workbench.events import Attachment, Reply, UserMessage
from workbench.tools.tool import Part, version
from workbench.verify.findings import Finding
from workbench.verify.project_tools import is_test
from workbench.verify.test_runs import TestRun
from workbench.workspace.tree import Walk

# Reading the prompt is what the user waits for. So a message usually brings about
# 1,300 tokens of code; more where the server reads that in a moment, fewer where it takes minutes.
_LEAST_BYTES, _USUAL_BYTES, _MOST_BYTES = 2700, 4700, 18_000
_A_MOMENT, _TOO_LONG = 5, 180  # seconds
_SHARE = 0.45  # of the context
_NAMED_FILES_FACTOR = 2  # The user asked for these, so they are worth a longer wait.
_DENSE = 1.5  # A log takes this many times the tokens of as many bytes of code.
_WORTH_SHOWING = 0.3  # of the best score
_TINY_PROJECT, _FEW_ENTRIES = 3, 60  # files
_MAX_FILES_AT_FAULT = 3
_TEST_LINES, _TEST_LETTERS = 14, 800
_LOG_BYTES = 700
# The first token waits for the index. What is not read by then is left to the indexer.
_WALK_SECONDS, _READ_SECONDS = 0.6, 1.5


@dataclass(frozen=True, slots=True)
class Failure:
    """A run of the tests before the task."""

    run: TestRun
    is_the_task: bool  # The user gave these tests for the task to pass.
    covered: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    """By file and line, from 0 to 1: how far failing tests run it and passing ones do not."""


def start_indexing(context: Context) -> None:
    """A small project is read in no time once a message is sent. This blocks."""
    is_wanted = not {"handover", "map"}.issubset(context.model.profile.aids_off)
    if is_wanted and any(islice(Walk(context.workspace), _FEW_ENTRIES, None)):
        context.indexer.start()


def gather(context: Context, message: UserMessage, failure: Failure | None) -> UserMessage:
    """The message with what it is about. This reads files, so call it in a thread."""
    uses, given = context.model.profile.uses, message.attachments
    logs = "\n".join(attachment.text for attachment in given if not attachment.seen)
    text = f"{message.text}\n{logs}"
    used = sum(len(part.encode()) for part in (message.text, *(a.text for a in given)))
    room = context.spare_bytes(_SHARE) - used
    with _sources(context) as sources:
        ranking = Ranking(sources)
        ranking.look_up(text)
        ranking.follow_named_tests()
        told = _failure_report(context, message, ranking, failure) if failure else []
        state = overview.git_state(context) if uses("map") and message.id == message.task else []
        limit = min(_worth_reading(context), room) - int(_DENSE * _size([*told, *state]))
        code = []
        if uses("handover"):
            _match_words(context, message, text, ranking, bool(told))
            code = _code(context, message, ranking, limit, room, bool(told))
        drawn = []
        if uses("map") and message.id == message.task:
            so_far = replace(message, attachments=(*code, *told, *given))
            drawn = overview.project_map(context, sources, so_far, limit - _size(code))
    return replace(message, attachments=(*drawn, *state, *code, *told, *given))


def at_fault(context: Context, findings: Sequence[Finding]) -> list[Attachment]:
    """The code that findings point at, where the prompt lacks it. Call it in a thread."""
    views, unseen = shown_files.current(context.history), dict[str, list[str]]()
    for found in findings:
        parts = [view.part for view in views if view.name == found.path]
        if found.path and not _covers(parts, found.line, found.line):
            unseen.setdefault(found.path, []).append(str(found))
    paths = list(unseen)[:_MAX_FILES_AT_FAULT]
    limit = _limit_between_steps(context)
    return [
        given
        for path in paths
        for given in _excerpts(context, path, "\n".join(unseen[path]), limit // len(paths))
    ]


def _excerpts(context: Context, path: str, about: str, limit: int) -> list[Attachment]:
    """All of a file if it fits in `limit` bytes, or else the parts that `about` points at."""
    ranking = Ranking(Sources(context.workspace, None, [path]))
    if not (source := ranking.sources.get(path)):
        return []
    ranking.files.append(path)
    ranking.look_up(about)
    ranking.match(about)
    shown = Excerpts(limit)
    if not shown.add_file(source):
        for piece in ranking.best():
            if piece.path == path:
                shown.add(source, piece, ranking.focus.get(piece))
    if path not in shown:
        shown.add_outline(source)
    return shown.attachments()


def _worth_reading(context: Context) -> int:
    if not context.pace:
        return _USUAL_BYTES
    wanted = min(max(_USUAL_BYTES, context.pace * _A_MOMENT), context.pace * _TOO_LONG)
    return int(min(max(wanted, _LEAST_BYTES), _MOST_BYTES))


def _limit_between_steps(context: Context) -> int:
    """How many bytes of code may be added to the prompt in the middle of a task."""
    return min(_worth_reading(context), context.spare_bytes(_SHARE))


@contextmanager
def _sources(context: Context) -> Iterator[Sources]:
    workspace, indexer = context.workspace, context.indexer
    with ExitStack() as stack:
        try:
            opened = stack.enter_context(index.opened(workspace))
            present = opened.survey(_WALK_SECONDS)
            if indexer.running:
                indexer.wait(_READ_SECONDS)
            elif not opened.refresh(present, _READ_SECONDS):
                indexer.start()
            sources = Sources(workspace, opened, present)
        except (sqlite3.Error, OSError) as error:
            logging.getLogger(__name__).debug("No index: %r", error)
            sources = Sources(workspace, None, list(islice(Walk(workspace).files(), 2000)))
        yield sources


def _failure_report(
    context: Context, message: UserMessage, ranking: Ranking, failure: Failure
) -> list[Attachment]:
    """The failure, unless the message is about something else. Its code joins the ranking."""
    run, traced = failure.run, Ranking(ranking.sources)
    brief = run.brief(_LOG_BYTES)
    _trace(traced, failure)
    if not traced.tests and not traced.blamed:  # The command itself is broken.
        return []
    reached = {*traced.tests, *traced.scores}
    paths = {piece.path for piece in reached} | traced.blamed
    files = [*ranking.files, *message.shown_files]
    named = ranking.named - ranking.perhaps_named
    is_pointed = files or named or task_names.file_names(message.text)
    if is_pointed and paths.isdisjoint(files) and reached.isdisjoint(ranking.named):
        return []
    test = "".join(
        _up_to_the_failure(ranking.sources.loaded[piece.path], piece, traced.focus.get(piece))
        for piece in traced.tests[:1]
    )
    label = "The tests fail" if failure.is_the_task else "Old test failures, perhaps unrelated"
    told = Attachment(label, test + brief, kind="failure")
    if not is_pointed and told in shown_files.attachments(context.history):
        return []  # The model has heard of it, and the user has moved on.
    traced.look_up_failure(brief)
    traced.match(" ".join([*sorted(run.failing)[:20], test, brief]), weight=0.7)
    ranking.absorb(traced)
    return [told]


def _trace(ranking: Ranking, failure: Failure) -> None:
    run = failure.run
    brief, failed = run.brief(_LOG_BYTES), [case for case in run.cases.values() if case.failed]
    if failed and all(c.whole and c.path and not is_test(c.path) for c in failed):
        ranking.follow(brief, (), {})  # The code does not load, so no test has had a part in it.
        ranking.tests.clear()
    else:
        ranking.follow(f"{brief}\n{run.output}", run.failing, failure.covered)


def _up_to_the_failure(source: Source, test: Piece, line: int | None) -> str:
    """What follows the failing statement never ran, and would pass for the cause."""
    start = test.lines.start
    if line is None:
        line, stop = start, min(start + _TEST_LINES, test.lines.stop)
    else:
        stop = min(source.statement_at(line).stop, line + _TEST_LINES)
    start = max(start, stop - _TEST_LINES)
    while start < line and len(source.text_of(range(start, stop))) > _TEST_LETTERS:
        start += 1
    if (first := source.statement_at(start)).start < start and first.stop <= line:
        start = first.stop
    text = textwrap.dedent(source.text_of(range(start, stop)))
    return text[:_TEST_LETTERS].strip("\n") + "\n\n"


def _match_words(
    context: Context, message: UserMessage, text: str, ranking: Ranking, failing: bool
) -> None:
    """Plain words are weak evidence, so they count only where nothing says more."""
    says_where = any(piece.path in ranking.files for piece in ranking.named)
    if message.id != message.task or message.shown_files or says_where:
        return
    is_follow_up = any(isinstance(entry, Reply) for entry in context.history.entries)
    # A follow-up's plain words are about the conversation. `look_up` has found its names.
    if ranking.files or not is_follow_up:
        ranking.match(task_names.without_files(text), weight=0.2 if failing else 1)
    if not failing:
        ranking.follow_the_best()


def _code(
    context: Context, message: UserMessage, ranking: Ranking, limit: int, room: int, failing: bool
) -> list[Attachment]:
    sources, rewrites = ranking.sources, context.model.guided
    # The failure holds the test that matters, and a test's file would only be copied.
    unwanted = {*message.shown_files, *(filter(is_test, sources.loaded) if failing else ())}
    files = [path for path in ranking.files if path not in unwanted]
    is_first = not context.history.messages and not message.attachments
    has_no_clue = is_first and not ranking.scores and not task_names.file_names(message.text)
    if rewrites and has_no_clue and len(sources.names) <= _TINY_PROJECT:  # It would not look.
        files = [path for path in sources.names if sources.get(path)]
    shown = Excerpts(min(limit * _NAMED_FILES_FACTOR, room) if files else limit, rewrites)
    for view in shown_files.current(context.history):
        source = sources.loaded.get(view.name)
        if source and view.version == version(source.content) and not (rewrites and view.written):
            shown.leave_out(source, view.part)
    for path in files:
        shown.add_file(sources.loaded[path], narrowed=any(p.path == path for p in ranking.named))
    best = [
        piece
        for piece in ranking.best()
        if piece.path not in unwanted
        and (piece in ranking.named or piece.path in files or not is_test(piece.path))
    ]
    if any(map(syntax.has_grammar, sources.names)):  # Then stray lines of prose only cost.
        best = [
            p for p in best if syntax.has_grammar(p.path) or p in ranking.named or p.path in files
        ]
    sure = [piece for piece in best if piece in ranking.named] + best[:1]
    for piece in dict.fromkeys([*sure, *sorted(best, key=ranking.worth, reverse=True)]):
        score = ranking.scores[piece]
        if piece in ranking.named or score >= _WORTH_SHOWING * ranking.scores[best[0]]:
            is_a_use = piece in ranking.uses and piece not in ranking.named
            # A named definition that is too long is cut, and never passed over.
            focus = ranking.focus.get(piece, piece.lines.start if piece in ranking.named else None)
            shown.add(sources.loaded[piece.path], piece, focus, is_a_use)
    for path in files:
        if path not in shown:
            shown.add_outline(sources.loaded[path])
    return shown.attachments()


def _covers(parts: Sequence[Part | None], first: int, last: int) -> bool:
    """Whether one of a file's shown parts holds all these lines. None stands for the whole file."""
    return any(not part or (part.first <= first and last <= part.last) for part in parts)


def _size(attachments: list[Attachment]) -> int:
    return sum(len(f"{a.label}:\n```\n{a.text}\n```\n\n".encode()) for a in attachments)

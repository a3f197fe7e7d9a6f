"""Trying models on a project's own commits: each is a queued task, with the commit's tests hidden.

All work happens in a scratch project that holds one commit's parent, and no other history.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from io import FileIO
from pathlib import Path

import msgspec

from workbench import storage, system
from workbench.context import mentions
from workbench.events import Reply
from workbench.models import profiles
from workbench.models.active import ActiveModel
from workbench.models.chat import Client
from workbench.models.ollama import Progress
from workbench.models.pace import Pace
from workbench.models.prefill import Prefill
from workbench.problem import Problem
from workbench.review.permissions import nobody
from workbench.sandbox import caches
from workbench.sandbox.seal import Seal
from workbench.sandbox.views import remove_tree
from workbench.session import queued_draft, scores
from workbench.session.launch import Launch
from workbench.session.queue_runner import QueueRunner
from workbench.session.queue_store import Candidate, QueueStore
from workbench.session.scores import Exercise, Score, duration
from workbench.threads import uninterrupted
from workbench.verify.project_tools import SOURCES, is_test
from workbench.verify.test_runs import TestRun, gist, listed
from workbench.verify.verifier import Verifier
from workbench.visible import counted, encodable, one_line
from workbench.workspace import branches, git, past
from workbench.workspace.changes import Change
from workbench.workspace.paths import Workspace

LOOKED_AT, MAX_FILES, MAX_LINES = 500, 8, 150  # the last is of code, without the tests
_MAX_RED_IN_A_ROW = 12
_TYPICAL_BYTES = 60_000  # The time to read this stands for an attempt's reading and writing.


class HistoryFit:
    def __init__(
        self, launch: Launch, client: Client, tell: Callable[[str], None], progress: Progress
    ) -> None:
        self._launch, self._client, self._tell, self._progress = launch, client, tell, progress
        self._root, self._settings = launch.root, launch.config.settings
        self._folder = caches.folder_of(launch.root).resolve().with_suffix(".fit")
        self._scratch = self._folder / "work" / (launch.root.name or "project")
        self._record = scores.Scores()

    async def run(self, names: Sequence[str], count: int, again: bool) -> AsyncIterator[Score]:
        """A score that is stored for the same weights and settings is not made `again`."""
        if not await asyncio.to_thread(branches.commit_named, self._root, "HEAD"):
            raise Problem("This folder has no git history to take tasks from.")
        client, dialect = self._client, self._settings.dialect
        infos = {(info := await client.show(name)).name: info for name in names}
        models = [ActiveModel.of(client, info, dialect) for info in infos.values()]
        with await asyncio.to_thread(self._lock):
            record = self._record = await asyncio.to_thread(scores.load, self._root)
            setups = {model.info.name: _setup(model) for model in models}
            record.scores = [
                s
                for s in record.scores
                if s.model not in setups or (s.setup == setups[s.model] and not again)
            ]
            record.under_way = "" if again else record.under_way
            exercises = await self._pick(count)
            pairs = [(model, exercise) for model in models for exercise in exercises]
            left = [pair for pair in pairs if not self._stored(*pair)]
            found = f"Found {counted(len(exercises), 'commit')} of the {count} wanted."
            self._tell(f"{found} {counted(len(left), 'attempt')} to make{await self._time(left)}.")
            for done, (model, exercise) in enumerate(pairs):
                if not (score := self._stored(model, exercise)):
                    subject = one_line(exercise.message.partition("\n")[0], 60)
                    status = f"{model.info.name} on {exercise.commit[:8]} {subject}"
                    self._progress(status, done, len(pairs))
                    score = await self._attempt(model, exercise)
                    record.scores.append(score)
                    await self._save(under_way="")
                    left.remove((model, exercise))
                    outcome = score.why_not.partition(":")[0] or "solved"
                    rest = f" {len(left)} left{await self._time(left)}." * bool(left)
                    self._tell(f"{status}: {outcome}, in {duration(score.seconds)}.{rest}")
                yield score
            await asyncio.to_thread(self._clear)

    def _lock(self) -> FileIO:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = FileIO(self._folder / "lock", "a")
        if not system.try_lock(file.fileno()):
            file.close()
            raise Problem("Models are being compared on this project already. Wait for that.")
        return file

    def _stored(self, model: ActiveModel, exercise: Exercise) -> Score | None:
        own = self._record.of(model.info.name)
        return next((score for score in own if score.commit == exercise.commit), None)

    async def _save(self, under_way: str) -> None:
        self._record.under_way = under_way
        await uninterrupted(asyncio.to_thread(scores.save, self._root, self._record))

    async def _time(self, left: list[tuple[ActiveModel, Exercise]]) -> str:
        """From each model's earlier attempts, or else from how fast it reads."""
        total, pace = 0.0, Pace(self._client.url)
        for model, exercise in left:
            took = [score.seconds for score in self._record.of(model.info.name)]
            usual = (
                sum(took) / len(took)
                if took
                else await pace.seconds_for(model.info.name, _TYPICAL_BYTES)
            )
            if not usual:
                return f", in at most {duration(len(left) * self._settings.queue_minutes * 60)}"
            total += min(usual, self._settings.queue_minutes * 60) + exercise.seconds
        return f", in about {duration(total)}" * bool(left)

    async def _pick(self, count: int) -> list[Exercise]:
        async with self._verifier(self._root) as verifier:
            if not await verifier.command(sealed=True):
                raise Problem(
                    "No tests were found in this project. Name their command with --test."
                )
        commits = await asyncio.to_thread(past.recent, self._root, LOOKED_AT)
        known, found, red, why = self._record.exercises, list[Exercise](), 0, ""
        for commit in (name for name, sizes in commits if _is_small_and_tested(sizes)):
            if len(found) == count or red == _MAX_RED_IN_A_ROW:
                break
            if (key := f"{commit} {self._settings.test_command}") not in known:
                self._progress(f"testing the commit {commit[:8]}", len(found), count)
                await self._save(under_way="")
                try:
                    known[key], red = await self._exercise(commit), 0
                except Problem as problem:  # It is not stored, since the user may mend the cause.
                    red, why = red + 1, f" The tests of some could not be used: {problem}"
                    continue
                await self._save(under_way="")
            found += filter(None, [known[key]])
        if not found:
            raise Problem(
                f"None of the last {counted(len(commits), 'commit')} is small, and has tests that "
                f"fail on its parent and pass on it.{why}"
            )
        return found

    async def _exercise(self, commit: str) -> Exercise | None:
        changes = await self._changes_of(commit)
        await uninterrupted(asyncio.to_thread(self._start_from, commit))
        async with self._verifier(self._scratch) as verifier:
            command = await verifier.command(True, changes)
            # An editable install leads to the real project, which the sandbox hides from this one.
            if any(self._scratch.glob("src/**/*.py")):
                command = command and f'export PYTHONPATH=src:"$PYTHONPATH"; {command}'
            after = await verifier.tests(command, changes)
            if not after.ended or not (after.passed or after.ok):
                raise Problem(f"{gist(after.output, after.code)}.")
            must_pass = sorted(case.id for case in after.cases.values() if case.passed)
            before = await verifier.tests(command, [c for c in changes if is_test(c.path)])
        if not _failure(before, must_pass):
            return None
        message = await asyncio.to_thread(git.ask, self._root, "log", "-1", "--format=%B", commit)
        solution = await asyncio.to_thread(queued_draft.shown, changes, Workspace(self._scratch))
        return Exercise(
            commit, encodable(message.strip()), command, must_pass, after.seconds, solution
        )

    async def _attempt(self, model: ActiveModel, exercise: Exercise) -> Score:
        name = f"{model.info.name} {_setup(model)} {exercise.commit}"
        if self._record.under_way != name or not self._scratch.is_dir():
            await self._save(under_way="")
            await uninterrupted(asyncio.to_thread(self._start_from, exercise.commit))
            task = mentions.confined(exercise.message) or "(The commit has no message.)"
            await asyncio.to_thread(lambda: QueueStore(self._scratch).add(task))
            await self._save(under_way=name)
        lent = await asyncio.to_thread(past.borrowed_packages, self._scratch)
        config = msgspec.structs.replace(self._launch.config, folders=lent, tests_must_pass=False)
        config.settings = msgspec.structs.replace(self._settings, mcp_servers={})
        launch = replace(self._launch, root=self._scratch, config=config, test=exercise.command)
        store, prefill = await asyncio.to_thread(QueueStore, self._scratch), Prefill(self._client)
        conversations = queued_draft.Conversations(launch, store, prefill, "ask")
        # It is a copy, so that a move to another dialect lasts for this attempt alone.
        runner = QueueRunner(launch, store, conversations, copy(model), self._tell, lambda _: None)
        runner.names_tasks = False
        await runner.run(1)
        ((task_done, _),) = await asyncio.to_thread(store.listing)
        attempt = task_done.best
        async with conversations.opened(task_done, attempt, lambda _: None, nobody) as conversation:
            await conversation.switch_to(model)
            made, events = await conversation.drafts.changes(), conversation.timeline.history.events
            code = [change for change in made if not is_test(change.path)]
            hidden = [c for c in await self._changes_of(exercise.commit) if is_test(c.path)]
            run = await conversation.job.verifier.tests(exercise.command, [*code, *hidden])
            last_prompt = conversation.job.context.used()
        replies = [e for e in events if isinstance(e, Reply) and not e.from_code_blocks]
        # A server counts only at the end of a reply, so the prompt of a stopped one is estimated.
        read = sum((r.prompt_tokens or last_prompt) - (r.cached_tokens or 0) for r in replies)
        failure = _failure(run, exercise.must_pass)
        return Score(
            model.info.name,
            _setup(model),
            exercise.commit,
            failure
            and encodable(_why_not(attempt, code, failure, self._settings.queue_minutes * 60)),
            round(attempt.seconds, 1),
            read,
            sum(reply.reply_tokens for reply in replies),
            await asyncio.to_thread(queued_draft.shown, made, Workspace(self._scratch)),
        )

    async def _changes_of(self, commit: str) -> list[Change]:
        return (
            await asyncio.to_thread(branches.compare, self._root, f"{commit}~..{commit}")
        ).changes

    @asynccontextmanager
    async def _verifier(self, root: Path) -> AsyncIterator[Verifier]:
        seal = Seal(Workspace(root, self._settings.encoding), self._settings)
        try:
            await seal.ready()
            yield Verifier(seal, self._settings)
        finally:
            await uninterrupted(seal.close())

    def _start_from(self, commit: str) -> None:
        self._clear(keeps_caches=True)
        past.export(self._root, f"{commit}~", self._scratch)

    def _clear(self, keeps_caches: bool = False) -> None:
        if os.path.lexists(self._scratch):
            remove_tree(storage.project_folder(self._scratch))
        remove_tree(self._scratch)
        cache = caches.folder_of(self._scratch)
        # The sandbox's stand-in for .git only ever gains objects, which would show later commits.
        for path in cache.glob("git-*") if keeps_caches else [cache]:
            remove_tree(path)


def _setup(model: ActiveModel) -> str:
    return f"{model.info.size} {model.dialect} {profiles.describe(model.profile)}".strip()


def _is_small_and_tested(sizes: dict[str, int]) -> bool:
    code = [size for path, size in sizes.items() if path.endswith(SOURCES) and not is_test(path)]
    return len(sizes) <= MAX_FILES and 0 < sum(code) <= MAX_LINES and any(map(is_test, sizes))


def _failure(run: TestRun, must_pass: list[str]) -> str:
    """Empty if the run passes all that the commit itself passes."""
    if not must_pass:
        return "" if run.ok else gist(run.output, run.code)
    passed = {case.id for case in run.cases.values() if case.passed}
    return listed(test.rpartition("::")[2] for test in must_pass if test not in passed)


def _why_not(attempt: Candidate, code: list[Change], failure: str, limit: float) -> str:
    """A kind of cause, a colon, and the details."""
    if attempt.question:
        return f"asked a question: {attempt.question}"
    if not attempt.finished:
        is_late = attempt.spent >= limit
        return f"{'ran out of time' if is_late else 'gave up'}: {attempt.answer}"
    return f"failed the tests: {failure}" if code else f"changed no code: {attempt.answer}"

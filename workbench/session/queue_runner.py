"""Working through the queue with nobody there: nothing lands, and nothing asks."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from workbench.events import Listener, TaskEnded
from workbench.models.active import ActiveModel
from workbench.models.chat import Fault, ServerProblem
from workbench.problem import Problem, explain
from workbench.review import render
from workbench.review.permissions import Decision, Review, Unattended, nobody
from workbench.review.proposals import Command, Fetch
from workbench.session import attempts, foreground, queued_draft
from workbench.session.conversation import Conversation
from workbench.session.launch import Launch
from workbench.session.queue_store import Candidate, QueuedTask, QueueStore
from workbench.session.queued_draft import Conversations
from workbench.threads import uninterrupted
from workbench.visible import encodable, one_line

SERVER_SECONDS = 60  # for a server to come back
_WATCH_SECONDS = 0.1
_SAVE_SECONDS = 5  # A kill takes at most this much off a task's clock.


class _Dropped(Exception):
    """The user has dropped the task that is running."""


@dataclass
class QueueRunner:
    launch: Launch
    store: QueueStore
    conversations: Conversations
    model: ActiveModel
    tell: Callable[[str], None]  # progress, for a person
    listener: Listener  # the events of each conversation
    names_tasks: bool = True  # in what it tells

    async def run(self, tries: int) -> list[QueuedTask]:
        """Returns the tasks that it worked on. On a Problem, the task under way stays waiting."""
        try:
            return await self._each_task(tries)
        except OSError:
            self._must_be_in_place()
            raise

    def _must_be_in_place(self) -> None:
        """Without the project's files, every task would fail, and every draft would conflict."""
        if not self.launch.root.is_dir():
            raise Problem(
                f"{self.launch.root} has moved. The queue stopped, and keeps its tasks: "
                "run it again from the project's new place."
            )

    async def _each_task(self, tries: int) -> list[QueuedTask]:
        store, done = self.store, list[QueuedTask]()
        with await asyncio.to_thread(store.hold_runner) as runner:
            while held := await asyncio.to_thread(store.hold_next, runner):
                task, lock = held
                try:
                    with lock:
                        await self._finish(task, tries)
                except _Dropped:
                    self.tell(f"Task {task.id} was dropped.")
                    continue
                finally:
                    await uninterrupted(asyncio.to_thread(store.sweep))
                done.append(task)
                if self.names_tasks:
                    self.tell(f"Task {task.id}: {task.best.status}. {task.best.details}")
        return done

    async def _finish(self, task: QueuedTask, tries: int) -> None:
        if not task.settled:
            task.attempts += [Candidate(number=n + 1) for n in range(len(task.attempts), tries)]
        for attempt in [task.best] if task.settled else task.attempts:
            if attempt.is_due and self.names_tasks:
                of = (
                    "" if task.settled or len(task.attempts) == 1 else f", attempt {attempt.number}"
                )
                self.tell(f"Working on task {task.id}{of}: {one_line(task.task, 80)}")
            while attempt.is_due:
                await self._give_way()
                self._must_be_in_place()
                await self._work(task, attempt)
            if task.best.question:  # The other attempts could only guess at the answer.
                task.attempts = [other for other in task.attempts if not other.is_due]
                break
        if not task.settled and len(task.attempts) > 1:
            try:
                await self._choose(task)
            except (Problem, OSError) as error:
                self.tell(f"The attempts could not be compared. {explain(error)}")
                task.attempts.sort(key=lambda attempt: attempt.state != "ready")
        task.settled = True
        await self._save(task)

    async def _work(self, task: QueuedTask, attempt: Candidate) -> None:
        """Work until the attempt ends, or has to pause. After a pause it is still due."""

        async def unattended(review: Review) -> Decision:
            if review.proposal in attempt.allowed:
                return Decision(True)
            attempt.asked = review.proposal
            raise Unattended

        async def work() -> TaskEnded:
            try:
                await conversation.switch_to(self.model)
                return await queued_draft.go_on(conversation, self.store, task, attempt)
            except (Problem, OSError) as error:
                return TaskEnded("failed", explain(error))

        attempt.finished, attempt.asked = False, None
        async with self.conversations.opened(
            task, attempt, self.listener, unattended
        ) as conversation:
            await self._save(task)
            try:
                ending = await self._watched(work(), task, attempt)
                if not ending or (ending.outcome == "failed" and await self._waited_for_server()):
                    return
                await uninterrupted(_note_ending(conversation, attempt, ending))
            finally:
                await self._save(task)

    async def _watched(
        self, work: Coroutine[Any, Any, TaskEnded], task: QueuedTask, attempt: Candidate
    ) -> TaskEnded | None:
        """None if the work gave way to the user."""
        minutes = self.launch.config.settings.queue_minutes
        running, counted_to = asyncio.create_task(work), time.monotonic()

        def count_time() -> None:
            nonlocal counted_to
            took = time.monotonic() - counted_to
            counted_to += took
            attempt.seconds += took
            attempt.spent += took

        try:
            while not (await asyncio.wait([running], timeout=_WATCH_SECONDS))[0]:
                self._must_be_in_place()
                if time.monotonic() - counted_to > _SAVE_SECONDS:
                    count_time()
                    await self._save(task)
                if await asyncio.to_thread(foreground.is_shown, self.launch.url):
                    return None
                if not await asyncio.to_thread(self.store.has, task):
                    raise _Dropped
                if attempt.spent + time.monotonic() - counted_to > minutes * 60:
                    why = f"Stopped at the limit of {minutes:g} minutes (`queue_minutes`)."
                    return TaskEnded("failed", why)
            self._must_be_in_place()
            return running.result()
        finally:
            running.cancel()
            await uninterrupted(asyncio.wait([running]))
            count_time()

    async def _give_way(self) -> None:
        if await asyncio.to_thread(foreground.is_shown, self.launch.url):
            self.tell("The queue pauses while the model works on your message.")
        while await asyncio.to_thread(foreground.is_shown, self.launch.url):
            await asyncio.sleep(5 * _WATCH_SECONDS)

    async def _waited_for_server(self) -> bool:
        """True if the server was away, and so is to blame. Raises a Problem if it stays away."""
        start, was_away = time.monotonic(), False
        while True:
            try:
                await self.model.client.show(self.model.info.name)
                return was_away
            except ServerProblem as problem:
                if problem.fault is Fault.NO_MODEL or time.monotonic() - start > SERVER_SECONDS:
                    raise Problem(f"{problem} The queue stopped, and keeps its tasks.") from None
            if not was_away:
                self.tell(f"The server is away. Waiting for it, up to {SERVER_SECONDS} s.")
            was_away = True
            await asyncio.sleep(5 * _WATCH_SECONDS)

    async def _choose(self, task: QueuedTask) -> None:
        self.tell(f"Comparing the attempts at task {task.id}.")
        drafts = []
        for attempt in task.attempts:
            async with self.conversations.opened(task, attempt, self.listener, nobody) as opened:
                drafts.append((attempt, await opened.drafts.changes() if attempt.files else []))
        async with self.conversations.opened(task, task.best, self.listener, nobody) as opened:
            task.attempts = await attempts.ranked(opened.job, drafts)

    async def _save(self, task: QueuedTask) -> None:
        await uninterrupted(asyncio.to_thread(self.store.save, task))


async def _note_ending(conversation: Conversation, attempt: Candidate, ending: TaskEnded) -> None:
    attempt.heard = len(conversation.timeline.history.messages)
    attempt.finished, attempt.answer = ending.outcome == "finished", encodable(ending.text)
    try:
        await queued_draft.take_stock(conversation, attempt)
    except (Problem, OSError) as error:  # such as a file too large to review
        attempt.state, attempt.finished, attempt.answer = "failed", False, explain(error)
    if attempt.finished and not attempt.files:
        attempt.answer = f"It changed nothing, and said: {attempt.answer}"
    # A command was refused the network and the model went on, so that matters only if it failed.
    needs_network = isinstance(attempt.asked, Command | Fetch) and attempt.state == "failed"
    if ending.outcome == "question":
        words = [ending.text or "How should I go on?", *ending.options]
        attempt.question, attempt.asked = encodable("\n- ".join(words)), None
    elif attempt.asked and (needs_network or ending.outcome == "needs_approval"):
        attempt.question = encodable(f"{render.heading(attempt.asked)}?")
    else:
        attempt.asked = None
    if attempt.question:
        attempt.state, attempt.finished = "waiting", False

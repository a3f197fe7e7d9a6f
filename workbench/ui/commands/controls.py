"""The session and the panes as commands use them, and the status line that follows their work."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar, cast

from textual.app import App

from workbench import events
from workbench.problem import Problem
from workbench.review.permissions import Decision, Review
from workbench.session.launch import Launch
from workbench.session.session import Session
from workbench.shell.processes import Process
from workbench.ui.keys import Keyed
from workbench.ui.layout import Layout
from workbench.visible import one_line
from workbench.workspace import git

T = TypeVar("T")
_TICK_SECONDS = 0.5
_SLOW_SECONDS = 8  # after which a command may be one that never ends


class Controls:
    def __init__(self, app: App[None], panes: Layout, launch: Launch) -> None:
        self.app, self.panes, self.launch = app, panes, launch
        self.keymap, self.say = cast(Keyed, app).keymap, panes.say
        self.session = Session(launch, self._hear, self._review)
        self.input_lock = asyncio.Lock()  # held by brief work, which what is typed next waits for
        self.comparing = ""  # how far a comparison of models has got
        self._crash: Process | None = None  # the last one that a key was offered for
        self._writes_are_allowed, self._following = False, 0
        self._slow: Process | None = None  # likewise
        self._ticker = app.set_interval(_TICK_SECONDS, self.report, pause=True)

    def _hear(self, event: events.Event) -> None:
        if isinstance(event, events.Replaced):
            self.panes.replay(self.session.events)
            self.panes.spawn(self.read_rules())
        else:
            self.panes.show(event)
            if isinstance(event, events.Notice) and self.session.crashed not in (None, self._crash):
                self._crash = self.session.crashed
                self.say(f"{self.keymap.label('app_attach')} sends that to the model.")
                self.report()

    async def _review(self, review: Review) -> Decision:
        decision = await self.panes.review.ask(review, self.session)
        self.panes.spawn(self.read_rules())
        return decision

    async def read_rules(self) -> None:
        with suppress(Problem, OSError):  # The next proposal reports it.
            permissions = self.session.review.permissions
            self._writes_are_allowed = await asyncio.to_thread(permissions.allows_all_writes)
            self.report()

    async def follow(self, work: Awaitable[T]) -> T:
        """Wait for work that keeps the session busy."""
        self._following += 1
        self.app.call_later(self.report)
        try:
            return await work
        finally:
            self._following -= 1
            if self.app.is_running and not self.session.busy:
                if undelivered := self.session.inbox.take_back():
                    self.panes.prompt.give_back("\n".join(undelivered))
                self.panes.stream.rest()
                self.panes.spawn(self.find_branch())
                self.report()

    async def follow_locked(self, work: Awaitable[T]) -> T:
        """The same, for work that needs neither the model nor the user."""
        async with self.input_lock:
            return await self.follow(work)

    async def find_branch(self) -> None:
        root = self.launch.root
        branch = await asyncio.to_thread(git.current_branch, root)
        on = "" if branch is None else f" on {branch or 'no branch'}"
        self.panes.status.tell(place=f"{one_line(root.name, 24)}{on}")

    def report(self) -> None:
        session, panes, label = self.session, self.panes, self.keymap.label
        if not self.app.is_running:
            return
        keys, flags = [], []
        if panes.review.waiting:
            state = "waiting for you"
            if session.review.answering:
                state, keys = "answering you", [f"{label('app_interrupt')} stops the answer"]
        elif session.busy:
            panes.stream.tick()
            state = panes.stream.activity() or "working"
            keys.append(f"{label('app_interrupt')} interrupts")
            if command := session.processes.foreground:
                keys.append(f"{label('app_background')} background")
                is_slow = time.monotonic() - command.started > _SLOW_SECONDS
                if is_slow and command is not self._slow and panes.chat.runs_a_command:
                    self._slow = command
                    panes.flash(f"Still running. {label('app_background')} leaves it running.")
        else:
            state = "ready" if session.model else "no model"
            if session.has_plan:
                keys.append(f"{label('prompt_accept')} accept and go")
        if session.crashed:
            keys.insert(int(session.busy), f"{label('app_attach')} sends the crash")
        keys.append(f"{label('app_help')} help")
        if not panes.review.waiting:
            keys.append(f"{label('prompt_mode')} mode")
        for name in ("models", "calls", "files", "stream"):
            keys.append(f"{label(f'app_{name}')} {name}")
        if session.queue.runner.busy:
            flags.append(self.comparing or "queue running")
        if session.inbox.queued:
            flags.append(f"{len(session.inbox.queued)} queued")
        if running := [job for job in session.processes.background.values() if job.running]:
            flags.append(f"{len(running)} in background")
        panes.jobs.show([] if panes.review.waiting else running)
        (self._ticker.resume if running or self._following else self._ticker.pause)()
        mode = f"{session.mode} mode"
        if session.mode == "review" and self._writes_are_allowed:
            mode = "writes allowed"
        panes.status.tell(state=state, mode=mode, flags=", ".join(flags), keys=" · ".join(keys))

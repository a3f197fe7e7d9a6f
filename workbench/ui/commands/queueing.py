"""`/queue`: adding a task, running the queue beside the chat, and acting on its inbox."""

import re

from workbench.problem import Problem
from workbench.session.queue_rows import Row
from workbench.ui import dialogs
from workbench.ui.commands.controls import Controls
from workbench.ui.commands.going_back import GoingBack
from workbench.ui.commands.models import ModelActions
from workbench.ui.dialogs.queue_inbox import QueueInbox
from workbench.visible import one_line

_RUN = re.compile(r"run(?:\s+(?:--attempts[ =])?([0-9]{1,3}))?", re.IGNORECASE)
_ON_A_TASK = re.compile(r"(land|drop|undo|reply)\s+([0-9.]+)(\s+--commit)?", re.IGNORECASE)
_REPLY = re.compile(r"reply\s+([0-9.]+)\s+(.+)", re.IGNORECASE | re.DOTALL)
_AFTER = re.compile(r"(?:--after[ =]([0-9]+)\s+)?(.*)", re.DOTALL)


class Queueing:
    def __init__(self, controls: Controls, models: ModelActions, going_back: GoingBack) -> None:
        self._going_back = going_back
        self._controls, self._models, self._say = controls, models, controls.say
        self._app, self._session = controls.app, controls.session
        self._queue = controls.session.queue

    async def command(self, argument: str) -> None:
        if argument.lower() in ("", "list"):
            await self._inbox()
        elif argument.lower() == "stop":
            if not self._queue.runner.busy:
                raise Problem("The queue is not running here. /queue run starts it.")
            self._queue.runner.cancel()
        elif run := _RUN.fullmatch(argument):
            await self._run(int(run[1] or 0))
        elif typed := _ON_A_TASK.fullmatch(argument):
            is_commit = typed[3] and typed[1].lower() == "land"
            await self._act("commit" if is_commit else typed[1].lower(), await self._row(typed[2]))
        elif typed := _REPLY.fullmatch(argument):
            await self._send_back(typed[1], typed[2])
        elif argument.lower().split() in (["land", "all"], ["land", "all", "--commit"]):
            await self._land_the_green()
        elif added := _AFTER.fullmatch(argument):
            async with self._controls.input_lock:  # Tasks keep the order in which they were typed.
                task = await self._queue.add(added[2], added[1] or "")
            self._say(f"Queued as task {task.id}: {one_line(added[2], 80)}{self._next_step}")

    @property
    def _next_step(self) -> str:
        is_running = self._queue.runner.busy and not self._controls.comparing
        return "" if is_running else " (/queue run starts the queue)"

    async def _run(self, attempts: int = 0) -> None:
        if self._controls.comparing:
            raise Problem("Models are being compared. Wait for that, or end it with /queue stop.")
        controls, session = self._controls, self._session
        async with controls.input_lock:
            await session.review.require_sandbox()
            if not session.model:
                await self._models.connect()
        if not session.model:
            return

        def tell(text: str) -> None:
            self._say(text)
            controls.report()

        try:
            ending = await self._queue.run(
                await session.working_model(), attempts or controls.launch.attempts, tell
            )
            self._say(f"{ending} /queue opens its inbox.")
        finally:
            controls.report()
            if session.settings.notify and self._app.is_running:
                self._app.bell()

    async def _inbox(self) -> None:
        if not (rows := await self._queue.rows()):
            raise Problem("The queue is empty. /queue TASK adds to it.")
        handled = set[str]()
        waiting = [at for at, row in enumerate(rows) if row.needs_user] or [0]
        while waiting:
            picked = await dialogs.show(self._app, QueueInbox(self._queue, rows, waiting[0]))
            action, row = picked or ("", None)
            if action == "run":
                return await self.command("stop" if self._queue.runner.busy else "run")
            if action == "all":
                return await self._land_the_green()
            if not row or not await self._act(action, row):
                return None
            handled.add(row.name.partition(".")[0])
            rows = await self._queue.rows()
            waiting = [
                at
                for at, row in enumerate(rows)
                if row.needs_user and row.name.partition(".")[0] not in handled
            ]
        return None

    async def _land_the_green(self) -> None:
        if not (green := [row for row in await self._queue.rows() if row.is_green]):
            raise Problem("No task is green. /queue opens the others, one at a time.")
        tasks = "\n".join(f"{row.name}  {one_line(row.title, 50)}  {row.size}" for row in green)
        ways = [("No", ""), ("Land them", ""), ("Land each as a commit", "")]
        title = "Land these with no review? Each is tested again first"
        if way := await dialogs.choose(self._app, title, ways, tasks):
            notes, names = list[str](), [row.name for row in green]
            landing = self._queue.land_each(names, notes.append, commit=way == 2, by_rule=True)
            await self._controls.follow(landing)
            self._say("\n".join(notes))

    async def _row(self, name: str) -> Row:
        for row in await self._queue.rows():
            if row.name == name:
                return row
        raise Problem(f"There is no task {one_line(name, 40)}. /queue lists them.")

    async def _act(self, action: str, row: Row) -> bool:
        """To "open" a row is to do what it most likely needs. False if the chat has news."""
        if action == "undo" or (action == "open" and row.has_landed):
            await self._undo(row)
            return False
        if row.has_landed:
            raise Problem(f"Task {row.name} has landed already.")
        if action == "drop":
            question = f"Drop task {row.name} and its draft? {one_line(row.title)}"
            if await dialogs.confirm(self._app, question, "Yes, drop it"):
                await self._queue.drop(row.name)
                self._say(f"Task {row.name} is dropped.")
        elif action == "reply" or row.wants_words:
            await self._reply(row)
        else:
            reviewed = await self._controls.follow(self._queue.review(row.name, action == "commit"))
            self._say(reviewed.note + (self._next_step if reviewed.sent_back else ""))
            return reviewed.landed
        return True

    async def _undo(self, row: Row) -> None:
        if row.status == "undone":
            raise Problem(f"Task {row.name} is undone already. /redo reverses the last undo.")
        await self._going_back.undo(await self._queue.landing_of(row.name))

    async def _reply(self, row: Row) -> None:
        heading = f"Reply to task {row.name}, which then goes on in its draft"
        text = await dialogs.show(self._app, dialogs.Ask(heading, text=row.last_words))
        if text and text.strip():
            await self._send_back(row.name, text)

    async def _send_back(self, name: str, text: str) -> None:
        await self._queue.reply(name, text)
        self._say(f"Task {name} is back in the queue.{self._next_step}")

"""What is typed for the model or for the shell."""

from workbench.events import Attachment, TaskEnded
from workbench.problem import Problem
from workbench.ui import dialogs
from workbench.ui.commands.controls import Controls
from workbench.ui.commands.models import ModelActions
from workbench.visible import one_line


class Messages:
    def __init__(self, controls: Controls, models: ModelActions) -> None:
        self._controls, self._session, self._models = controls, controls.session, models
        self._last_output: Attachment | None = None
        controls.panes.prompt.take_back = self._take_back

    async def send(self, text: str) -> None:
        controls, session = self._controls, self._session
        try:
            async with controls.input_lock:
                if not session.model:
                    await self._models.connect()
            if session.busy:
                session.inbox.queued.append(text)
                key = controls.keymap.label("prompt_earlier")
                when = "after this review" if controls.panes.review.waiting else "the next step"
                controls.say(f"Queued for {when}: {one_line(text, 80)} ({key} takes it back)")
                controls.report()
                return
            controls.panes.chat.sending(text)
            try:
                ended, next_task = await controls.follow(self._work_on(text))
            finally:
                controls.panes.chat.sending("")
        except (Problem, OSError):
            controls.panes.prompt.give_back(text)
            raise
        if next_task:
            await self.send(next_task)
            return
        if ended.outcome != "interrupted" and session.model:
            session.warm()  # Some templates rewrite a task once it is over.
        if session.has_plan:
            key = controls.keymap.label("prompt_accept")
            controls.say(f"{key} or /go: accept and go. Or say what to change in the plan.")
        await self._models.refresh()

    async def _work_on(self, text: str) -> tuple[TaskEnded, str]:
        """How the task ended, and the messages that were queued too late for its last step.

        Unless the task finished, those stay in the inbox, and `follow` puts them back in the input.
        """
        ended = await self._session.prompt(text)
        return ended, self._session.inbox.take_queued() if ended.outcome == "finished" else ""

    def _take_back(self) -> str:
        if text := self._session.inbox.take_back_last():
            self._controls.say(f"Taken back: {one_line(text, 80)}")
            self._controls.report()
        return text

    async def search_typed(self) -> None:
        prompt = self._controls.panes.prompt
        if not (earlier := list(dict.fromkeys(reversed(prompt.earlier)))):
            raise Problem("Nothing has been typed in this project yet.")
        choices = [(text, "") for text in earlier]
        picked = await dialogs.choose(self._controls.app, "Earlier messages", choices)
        if picked is not None:
            prompt.recall(earlier[picked])

    async def shell(self, command: str) -> None:
        """`!command`: the user's own, so it needs no review."""
        controls = self._controls
        self._session.worker.must_be_idle()
        controls.panes.chat.begin_command(command)
        try:
            ended = await controls.follow(self._session.shell(command))
        finally:
            controls.panes.chat.end_commands()
        if ended:
            label = controls.keymap.label("app_attach")
            controls.say(f"{label} attaches its output to your next message.")
            self._last_output = Attachment(f"Output of `{one_line(command, 80)}`", ended.output)

    def attach_output(self) -> None:
        if words := self._session.take_crash():
            self._controls.panes.send(words)
            return
        attachment, self._last_output = self._last_output, None
        if attachment:
            self._session.inbox.attach(attachment.label, attachment.text)
            self._controls.say(f"{attachment.label} goes with your next message.")
        else:
            self._controls.say("Run a !command first.")

"""Going back: undo, retry, rewind and earlier conversations."""

from workbench.events import UserMessage
from workbench.problem import Problem
from workbench.session.changed_files import ChangedFile
from workbench.ui import dialogs
from workbench.ui.commands.controls import Controls
from workbench.ui.commands.messages import Messages
from workbench.ui.commands.models import ModelActions


class GoingBack:
    def __init__(self, controls: Controls, models: ModelActions, messages: Messages) -> None:
        self._controls, self._models, self._messages = controls, models, messages
        self._app, self._session = controls.app, controls.session

    async def undo(self, call_id: str = "") -> None:
        async with self._controls.input_lock:
            if (choices := await self._pick_files(call_id)) is not None:
                await self._controls.follow(self._session.changes.undo(call_id, choices))

    async def _pick_files(
        self, call_id: str = "", since: UserMessage | None = None
    ) -> dict[str, bool] | None:
        """None if the user cancels. A rewind is agreed already, so only a command makes it ask."""
        preview = self._session.changes.preview_undo(call_id, since)
        planned = await self._controls.follow(preview)
        if not planned or not (rows := planned.listing()) or (since and not planned.has_commands):
            return {}
        text = "Take back the ticked files? Untick those that you want to keep as they are."
        if planned.has_commands:
            text += " The list has all that changed while a command ran, your own saves too."
        return await dialogs.show(self._app, dialogs.Checklist("Undo", text, rows))

    async def revert(self, file: ChangedFile) -> None:
        self._session.worker.must_be_idle()
        question = f"Put {file.path} back as this conversation found it? /undo takes that back."
        if await dialogs.confirm(self._app, question, "Yes, revert it"):
            await self._controls.follow_locked(self._session.changes.revert(file.path, file.first))

    async def load(self, name: str = "") -> None:
        await self._controls.follow_locked(self._session.load(name))
        self._session.warm()

    async def resume(self, name: str) -> None:
        self._session.worker.must_be_idle()
        if not (listings := await self._session.conversations()):
            raise Problem("This folder has no earlier conversations.")
        if not name:
            choices = [
                (f"{listing.changed:%Y-%m-%d %H:%M}  {listing.title}", "") for listing in listings
            ]
            picked = await dialogs.choose(self._app, "Resume a conversation", choices)
            name = "" if picked is None else listings[picked].id
        if name:
            await self.load(name)

    async def retry(self, model: str) -> None:
        message = self._newest_first()[0]
        if (choices := await self._pick_files(since=message)) is None:
            return
        if model:
            await self._models.use(model)
        await self._controls.follow_locked(self._session.changes.rewind(message, True, choices))
        await self._messages.send(message.text)

    async def rewind(self, _: str) -> None:
        messages = self._newest_first()
        picked = await dialogs.choose(
            self._app, "Go back to before", [(m.text, "") for m in messages]
        )
        if picked is None:
            return
        ways = [
            ("The chat only", "files stay as they are"),
            ("The chat and the files", "/redo puts the files back"),
        ]
        if (way := await dialogs.choose(self._app, "Take back", ways)) is None:
            return
        message = messages[picked]
        if (choices := await self._pick_files(since=message) if way else {}) is not None:
            rewinding = self._session.changes.rewind(message, bool(way), choices)
            await self._controls.follow_locked(rewinding)
            self._controls.panes.prompt.give_back(message.text)
            self._session.warm()

    def _newest_first(self) -> list[UserMessage]:
        self._session.worker.must_be_idle()
        if not self._session.messages:
            raise Problem("There is no message to go back to.")
        return self._session.messages[::-1]

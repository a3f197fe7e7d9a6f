"""Going back, from the screen: undo, retry, rewind and earlier conversations."""

from typing import TYPE_CHECKING

from workbench.events import UserMessage
from workbench.problem import Problem
from workbench.session import journal, undoing
from workbench.session.conversation import Conversation
from workbench.ui import dialogs
from workbench.ui.files import FileItem

if TYPE_CHECKING:
    from workbench.ui.app import WorkbenchApp


class Past:
    def __init__(self, app: "WorkbenchApp") -> None:
        self._app = app

    def _idle(self) -> Conversation:
        self._app.driver.must_be_idle()
        return self._app.driver.conversation

    async def undo(self, _: str) -> None:
        undoing.undo_task(self._idle())

    async def redo(self, _: str) -> None:
        undoing.redo(self._idle())

    async def undo_call(self, call_id: str) -> None:
        undoing.undo_call(self._idle(), call_id)

    async def revert(self, file: FileItem) -> None:
        self._idle()
        question = f"Put {file.path} back as this conversation found it? /undo takes that back."
        if await dialogs.confirm(self._app, question, "Yes, revert it"):
            undoing.revert_file(self._idle(), file.path, file.first)

    async def resume(self, name: str) -> None:
        listings = journal.listings(self._idle().workspace.root)
        if not listings:
            raise Problem("This folder has no earlier conversations.")
        if not name:
            choices = [
                (f"{listing.changed:%Y-%m-%d %H:%M}  {listing.title}", "") for listing in listings
            ]
            picked = await dialogs.choose(self._app, "Resume a conversation", choices)
            name = "" if picked is None else listings[picked].id
        if name:
            await self._app.driver.start_over(name)

    async def retry(self, model: str) -> None:
        message = self._messages()[0]
        if model:
            await self._app.driver.models.use(model)
        self._go_back(message, with_files=True)
        await self._app.driver.send(message.text)

    async def rewind(self, _: str) -> None:
        messages = self._messages()
        picked = await dialogs.choose(
            self._app, "Go back to before", [(m.text, "") for m in messages]
        )
        if picked is None:
            return
        ways = [
            ("The chat only", "files stay as they are"),
            ("The chat and the files", "/redo puts the files back"),
        ]
        if (way := await dialogs.choose(self._app, "Take back", ways)) is not None:
            self._go_back(messages[picked], with_files=bool(way))
            self._app.prompt.give_back(messages[picked].text)
            self._app.driver.model_changed()

    def _messages(self) -> list[UserMessage]:
        if not (messages := self._idle().history.messages[::-1]):
            raise Problem("There is no message to go back to.")
        return messages

    def _go_back(self, message: UserMessage, with_files: bool) -> None:
        conversation = self._idle()
        undoing.rewind(conversation, message, with_files)
        self._app.replay(conversation.history.events)
        conversation.announce_model()

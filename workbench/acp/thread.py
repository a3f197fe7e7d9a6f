"""One conversation in the editor: a Session, and its turns."""

import asyncio
from collections.abc import Sequence
from typing import Any

import acp
from acp import schema

from workbench.acp import choices, commands, prompts
from workbench.acp.buffers import EditorBuffers
from workbench.acp.outbox import Outbox
from workbench.acp.reviews import Reviews
from workbench.acp.updates import Updates
from workbench.events import Event, Notice
from workbench.problem import Problem
from workbench.review.permissions import Decision, Review
from workbench.session.launch import Launch
from workbench.session.session import Session


class Thread:
    def __init__(
        self, launch: Launch, client: acp.Client, files: schema.FileSystemCapabilities
    ) -> None:
        self._early: list[Event] | None = []  # what happens before the history has been shown
        self.session = session = Session(launch, self._show, self._review)
        self.id = launch.resume or session.id
        self.outbox = Outbox(client, self.id)
        self._updates = Updates(launch.root, self.outbox.put)
        self._reviews = Reviews(session, self.outbox, self._updates)
        self._turn: asyncio.Task[schema.StopReason] | None = None
        if files.read_text_file:
            session.workspace.buffers = EditorBuffers(
                session.workspace, self.outbox, bool(files.write_text_file), self._updates.note
            )

    async def open(self) -> None:
        session = self.session
        await session.open()
        history, early, self._early = session.events, self._early or [], None
        self._updates.replay(history)
        for event in early:
            if isinstance(event, Notice):
                self._updates.show(event)
        if session.id != self.id:
            self._updates.note(f"It is open elsewhere, so it goes on here as {session.id}.")
        self.outbox.put(await asyncio.to_thread(commands.listed, session))

    async def close(self) -> None:
        if turn := self._turn:
            self.cancel()
            await asyncio.wait([turn])
        await self.session.close()
        self.outbox.close()

    def _show(self, event: Event) -> None:
        if self._early is None:
            self._updates.show(event)
        else:
            self._early.append(event)

    async def _review(self, review: Review) -> Decision:
        if decision := await self._reviews.ask(review):
            return decision
        self.cancel()
        raise asyncio.CancelledError

    async def prompt(self, blocks: Sequence[prompts.Block]) -> schema.StopReason:
        if self._turn:
            raise Problem("The model is working. Wait for it, or stop it.")
        turn = self._turn = asyncio.create_task(self._take_turn(blocks))
        try:
            await asyncio.wait([turn])
        except asyncio.CancelledError:
            self.cancel()
            await asyncio.wait([turn])
            raise
        finally:
            self._turn = None
            self.session.inbox.take_back()  # the editor keeps what was typed, and sends it anew
            self.session.inbox.drop_held()
            self._updates.end_calls()
        if turn.cancelled():
            await self.session.processes.stop_all()  # an editor has no other way to stop them
        await self.outbox.flush()
        return "cancelled" if turn.cancelled() else turn.result()

    async def _take_turn(self, blocks: Sequence[prompts.Block]) -> schema.StopReason:
        session, note = self.session, self._updates.note
        chosen = session.mode, session.model
        message = await asyncio.to_thread(prompts.read, blocks, session.workspace)
        text = await commands.carry_out(session, message.text, note)
        if session.mode != chosen[0] or session.model is not chosen[1]:
            await self.announce_choices()
        if text is not None:
            prompts.attach(message, session, note)
            ending = await session.prompt(text)
            if ending.out_of_steps:
                note(ending.text)
                return "max_turn_requests"
            if ending.outcome == "failed":
                raise Problem(ending.cause)
            if ending.outcome == "needs_approval":
                note(ending.cause)
        if session.model:
            session.warm()
        return "end_turn"

    def cancel(self) -> None:
        self.session.cancel()
        if self._turn and not self._turn.cancelling():
            self._turn.cancel()

    async def announce_choices(self) -> list[Any]:
        """An editor shows the modes, or else the options, so both are kept true."""
        options = await choices.options(self.session)
        self.outbox.put(schema.CurrentModeUpdate(current_mode_id=self.session.mode))
        self.outbox.put(schema.ConfigOptionUpdate(config_options=options))
        await self.outbox.flush()
        return options

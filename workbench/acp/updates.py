"""From the conversation's events to the protocol's updates."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from acp import schema

from workbench import colours, events
from workbench.acp import cards, markdown
from workbench.acp.outbox import Update
from workbench.dialects.spec import Call
from workbench.review.proposals import Proposal, Trust
from workbench.visible import one_line, visible

_SPOKEN = ("attempt_completion", "ask_followup_question")  # shown as the model's words
_OUTPUT_SECONDS, _OUTPUT_CHARACTERS = 0.2, 4000


class Updates:
    def __init__(self, root: Path, send: Callable[[Update], None]) -> None:
        self._root, self._send = root, send
        self._started: set[str] = set()
        self._open: dict[str, list[cards.Content]] = {}  # with what each shows of its proposal
        self._trials: dict[str, events.Trial] = {}
        self._output: dict[str, str] = {}
        self._output_due: set[str] = set()
        self._trusts: set[str] = set()
        self._answered_in_prose = False

    def replay(self, history: Iterable[events.Event]) -> None:
        for event in history:
            match event:
                case events.UserMessage():
                    self.end_calls()
                    self._send(schema.UserMessageChunk(content=cards.block(visible(event.text))))
                case events.Reply():
                    self.show(events.Prose(event.thinking, thinking=True))
                    self.show(events.Prose(event.prose))
                case events.TaskEnded() if event.cause:
                    self.note(event.cause)
            self.show(event)
        self.end_calls()

    def note(self, text: str) -> None:
        """Words of ours, set apart from the model's."""
        quoted = markdown.literal(text).replace("\n", "\n> ")
        self._send(schema.AgentMessageChunk(content=cards.block(f"\n\n> {quoted}\n\n")))

    def show(self, event: events.Event) -> None:
        match event:
            case events.Prose(thinking=True) if event.text:
                self._send(schema.AgentThoughtChunk(content=cards.block(visible(event.text))))
            case events.Prose() if event.text:
                self._send(schema.AgentMessageChunk(content=cards.block(visible(event.text))))
            case events.Discarded():
                self.end_calls()
                self.note("The reply so far does not count.")
            case events.Reply():
                self._answered_in_prose = not any(call.tool in _SPOKEN for call in event.calls)
                for call in event.calls:
                    self._show_call(call)
            case events.TaskEnded() if event.answer and not self._answered_in_prose:
                said = visible("\n- ".join([event.answer, *event.options]))
                self._send(schema.AgentMessageChunk(content=cards.block(f"\n\n{said}")))
            case events.Notice():
                self.note(event.text)
            case events.TodoList():
                entries = [
                    schema.PlanEntry(
                        priority="medium",
                        content=markdown.label(one_line(item.text)),
                        status=item.status,
                    )
                    for item in event.items
                ]
                self._send(schema.AgentPlanUpdate(entries=entries))
            case events.ContextUse():
                self._send(schema.UsageUpdate(used=event.used, size=event.window))
            case _:
                self._show_step(event)

    def _show_step(self, event: events.Event) -> None:
        match event:
            case events.CallGrew() if event.call_id not in self._started:
                self._show_call(Call(event.call_id, event.tool))
            case events.CallRead():
                self._show_call(event.call)
            case events.Trial(call_ids=()):  # It is of all that the task changed.
                self.note("\n".join([event.summary, *map(str, event.findings), *event.notes]))
            case events.Trial():
                self._trials |= dict.fromkeys(event.call_ids, event)
            case events.Proposed():
                fields = self.card(event.call_id, event.proposal)
                self._change(event.call_id, fields)
                self._open[event.call_id] = fields["content"]
                if isinstance(event.proposal, Trust):  # no result follows its yes
                    self._trusts.add(event.call_id)
            case events.Approved() if event.call_id in self._trusts:
                self._end(event.call_id, True)
            case events.Approved():
                self._change(event.call_id, {"status": "in_progress"})
            case events.Declined():
                self._end(event.call_id, False)
            case events.CommandOutput():
                self._add_output(event.call_id, event.text)
            case events.CommandEnded():
                title = markdown.label(one_line(event.command))
                self._change(event.call_id, {"title": title, "kind": "execute"})
                self._end(event.call_id, event.ok, event.output)
            case events.ToolResult() if event.call_id in self._started or not event.ok:
                if event.call_id not in self._started:
                    self._change(
                        event.call_id, cards.of_call(Call(event.call_id, event.tool), self._root)
                    )
                self._end(event.call_id, event.ok, event.output)
            case events.DraftEnded():
                for call_id in list(self._open):
                    self._end(call_id, event.outcome == "landed")

    def card(self, call_id: str, proposal: Proposal) -> cards.Fields:
        fields = cards.of_proposal(proposal, self._root)
        if trial := self._trials.get(call_id):
            fields["content"].insert(0, cards.of_trial(trial))
        return fields

    def end_calls(self) -> None:
        """An editor would show those that are left as still running."""
        for call_id in list(self._open):
            self._end(call_id, False)

    def _show_call(self, call: Call) -> None:
        if call.tool not in _SPOKEN:
            self._change(call.id, cards.of_call(call, self._root))

    def _change(self, call_id: str, fields: cards.Fields) -> None:
        if call_id in self._started:
            self._send(schema.ToolCallProgress(tool_call_id=call_id, **fields))
        else:
            self._started.add(call_id)
            self._open[call_id] = []
            fields = {"title": "Command", "status": "pending"} | fields
            self._send(schema.ToolCallStart(tool_call_id=call_id, **fields))

    def _end(self, call_id: str, ok: bool, output: str = "") -> None:
        content = self._with_output(call_id, output)
        self._change(call_id, {"status": "completed" if ok else "failed", "content": content})
        for held in (self._open, self._output, self._trials):
            held.pop(call_id, None)

    def _with_output(self, call_id: str, output: str) -> list[cards.Content]:
        shown = self._open.get(call_id, [])
        return [*shown, cards.text(markdown.fenced(output))] if output else shown

    def _add_output(self, call_id: str, text: str) -> None:
        """Each update replaces the last, so only the end is sent, a few times a second."""
        self._output[call_id] = (self._output.get(call_id, "") + text)[-_OUTPUT_CHARACTERS:]
        if call_id not in self._output_due:
            self._output_due.add(call_id)
            asyncio.get_running_loop().call_later(_OUTPUT_SECONDS, self._send_output, call_id)

    def _send_output(self, call_id: str) -> None:
        self._output_due.remove(call_id)
        if call_id in self._output and (call_id in self._open or call_id not in self._started):
            output = colours.uncoloured(self._output[call_id]).replace("\r\n", "\n")
            content = self._with_output(call_id, output)
            self._change(call_id, {"status": "in_progress", "content": content})

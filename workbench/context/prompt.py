"""From the history to a request in one dialect. Only its end ever changes between steps."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import PurePath

from msgspec.structs import replace

from workbench import system
from workbench.context import examples, notes
from workbench.context.history import Entry
from workbench.context.shown_files import attachment_keys, images_key
from workbench.dialects import asking
from workbench.dialects.markers import disarmed
from workbench.dialects.spec import Call, Toolset, ToolSpec
from workbench.events import Attachment, Nudge, Reply, Shown, ToolResult, UserMessage
from workbench.models import templates
from workbench.models.active import ActiveModel
from workbench.models.chat import Message, NativeCall, Request

BULK = 300  # characters from which an output or argument is worth dropping
_ROLE = (
    "You are a pair programmer in the user's project, on {system} with {shell}.\n"
    "Make changes with tool calls: a code block in your reply changes nothing. Each reply costs "
    "the user a wait, so make all the calls you can at once, and do not read what is shown. "
    "Change only what the task needs, in the project's style, with no placeholders. Fix a "
    "failure's cause: never bend a test to pass. Check your work, and claim only what you saw.\n"
    "To answer, or when done, reply briefly in plain text, in the user's language."
)
_BRIEF_ROLE = (
    "You are a pair programmer on {system} with {shell}. Write complete code. "
    "Answer a question in plain text, in the user's language."
)


class PromptBuilder:
    def __init__(
        self, model: ActiveModel, tools: Toolset, extras: Iterable[str], with_examples: bool
    ) -> None:
        self._model, self._tools, self._extras = model, tools, extras
        # The examples teach writing, so a request that offers no writes goes without them.
        self._has_examples = (
            with_examples and model.guided and "write_to_file" not in tools.withheld
        )
        self._dialect = model.dialect
        self._shows_both = templates.shows_prose_with_calls(model.info)
        self._keeps_turns = not model.thinks and templates.keeps_turns(model.info)
        # By the entry's identity, which holding the entry keeps from being used again.
        self._replies: dict[tuple[int, bool], tuple[Reply, Message]] = {}
        self._attachments: dict[int, tuple[Attachment, str]] = {}
        self._results: dict[tuple[int, bool, bool], tuple[ToolResult, str]] = {}

    def system_text(self) -> str:
        brief = self._model.guided
        role = (_BRIEF_ROLE if brief else _ROLE).format(
            system=system.NAME, shell=PurePath(system.shell()).stem
        )
        how = asking.instructions(self._dialect, self.offered(), brief)
        return "\n\n".join(filter(None, [role, how, *map(disarmed, self._extras)]))

    def offered(self) -> list[ToolSpec]:
        specs = [s for s in self._tools.specs if s.listed and s.name not in self._tools.withheld]
        if not self._model.guided:
            return specs
        return [
            replace(spec, parameters=tuple(p for p in spec.parameters if not p.advanced))
            for spec in specs
            if not spec.advanced
        ]

    def opening(self) -> list[Message]:
        """The start that every request shares."""
        return self._opening[:]

    @cached_property
    def _opening(self) -> list[Message]:
        turns = examples.turns(self._dialect) if self._has_examples else []
        return [Message("system", self.system_text()), *self.messages(turns, ())]

    def request(self, entries: list[Entry], dropped: Collection[str]) -> Request:
        native = self._dialect == "native"
        schemas = [asking.schema(spec) for spec in self.offered()] if native else []
        if self._has_examples and entries:
            entries = examples.before(entries[0], self._dialect) + entries
        return self._model.request(self.opening() + self.messages(entries, dropped), schemas)

    def messages(self, entries: list[Entry], dropped: Collection[str]) -> list[Message]:
        messages: list[Message] = []
        made: dict[str, NativeCall] = {}
        waiting: list[str] = []  # Our words wait here, so that none parts a call from its result.

        def flush(ends_task: bool = False) -> None:
            if self._dialect == "native":
                notes.add(messages, waiting, ends_task or self._keeps_turns)
            else:
                messages.extend(Message("user", text) for text in waiting)
            waiting.clear()

        for entry in entries:
            match entry:
                case UserMessage():
                    flush(ends_task=True)
                    messages.append(self._user(entry, dropped))
                case Shown() if entry.id not in dropped:
                    waiting.append(self._shown(entry.attachment))
                case Nudge():
                    waiting.append(disarmed(entry.text))
                case Reply() if not entry.from_code_blocks:  # The blocks stand in the prompt.
                    reply = self._reply(entry, entry.id in dropped)
                    made = {call.id: call for call in reply.calls}
                    prose = reply.content if self._sets_prose_apart(entry, reply) else ""
                    if prose:
                        reply = replace(reply, content="")
                    if reply.content or reply.calls:
                        flush()
                        messages.append(reply)
                    waiting += [notes.quoted(prose)] if prose else []
                case ToolResult():
                    output = self._result(entry, entry.call_id in dropped, entry.call_id in made)
                    if entry.call_id in made:
                        messages.append(Message("tool", output, answers=made[entry.call_id]))
                    else:
                        waiting.append(output)
        flush()
        return messages

    def _sets_prose_apart(self, reply: Reply, message: Message) -> bool:
        """Prose would hide the calls from some templates, or pass for an answer if none is left."""
        if self._dialect != "native" or not message.content or not reply.calls:
            return False
        return not (message.calls and self._shows_both)

    def _user(self, message: UserMessage, dropped: Collection[str]) -> Message:
        shown, gone = [], []
        for key, attachment in attachment_keys(message):
            if message.id in dropped or key in dropped:
                gone.append(attachment.label)
            else:
                shown.append(attached(attachment))
        if gone:
            shown.append(f"({', '.join(gone)}: no longer shown, to save room.)")
        text = "\n\n".join(filter(None, [*shown, message.text, message.hint]))
        is_dropped = message.id in dropped or images_key(message) in dropped
        sees = "vision" in self._model.info.abilities and not is_dropped
        return Message("user", disarmed(text), images=message.images if sees else ())

    def _shown(self, given: Attachment) -> str:
        if id(given) not in self._attachments:
            now = "As it is now, " if given.seen else ""
            self._attachments[id(given)] = given, disarmed(now + attached(given))
        return self._attachments[id(given)][1]

    def _result(self, result: ToolResult, dropped: bool, native: bool) -> str:
        key = id(result), dropped, native
        if key not in self._results:
            text = disarmed(_stub(result) if dropped else result.output)
            if not native:
                subject = f" for '{result.subject}'" if result.subject else ""
                text = f"[{result.tool or 'call'}{disarmed(subject)}] Result:\n{text}"
            self._results[key] = result, text
        return self._results[key][1]

    def _reply(self, reply: Reply, dropped: bool) -> Message:
        key = id(reply), dropped
        if key not in self._replies:
            self._replies[key] = reply, self._assistant(reply, dropped)
        return self._replies[key][1]

    def _assistant(self, reply: Reply, dropped: bool) -> Message:
        # A broken or shortened call is left out whole, since a model copies what it seems to have
        # written. Its result still tells what happened.
        parts = [
            p
            for p in reply.parts
            if isinstance(p, str) or not (p.fault or (dropped and is_bulky(p)))
        ]
        thinks = "thinking" in self._model.info.abilities and not dropped
        thinking = reply.thinking if thinks else ""
        if self._dialect != "native":
            text = ""
            for part in parts:
                if isinstance(part, Call):
                    text += "\n" if text.endswith(">") else ""
                    text += asking.written(self._dialect, part)
                else:
                    text += part
            return Message("assistant", disarmed(text.strip()), thinking)
        calls = tuple(
            NativeCall(p.tool, asking.json_arguments(spec, p), p.id)
            for p in parts
            if isinstance(p, Call) and (spec := self._tools.find(p.tool))
        )
        return Message("assistant", disarmed(reply.prose), thinking, calls=calls)


def attached(attachment: Attachment) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", attachment.text))])
    text = attachment.text.removesuffix("\n")
    return f"{attachment.label}:\n{fence}\n{text}\n{fence}"


def is_bulky(call: Call) -> bool:
    """An answer or a question is talk, however long."""
    bodies = (text for name, text in call.arguments.items() if name not in ("result", "question"))
    return any(len(text) > BULK for text in bodies)


def _stub(result: ToolResult) -> str:
    """A command's first line tells how it ended, and its last is often its summary."""
    first, *rest = result.output.rstrip().split("\n")
    last = rest[-1] if rest and result.tool == "execute_command" else ""
    parts = ["" if result.tool == "read_file" else first[:100], "(Output dropped to save room.)"]
    return "\n".join(filter(None, [*parts, last[:100], result.correction]))

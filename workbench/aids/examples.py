"""Worked examples, shown as real turns. Their names are odd, so that no task can share them."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.context.history import Entry
from workbench.context.prompt import Style
from workbench.dialects.spec import Call
from workbench.events import Attachment, ModelChosen, Reply, TaskEnded, ToolResult, UserMessage
from workbench.models import profiles
from workbench.problem import Problem

# Saying it first is what keeps a small model from copying the file unchanged.
EDIT = "Say what must change, then write the corrected {}."
CREATE = "Write {}."
DONE = "Done."

_CODE = 'def zorp(n):\n    return n - n\n\n\ndef blip():\n    return "moon"\n'
_LAST = "def wib(words):\n    return words[len(words)]\n"
_NOTES = "# Vell\n\n## Kwim\n\n- fum\n"
_PROGRAM = {
    "quib.py": "def quib(x):\n    return x + 1\n",
    "vosk.py": "import sys\nfrom quib import quib\n\nprint(quib(int(sys.argv[1])))\n",
}
_METHOD = (
    "    def trell(self, n):\n        if n < 0:\n            return []\n"
    "        kept = self.vots[: n - 1]\n        return sorted(kept)\n"
)
_BYSTANDER = "    def glim(self):\n        return len(self.vots)\n"
_ADDED = "function drim(n) {\n  return n / 2;\n}\n"
_USED = {"gax.py": "def hib():\n    pass\n", "tuv.py": "from gax import hib\n\nhib()\n"}

_Exchange = tuple[UserMessage, Reply]


class Examples(Aid):
    def __init__(self, job: Job) -> None:
        self._job, self._has_learnt = job, False

    def style(self, style: Style) -> Style:
        model = self._job.context.model
        if not model.guided:
            return style
        native = model.dialect == "native"
        return replace(
            style,
            brief=True,
            hides_futile=True,
            last_word=DONE,
            examples=tuple(_turns(native)),
            reminder=() if native else _from_a_log(),
            edit_examples=() if native else _ending_in_done(_addition(), _edit()),
        )

    async def adopt(self) -> None:
        """The model wrote code in place of a call, so it gets the examples from now on."""
        context, timeline = self._job.context, self._job.timeline
        model, name = context.model, context.model.info.name
        self._has_learnt = True
        if model.guided or model.profile.guided is False or not model.profile.uses("examples"):
            return
        if model.profile.explored >= profiles.TASKS_TO_TRUST:  # One slip only costs its record.
            model.profile.explored = 0
            await self._remember(explored=0)
            if not model.guided:
                return
        model.profile.guided = True
        if model.automatic:
            model.dialect = profiles.dialect_for(model.info, model.profile)
        context.style = self.style(context.style)
        timeline.emit(ModelChosen(name, model.dialect, model.window))
        timeline.notify(
            f"{name} wrote a code block in place of a call, so from now on it is shown worked "
            f"examples. To end that: workbench models set {name} guided=false"
        )
        await self._remember(guided=True)

    async def follow_up(self, ending: TaskEnded | None) -> str:
        """No example shows a read, so a model that looks before it edits can do without them.

        That counts from the next conversation, since the examples stand at the prompt's start.
        """
        job, model = self._job, self._job.context.model
        if self._has_learnt or model.profile.guided is not None:
            return ""
        events = job.timeline.history.task_events
        calls = [call for event in events if isinstance(event, Reply) for call in event.calls]
        kinds = [job.kind_of(call) for call in calls if not call.fault]
        went_well = all(e.ok and not e.unchanged for e in events if isinstance(e, ToolResult))
        if len(calls) - len(kinds) > 1 and model.profile.explored:
            self._has_learnt = True
            await self._remember(explored=0)
        elif ending and went_well and kinds[:1] == ["read"] and "write" in kinds:
            self._has_learnt = True
            with suppress(Problem, OSError):
                stored = await asyncio.to_thread(profiles.profile_of, model.info.name)
                if stored.explored < profiles.TASKS_TO_TRUST:
                    await self._remember(explored=stored.explored + 1)
        return ""

    async def _remember(self, **learnt: int) -> None:
        with suppress(Problem, OSError):  # It is learnt again if it cannot be stored.
            await asyncio.to_thread(profiles.remember, self._job.context.model.info.name, **learnt)


def _from_a_log() -> tuple[Entry, ...]:
    """Deep in a conversation the examples are far away, and a bare log gets only advice."""
    log = _exchange(
        "IndexError: list index out of range\n  at wib.py:2",
        {"wib.py": _LAST},
        "Line 2 has len(words), which is past the end, so I change it to -1.\n",
        _writes({"wib.py": _LAST.replace("len(words)", "-1")}),
    )
    return _ending_in_done(log)


def _edit() -> _Exchange:
    """No example has a SEARCH block, since a model that sees both forms of edit mixes them."""
    mended = _METHOD.replace("[: n - 1]", "[:n]")
    return _exchange(
        "Yub.trell leaves out the last one.",
        {
            "yub.py [Lines 12-13 of 90, in Yub.]": _BYSTANDER,
            "yub.py [Lines 40-44 of 90, in Yub.]": _METHOD,
        },
        "In trell, the slice stops one short, so I change n - 1 to n. I send only trell.\n",
        [Call("example07", "replace_definition", {"path": "yub.py", "content": mended})],
    )


def _addition() -> _Exchange:
    return _exchange(
        "Add drim(n), which halves n, beside snee.",
        {"olk.js [Lines 71-73 of 120.]": "function snee(n) {\n  return n * 3;\n}\n"},
        "drim is missing, so I send only the new function.\n",
        [Call("example09", "replace_definition", {"path": "olk.js", "content": _ADDED})],
    )


def _ending_in_done(*exchanges: _Exchange) -> tuple[Entry, ...]:
    """Finishing in the same reply saves a request, in which the server may read it all again."""
    return tuple(
        entry for ask, reply in exchanges for entry in (ask, Reply("", (*reply.parts, f"\n{DONE}")))
    )


def _turns(native: bool) -> list[Entry]:
    """A small model does what its examples do and little else."""
    fix = _exchange(
        "zorp in zorp_demo.py gives 0, but it should double n.",
        {"zorp_demo.py": _CODE},
        "It subtracts where it must add, so I change - to +.\n",
        _writes({"zorp_demo.py": _CODE.replace("n - n", "n + n")}),
    )
    create = _exchange(
        "I need quib.py with quib(x), which adds 1, and a script vosk.py that runs it on a number.",
        {},
        "quib.py must define quib. vosk.py must read its argument and print the result.\n",
        _writes(_PROGRAM),
    )
    insert = _exchange(
        'Add a section Plen, with "wug", at the top of vell.md.',
        {"vell.md": _NOTES},
        "I add Plen and keep all the old lines.\n",
        _writes({"vell.md": _NOTES.replace("## Kwim", "## Plen\n\n- wug\n\n## Kwim")}),
    )
    rename = _exchange(
        "Rename hib to jom in gax.py and tuv.py.",
        _USED,
        "I change each hib to jom.\n",
        _writes({path: text.replace("hib", "jom") for path, text in _USED.items()}),
    )
    tidy = _exchange(
        "Delete nerp.py, and rename lod.py to mip.py.",
        {"nerp.py": "x = 0\n"},
        "",
        [
            Call("example05", "delete_file", {"path": "nerp.py"}),
            Call("example06", "move_file", {"path": "lod.py", "to": "mip.py"}),
        ],
    )
    if native:
        return [entry for shown in (create, fix, _edit()) for entry in _with_results(*shown)]
    return [*_a_command(), *_ending_in_done(tidy, rename, create, insert, fix)]


def _a_command() -> list[Entry]:
    """The other examples only write files, so this one shows a command and its result."""
    call = Call("example10", "execute_command", {"command": "make frob"})
    return [
        UserMessage("", "", "Run make frob."),
        Reply("", (call,)),
        ToolResult(call.id, call.tool, True, "7 frobs", "done", call.subject),
        Reply("", ("It made 7 frobs.",)),
    ]


def _writes(files: dict[str, str]) -> list[Call]:
    return [
        Call(f"example0{at}", "write_to_file", {"path": path, "content": content})
        for at, (path, content) in enumerate(files.items())
    ]


def _exchange(task: str, shown: dict[str, str], prose: str, calls: list[Call]) -> _Exchange:
    attachments = tuple(Attachment(path, text) for path, text in shown.items())
    return UserMessage("", "", task, attachments), Reply("", (prose, *calls))


def _with_results(ask: UserMessage, reply: Reply) -> list[Entry]:
    results = [
        ToolResult(c.id, c.tool, True, f"Saved {c.subject}.", "done", c.subject)
        for c in reply.calls
    ]
    return [ask, reply, *results, Reply("", (DONE,))]

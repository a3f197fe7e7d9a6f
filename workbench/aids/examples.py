"""Worked examples, shown as real turns. Their names are odd, so that no task can share them."""

from dataclasses import replace

from workbench.agent.aid import Aid
from workbench.context.history import Entry
from workbench.context.prompt import Style
from workbench.dialects.spec import Call
from workbench.events import Attachment, Reply, ToolResult, UserMessage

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
_USED = {"gax.py": "def hib():\n    pass\n", "tuv.py": "from gax import hib\n\nhib()\n"}


class Examples(Aid):
    def __init__(self, coached: bool, native: bool) -> None:
        self._coached, self._native = coached, native

    def style(self, style: Style) -> Style:
        reminder = _from_a_log() if self._coached and not self._native else ()
        return replace(
            style, examples=tuple(_turns(self._coached, self._native)), reminder=reminder
        )


def _from_a_log() -> tuple[Entry, ...]:
    """Deep in a conversation the examples are far away, and a bare log gets only advice."""
    ask, reply = _exchange(
        "IndexError: list index out of range\n  at wib.py:2",
        {"wib.py": _LAST},
        "Line 2 has len(words), which is past the end, so I change it to -1.\n",
        _writes({"wib.py": _LAST.replace("len(words)", "-1")}),
    )
    return ask, _done(reply)


def _done(reply: Reply) -> Reply:
    """Finishing in the same reply saves a request, in which the server may read it all again."""
    return Reply("", (*reply.parts, f"\n{DONE}"))


def _turns(coached: bool, native: bool) -> list[Entry]:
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
    if coached and not native:
        shown = (tidy, rename, create, insert, fix)
        return [e for ask, reply in shown for e in (ask, _done(reply))]
    exchanges = [create, fix] if coached else [fix]
    return [entry for exchange in exchanges for entry in _with_results(*exchange)]


def _writes(files: dict[str, str]) -> list[Call]:
    return [
        Call(f"example0{at}", "write_to_file", {"path": path, "content": content})
        for at, (path, content) in enumerate(files.items())
    ]


def _exchange(
    task: str, shown: dict[str, str], prose: str, calls: list[Call]
) -> tuple[UserMessage, Reply]:
    attachments = tuple(Attachment(path, text) for path, text in shown.items())
    return UserMessage("", "", task, attachments), Reply("", (prose, *calls))


def _with_results(ask: UserMessage, reply: Reply) -> list[Entry]:
    results = [
        ToolResult(c.id, c.tool, True, f"Saved {c.subject}.", "done", c.subject)
        for c in reply.calls
    ]
    return [ask, reply, *results, Reply("", (DONE,))]

"""Worked examples, shown as real turns. Their names are odd, so that no task can share them."""

from workbench.config import Dialect
from workbench.context.history import Entry
from workbench.dialects.spec import Call
from workbench.events import Attachment, Reply, ToolResult, UserMessage

# After a reply's writes, this word does for attempt_completion, which saves a request.
DONE = "Done."

_CODE = 'def zorp(n):\n    return n - n\n\n\ndef blip():\n    return "moon"\n'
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
_USED = {"gax.py": "def hib():\n    pass\n", "tuv.py": "from gax import hib\n\nhib()\n"}

_Exchange = tuple[UserMessage, Reply]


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


def _ending_in_done(*exchanges: _Exchange) -> tuple[Entry, ...]:
    return tuple(
        entry for ask, reply in exchanges for entry in (ask, Reply("", (*reply.parts, f"\n{DONE}")))
    )


def turns(dialect: Dialect) -> list[Entry]:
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
    if dialect == "native":
        return [entry for shown in (create, fix, _edit()) for entry in _with_results(*shown)]
    return [*_a_command(), *_ending_in_done(tidy, rename, create, insert, fix)]


def before(first: Entry, dialect: Dialect) -> list[Entry]:
    """One more for a conversation that opens on a long file. Short ones are best written whole."""
    shows_a_part = isinstance(first, UserMessage) and any(a.part for a in first.attachments)
    return [*_ending_in_done(_edit())] if shows_a_part and dialect != "native" else []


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

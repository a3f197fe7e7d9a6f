"""What a tool looks like to a model, and a call to one."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct

Kind = Literal["line", "text", "file", "integer", "boolean", "object"]

# Names that other agents use, and so models do too. Each stands for a parameter only in a
# tool that has it.
_SYNONYMS = {
    "path": "filepath filename file dir directory folder dirpath targetfile relativepath "
    "absolutepath source src from oldpath sourcepath",
    "content": "contents code text filetext filecontent filecontents body newcontent",
    "diff": "patch edits changes",
    "command": "cmd",
    "regex": "pattern query",
    "file_pattern": "glob include",
    "pattern": "glob globpattern filepattern query name",
    "to": "destination dest dst newpath target destinationpath newname",
    "result": "summary message answer",
    "server_name": "server",
    "tool_name": "tool",
}


def _bare(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


class Parameter(Struct, frozen=True):
    name: str
    kind: Kind = "line"
    required: bool = True
    listed: bool = True  # an unlisted one is understood, and never asked for
    advanced: bool = False  # a brief prompt leaves it out


class ToolSpec(Struct, frozen=True):
    name: str
    about: str
    parameters: tuple[Parameter, ...]
    synonyms: str = ""
    advanced: bool = False  # a brief prompt leaves it out

    def parameter(self, written: str) -> Parameter | None:
        bare = _bare(written)
        for parameter in self.parameters:
            if bare == _bare(parameter.name):
                return parameter
        return next((p for p in self.parameters if bare in _SYNONYMS.get(p.name, "").split()), None)


class Toolset:
    """Finds a tool by any name that can mean only that tool."""

    def __init__(self, specs: Iterable[ToolSpec], withheld: Collection[str] = ()) -> None:
        """`withheld` tools are understood, and not offered."""
        self.specs, self.withheld = list(specs), withheld
        self._names = {
            _bare(name): spec for spec in self.specs for name in (spec.name, *spec.synonyms.split())
        }
        self._parameters = {_bare(p.name) for spec in self.specs for p in spec.parameters}

    def find(self, written: str) -> ToolSpec | None:
        return self._names.get(_bare(written.strip().rpartition(".")[2]))

    def has_parameter(self, written: str) -> bool:
        return _bare(written) in self._parameters


class Call(Struct, frozen=True):
    id: str
    tool: str
    arguments: dict[str, str] = {}
    fault: str = ""  # why it cannot run
    warning: str = ""

    @property
    def subject(self) -> str:
        """The argument that tells this call from others."""
        if sought := self.arguments.get("regex") or self.arguments.get("pattern"):
            folder = self.arguments.get("path", "")
            return sought if folder in ("", ".") else f"{sought} in {folder}"
        keys = ("path", "command", "tool_name", "uri", "question")
        return next((self.arguments[key] for key in keys if key in self.arguments), "")

"""What a tool looks like to a model, and a call to one."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from workbench.visible import encodable

# A "value" is short, and of any type.
Kind = Literal["line", "text", "file", "integer", "boolean", "object", "value"]

# Names that other agents use, and so models do too. Each stands for a parameter only in a
# tool that has it.
_SYNONYMS = {
    "path": "filepath filename file dir directory folder dirpath targetfile relativepath "
    "absolutepath source src oldpath sourcepath",
    "content": "contents code text filetext filecontent filecontents body newcontent",
    "diff": "patch edits changes replacements input patchtext",
    "old_string": "oldstr oldtext old search find searchtext oldcontent oldcode original "
    "before from",
    "new_string": "newstr newtext new replace replacement replacetext replacewith newcontent "
    "newcode inserttext after to updated",
    "replace_all": "all global allowmultiple alloccurrences replacealloccurrences",
    "start_line": "linestart",
    "end_line": "lineend",
    "workdir": "cwd workingdirectory workingdir directory dirpath",
    "command": "cmd",
    "background": "isbackground runinbackground",
    "timeout_seconds": "timeout",
    "context_lines": "context",
    "symbol": "name symbolname",
    "question": "prompt",
    "regex": "pattern query",
    "file_pattern": "glob include",
    "pattern": "glob globpattern filepattern query name",
    "to": "destination dest dst newpath target destinationpath newname",
    "result": "summary message answer",
    "server_name": "server",
    "tool_name": "tool",
}
# What a model is told of each parameter. A tool's name in front marks a meaning of its own.
_ABOUT = {
    "path": "relative",
    "start_line": "from 1",
    "end_line": "inclusive",
    "regex": "omit to list files",
    "file_pattern": "glob; !x excludes",
    "context_lines": "around a match",
    "files_only": "no lines",
    "symbol": "bare name",
    "content": "whole file",
    "replace_definition.content": "the definitions",
    "diff": "blocks",
    "replace_all": "every match",
    "to": "new name",
    "command": "runs at the root",
    "read_git.command": "as: log -5",
    "background": "for a server",
    "timeout_seconds": "up to 3600",
    "network": "needed in a draft",
    "todos": "whole list",
    "question": "self-contained",
    "options": "one per line",
    "url": "http(s)",
    "server_name": "as listed",
    "tool_name": "as listed",
    "arguments": "as the tool's schema says",
    "uri": "as listed",
}
# What a server's parser may leave on a name: harmony's channel, or Kimi's count.
_STUCK = re.compile(r"(?s)(<[|｜].*|\s.*|:\d+)$")
_SOUGHT = ("regex", "pattern", "file_pattern")


@lru_cache(1024)
def _bare(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def is_true(arguments: Mapping[str, str], name: str) -> bool:
    return arguments.get(name, "").strip().lower() in ("true", "yes", "1")


class Parameter(Struct, frozen=True):
    name: str
    kind: Kind = "line"
    required: bool = True
    listed: bool = True  # an unlisted one is understood, and never asked for
    instead_of: str = ""  # a required parameter that it makes needless
    advanced: bool = False  # a brief prompt leaves it out
    synonyms: str = ""  # besides those that its name has in every tool


class ToolSpec(Struct, frozen=True):
    name: str
    about: str
    parameters: tuple[Parameter, ...]
    synonyms: str = ""
    advanced: bool = False  # a brief prompt leaves it out
    listed: bool = True  # an unlisted one is understood, and never offered

    def parameter(self, written: str) -> Parameter | None:
        bare = _bare(written)
        for parameter in self.parameters:
            if bare == _bare(parameter.name) or bare in parameter.synonyms.split():
                return parameter
        return next((p for p in self.parameters if bare in _SYNONYMS.get(p.name, "").split()), None)

    def about_parameter(self, name: str) -> str:
        return _ABOUT.get(f"{self.name}.{name}") or _ABOUT.get(name, name.replace("_", " "))

    def missing(self, given: Collection[str]) -> list[Parameter]:
        covered = {p.instead_of for p in self.parameters if p.name in given}.union(given)
        return [p for p in self.parameters if p.required and p.name not in covered]

    def bind(self, given: Mapping[str, object]) -> tuple[dict[str, str], list[str]]:
        """JSON values as the text of our parameters, and the keys that stand for none."""
        arguments, unknown = {}, []
        for key, value in given.items():
            parameter = self.parameter(key)
            if value is None:
                continue
            if not parameter or (parameter.name in given and key != parameter.name):
                unknown.append(key)
                continue
            if isinstance(value, str):
                text = value.strip() if parameter.kind == "line" else value
            elif parameter.kind == "file":
                text = json.dumps(value, ensure_ascii=False, indent=2, default=str) + "\n"
            elif parameter.kind == "line" and isinstance(value, list | dict):
                unknown.append(key)
                continue
            else:
                text = json.dumps(value, ensure_ascii=False, default=str)
            arguments[parameter.name] = encodable(text)
        return arguments, unknown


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
        if spec := self._names.get(_bare(written)):
            return spec
        name = _bare(_STUCK.sub("", written.strip()[:200]))
        last = re.split("[.:]", name)[-1].removesuffix("commentary")
        return self._names.get(name) or self._names.get(last)

    def has_parameter(self, written: str) -> bool:
        return _bare(written) in self._parameters


class Call(Struct, frozen=True):
    id: str
    tool: str
    arguments: dict[str, str] = {}
    fault: str = ""  # why it cannot run
    warning: str = ""
    ignored: tuple[str, ...] = ()  # the arguments that the tool does not have
    group: str = ""  # shared by the calls of one patch, which is all or nothing
    tagged: bool = False  # it came in tags, where blank lines before a closing one may be layout
    repair: str = ""  # how we came by it, for the review, if the model did not write it as a call

    @property
    def subject(self) -> str:
        """The argument that tells this call from others."""
        if sought := next(filter(None, map(self.arguments.get, _SOUGHT)), ""):
            folder = self.arguments.get("path", "")
            return sought if folder in ("", ".") else f"{sought} in {folder}"
        keys = ("path", "command", "symbol", "tool_name", "uri", "url", "question")
        return next((self.arguments[key] for key in keys if key in self.arguments), "")

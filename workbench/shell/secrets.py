"""The values that we know to be secret, and keeping them out of all that is shown or stored."""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from workbench.workspace import ignores
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.secret_files import SecretFiles
from workbench.workspace.tree import Walk

MASK = "[hidden secret]"
_MAX_FILE_BYTES = 200_000
_MAX_FOLDERS = 3_000  # The shallow ones come first, and every command waits for this search.
_SEARCH_SECONDS = 2.0  # for a value in the ordinary files; past that it stays a secret
_PIECE = 8  # letters of a long key that are hidden even alone, since tools print keys in part
_NAME = re.compile(
    r"(?i:secret|passw(or)?d|passphrase|credential|api_?key|access_?key|private_?key|token(?![a-z]))"
    r"|(?<![A-Za-z])(?i:key|pass|pat|auth|authorization|cookie|dsn|webhook)(?![A-Za-z])|_PWD$"
    r"|[a-z]Key$"
)
_PAIR = re.compile(r"""([\w.-]{1,80})["']?[ \t]*[=:][ \t]*("[^"\n]*"|'[^'\n]*'|[^\s{\[][^\n]*)""")
_LIST = re.compile(r"""[=:][ \t]*\[([^\[\]{}]*)\]|^[ \t]*- +([^\n]*)""", re.MULTILINE)
_NAME_THEN_VALUE = re.compile(r"\bname: *(\S+)\s+value:")  # as in a container's settings
_PGPASS = re.compile(r"(?m)^(?:(?:\\.|[^:\\\n])*:){4}([^\r\n]+)")
_PLAIN_URL = re.compile(r"https?://(?!.*(@|(?=[\w-]*\d)[\w-]{16}))[^?#]*")
_IN_A_URL = re.compile(r"://(?:[^\s/:@]*:([^\s/]+)|([^\s/:@]{16,}))@")
_ALONE = re.compile(r"(?m)^[A-Za-z0-9+/_-]{32,}={0,2}\r?$|(?<=\bpassword )\S+")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z0-9]{16})[\w+/=.-]+")
_NO_SECRET = re.compile(r"[\d.]*|(?i:true|false|yes|no|on|off|none|null)|\$\{?\w+\}?")
_ORDINARY = re.compile(r"[a-z_.-]{,15}")
_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist")


class Secrets:
    """Those of the environment, of the project's secret files and remotes, and of the settings."""

    def __init__(self, root: Path) -> None:
        self._root, self._files = root, SecretFiles(root)
        self._given = dict(os.environ)
        self._public: set[str] = set()
        self._judged: set[str] = set()
        self._unmistakable: dict[str, str] = {}
        self.known: dict[str, str] = {}  # each text to hide, with what to show instead
        self._learn(dict(_among(self._given.items())))

    def add(self, named: Mapping[str, str]) -> None:
        self._given |= named
        self._learn(dict(_among(named.items())))

    def refresh(self) -> None:
        """It reads files, so use a thread. A secret that has gone from them stays known."""
        found = dict(_among((self._given | os.environ).items()))
        # No file holds a token of the user's by chance, and the search would delay each start.
        self._judged |= {piece for old in found if _RANDOM.fullmatch(old) for piece in _pieces(old)}
        top = ignores.top_of(self._root)
        paths = {self._root / name for name in self._files.now(_MAX_FOLDERS)}
        for up in {Path.home(), *(up for up in self._root.parents if up.is_relative_to(top))}:
            with suppress(OSError):
                paths |= {up / name for name in os.listdir(up) if is_secret(name)}
        for path in {*paths, top / ".git"}:
            if path.name == ".git":
                found |= _among(_pairs(_read(_settings_of(path))))
                continue
            public = "".join(_read(path.with_name(name)) for name in _EXAMPLES)
            for file in path.glob("*") if path.is_dir() else [path]:
                pairs = _in_a_secret_file(file.name, _read(file))
                found |= {old: new for old, new in pairs if old not in public}
        found |= {piece: MASK for old in found if found[old] == MASK for piece in _pieces(old)}
        # Each is judged once, or a command could unmask a key by copying it to a file.
        new = found.keys() - self._judged
        self._public |= _in_ordinary_files(self._root, new)
        self._judged |= new
        self._learn(found)

    def _learn(self, found: dict[str, str]) -> None:
        every = self.known | found
        self.known = {old: new for old, new in every.items() if old not in self._public}
        self._unmistakable = {
            old: new
            for old, new in self.known.items()
            if (new == MASK and not _ORDINARY.fullmatch(old)) or new.endswith("@")
        }

    def masked(self, text: str) -> str:
        """For text that may come from source files, where an ordinary value must stay."""
        present = {old: new for old, new in self._unmistakable.items() if old in text}
        return Masker(present).feed(text, final=True) if present else text


def _pieces(key: str) -> list[str]:
    """The key, and overlapping pieces of a long one. Its start may be a maker's public prefix."""
    if len(key) < 3 * _PIECE or not _RANDOM.fullmatch(key):
        return [key]
    starts = [*range(_PIECE // 2, len(key) - _PIECE, _PIECE // 2), len(key) - _PIECE]
    pieces = (key[at : at + _PIECE] for at in starts)
    return [key, *(piece for piece in pieces if piece.isalnum() and not piece.isdigit())]


def _in_ordinary_files(root: Path, values: Collection[str]) -> set[str]:
    left, deadline = set(values), time.monotonic() + _SEARCH_SECONDS
    for name, entry in Walk(Workspace(root)) if left else ():
        if entry.is_file(follow_symlinks=False) and not is_secret(name):
            text = f"{name}\n{_read(Path(entry))}"
            left -= {value for value in left if value in text}
        if not left or time.monotonic() > deadline:
            break
    return set(values) - left


def _settings_of(repository: Path) -> Path:
    """A linked worktree has a file that points at its folder, which points at the shared one."""
    if pointer := _read(repository).removeprefix("gitdir:").strip():
        repository = repository.parent / pointer
    return repository / _read(repository / "commondir").strip() / "config"


def holds_one(file: Path) -> bool:
    return any(_among(_pairs(_read(file))))


class Masker:
    """Replaces texts in a stream, however the stream is split."""

    def __init__(self, replacements: Mapping[str, str]) -> None:
        self._replacements, self._held = replacements, ""

    def feed(self, text: str, final: bool = False) -> str:
        """The text so far, but for an end that may be the start of a secret."""
        text, end = self._held + text, len(self._held) + len(text)
        spans = sorted(
            (at, -len(old), old) for old in self._replacements for at in _places(old, text)
        )
        if not final:
            end = min((_unfinished(old, text) for old in self._replacements), default=end)
            for at, _, old in reversed(spans):
                end = at if at < end < at + len(old) else end
        pieces, done = [], 0
        for at, _, old in spans:
            if done <= at < end:
                pieces += [text[done:at], self._replacements[old]]
            if at < end:
                done = max(done, at + len(old))
        self._held = text[end:]
        return "".join(pieces) + text[done:end]


def _places(old: str, text: str) -> Iterator[int]:
    at = -len(old)
    while (at := text.find(old, at + len(old))) >= 0:
        yield at


def _unfinished(old: str, text: str) -> int:
    """Where the text ends in a part of `old`, or else its length."""
    at = max(len(text) - len(old), -1)
    while (at := text.find(old[0], at + 1)) >= 0:
        if old.startswith(text[at:]):
            return at
    return len(text)


def _among(pairs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    for name, value in pairs:
        for found in _IN_A_URL.finditer(value):
            password = found[1] or found[2]
            yield found[0], found[0].removesuffix(f"{password}@") + f"{MASK}@"
            yield from ((one, MASK) for one in (password, unquote(password)) if _is_distinct(one))
        is_path = value.startswith(("/", "~/", "./")) and os.path.exists(os.path.expanduser(value))
        is_a_place = is_path or _PLAIN_URL.fullmatch(value)
        if value.lower().startswith("authorization:") or (_NAME.search(name) and not is_a_place):
            yield from _hiding(name, value)


def _hiding(name: str, value: str) -> Iterator[tuple[str, str]]:
    """A short or ordinary value is hidden only after its name, lest it spoil other output."""
    if _is_distinct(value):
        lines = re.split(r"\r?\n|\\n", value)
        parts = [value, *lines, *re.findall(r"(?i)(?:bearer|basic|token) (\S+)", value)]
        yield from ((part, MASK) for part in parts if _is_distinct(part) and "-----" not in part)
    elif not _NO_SECRET.fullmatch(value) or (value.isdigit() and "PASS" in name.upper()):
        yield from _after_its_name(name, value)


def _after_its_name(name: str, value: str) -> Iterator[tuple[str, str]]:
    for joint in ("=", '="', "='", ": ", '": "', "': '", " = ", ' = "'):
        yield name + joint + value, name + joint + MASK


def _is_distinct(value: str) -> bool:
    """Whether it is unlikely to turn up by chance, as `postgres` or `8080` would."""
    is_word = value.isalpha() and value.islower()
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= (10 if is_word else 6 if is_mixed else 8) and not _NO_SECRET.fullmatch(
        value
    )


def _in_a_secret_file(file_name: str, text: str) -> Iterator[tuple[str, str]]:
    if "CERTIFICATE-----" in text and "PRIVATE KEY" not in text:
        return
    yield from ((one.strip(), MASK) for one in _ALONE.findall(text) if _is_distinct(one))
    if "pgpass" in file_name:
        for password in _PGPASS.findall(text):
            yield from _hiding("PGPASSWORD", re.sub(r"\\(.)", r"\1", password))
            yield f":{password}", f":{MASK}"
    for items, item in _LIST.findall(text):
        values = (value.strip().strip("\"'") for value in (*items.split(","), item))
        yield from ((v, MASK) for v in values if _is_distinct(v) and not re.search(r":(\s|$)", v))
    yield from _among(pairs := _pairs(_NAME_THEN_VALUE.sub(r"\1:", text)))
    yield from _among([("", text)])
    for name, value in pairs:
        if _RANDOM.fullmatch(value):
            yield value, MASK
        elif _is_distinct(value) and not _IN_A_URL.search(value):
            yield f"{name}={value}", f"{name}={MASK}"


def _pairs(text: str) -> list[tuple[str, str]]:
    """The names and values of a dotenv, INI, TOML, YAML or JSON file."""
    return [
        (name, value[1:-1] if value[0] in "\"'" else value.partition(" #")[0].strip())
        for name, value in _PAIR.findall(text)
    ]


def _read(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_text("utf-8-sig", errors="replace")
    return ""

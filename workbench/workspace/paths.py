"""The one gate between a path that a model wrote and the disk."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from workbench import storage, system
from workbench.problem import Problem

_SECRET_NAMES = (
    r"\.env([-_.](?!([^/]*[-_.])?(example|sample|template|dist)$)[^/]*)?|[^/]*\.env|\.envrc",
    r"\.(dev\.vars(\.(?!example$|sample$)[^/]*)?|flaskenv|secrets|vault[-_](pass(word)?|token))",
    r"[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|my\.cnf|s3cfg|boto|dockercfg)",
    r"\.(terraformrc|sentryclirc|docker/config\.json)|kubeconfig|local\.settings\.json",
    r"id_(rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub$)[^/]*",
    r"credentials(\.(json|ya?ml|toml|ini))?",
    r"\.?secrets?(\.(local|dev|prod|production|staging))?\.(json|ya?ml|toml|ini|properties)",
    r"(service[-_]?account|client_secret|[^/]*firebase-adminsdk)[^/]*\.json",
    r"[^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars(\.json)?)",
)
# What editors, tools and people add to the name of a file's copy.
_BACKUP = r"(~|#| copy( \d+)?|[-_.](bak|backup|old|orig|save|sw[op]|copy|tmp)|\.\d+){,3}"
_SECRET = re.compile(
    rf"(^|/)#?({'|'.join(_SECRET_NAMES)}){_BACKUP}$|(^|/)\.(ssh|aws|gnupg|kube)/", re.IGNORECASE
)
# Windows and macOS reach `.git` under these spellings too.
_GIT = re.compile(r"(\.git|git~\d)[. ]*(:.*)?", re.IGNORECASE)
_HAS_OTHER_SPELLINGS = re.compile(r"""[ '"]|[^\x00-\x7f]""")
_QUOTED = re.compile(r"""(["'`])([^"'`]+)\1""")
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def as_it_looks(name: str) -> str:
    """One spelling for all the names that nobody can tell apart."""
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", name)).translate(_QUOTES)


def is_secret(name: str) -> bool:
    return _SECRET.search(name) is not None


def ending_in(tail: str, names: Iterable[str]) -> list[str]:
    """The files that a name could stand for, if it leaves out the first folders."""
    return [name for name in names if name.endswith(f"/{tail}")]


class Buffers:
    """An editor's unsaved text, of which a terminal has none. These may block: use a thread."""

    def text(self, name: str, saved: str) -> str:
        return saved

    def is_unsaved(self, name: str) -> bool:
        return False

    def save(self, names: Iterable[str]) -> None:
        """Before a write, so that it builds on the user's edits and undo returns to them."""


class Workspace:
    def __init__(self, root: Path, encoding: str = "utf-8") -> None:
        self.root = root.resolve()
        self.encoding = encoding
        self.buffers = Buffers()
        ours = {storage.config_folder().resolve(), storage.data_folder().resolve()}
        # Our own folders hold the permissions, so they are out of bounds even inside a workspace.
        self.private = {folder for folder in ours if folder.is_relative_to(self.root)}

    def admit(self, path: str, *, follow: bool = True) -> str:
        """The real name of a path, relative to the root. `follow=False` names a link itself."""
        name = self.admit_as_written(path, follow=follow)
        if (quoted := _QUOTED.fullmatch(path)) and not os.path.lexists(self.locate(name)):
            name = self.admit_as_written(quoted[2], follow=follow)
        if not _HAS_OTHER_SPELLINGS.search(name) or os.path.lexists(self.locate(name)):
            return name
        found = ""
        for part in name.split("/"):
            found = posixpath.join(found, self._spelling_in(found, part))
        return self.admit_as_written(found, follow=follow)

    def twin_of(self, name: str) -> str:
        """An existing path that differs from this new one, or from its folder, only by spaces."""
        folder = ""
        for part in name.split("/"):
            if not os.path.lexists(self.locate(posixpath.join(folder, part))):
                bare, names = "".join(part.split()), (e.name for e in self.entries(folder))
                twins = (other for other in names if "".join(other.split()) == bare)
                return next((posixpath.join(folder, other) for other in twins), "")
            folder = posixpath.join(folder, part)
        return ""

    def _spelling_in(self, folder: str, part: str) -> str:
        """Nobody can see, or type, how a name's accents and spaces are stored."""
        try:
            names = [entry.name for entry in self.entries(folder)]
        except OSError:
            return part
        alike = (
            []
            if part in names
            else [name for name in names if as_it_looks(name) == as_it_looks(part)]
        )
        if len(alike) > 1:
            choices = " and ".join(map(ascii, sorted(alike)))
            raise Problem(f"{part} could be {choices}, which look alike. Use a command for it.")
        return alike[0] if alike else part

    def admit_as_written(self, path: str, *, follow: bool = True) -> str:
        if not path or re.search(r"[\x00-\x1f\x7f]", path):
            raise Problem(
                f"{path!r:.80} is not a file name. Give one path, relative to the project."
            )
        given = self.root / path.replace("\\", "/")
        if path.startswith("~/") or (re.match(r"[A-Za-z]:[\\/]", path) and not system.WINDOWS):
            real = None
        elif follow or given.name == "..":
            real = self._real(given)
        else:
            real = self._real(given.parent) / given.name
        if real is None or not real.is_relative_to(self.root):
            raise Problem(
                f"{path} is outside the project. Use a path inside it, without a leading /."
            )
        return self._in_bounds(real, path)

    def _in_bounds(self, real: Path, path: str) -> str:
        name = real.relative_to(self.root)
        if any(_GIT.fullmatch(part) for part in name.parts):
            raise Problem(f"{path} is inside .git, which no tool touches. Use a git command.")
        if any(real.is_relative_to(folder) for folder in self.private):
            raise Problem(f"{path} is Workbench's own data, which no tool touches.")
        return name.as_posix()

    def is_secret(self, name: str) -> bool:
        return is_secret(name)

    def locate(self, name: str) -> Path:
        """Where to read an admitted name. A scratch view keeps its changed files elsewhere."""
        return self.root / name

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        with os.scandir(self.locate(folder)) as scan:
            return list(scan)

    def _real(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def admit_found(self, name: str) -> str:
        """For a name from the disk, in which a backslash or a control is only a letter."""
        path = self.root / name
        if ".." in path.parts or not path.is_relative_to(self.root) or path == self.root:
            raise Problem(f"{name} is outside the project.")
        return self._in_bounds(path, name)

    def confirm(self, name: str) -> Path:
        """Admit a name again at the moment of use: a folder may have become a link since."""
        path = self.root / self.admit_found(name)
        if self._real(path.parent) != path.parent:
            raise Problem(f"{name} now leads through a link, so it was left alone.")
        return path

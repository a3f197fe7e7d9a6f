"""What sealed code can see: the system and its toolchains, and no other file of the user's."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path

from workbench import storage
from workbench.config import Settings
from workbench.sandbox import caches, toolchains
from workbench.sandbox.openings import Kind
from workbench.shell import processes, secrets
from workbench.workspace.paths import is_secret
from workbench.workspace.secret_files import SecretFiles

_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys", "/nix",
    "/gnu", "/snap", "/run/current-system", "/var/lib/gems", "/var/lib/texmf", "/var/lib/ghc",
    "/var/cache/fontconfig", "/Applications", "/Library", "/System/Library", "/System/Cryptexes",
    "/System/Volumes/Preboot", "/var/db/dyld", "/var/db/timezone", "/var/select",
)  # fmt: skip
_PRIVATE = (
    "/etc/ssh", "/etc/ssl/private", "/etc/environment", "/usr/src", "/usr/local/src",
    "/usr/local/var", "/Library/Keychains",
)  # fmt: skip
_VARIABLES = (
    "PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TZ", "TERM", "PAGER",
    "GIT_PAGER", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_TERMINAL_PROMPT", "EDITOR",
    "PYTHONUNBUFFERED", "PYTHONPATH", "VIRTUAL_ENV",
    "CONDA_PREFIX", "PYENV_ROOT", "PYENV_VERSION", "NODE_PATH", "VOLTA_HOME", "JAVA_HOME", "GOROOT",
    "GOPATH", "GOMODCACHE", "GOFLAGS", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN",
    "DEVELOPER_DIR", "SDKROOT", "LD_LIBRARY_PATH",
)  # fmt: skip
# These tools would install the project again before each run, which fails with no network.
_WITHOUT_A_NETWORK = {"UV_NO_SYNC": "1", "pnpm_config_verify_deps_before_run": "false"}
_FOR_THE_NETWORK = ("*_proxy", "*_PROXY", "SSL_CERT_*")
# Where a variable moves a toolchain, these parts of the folder that it names are shown.
_MOVED = {
    "PYENV_ROOT": [""], "RUSTUP_HOME": [""], "VOLTA_HOME": [""], "JAVA_HOME": [""], "GOROOT": [""],
    "GOMODCACHE": [""], "GOPATH": ["pkg/mod"], "CARGO_HOME": ["bin", "registry", "git"],
    "NODE_PATH": [""], "LD_LIBRARY_PATH": [""], "SSL_CERT_FILE": [""], "SSL_CERT_DIR": [""],
}  # fmt: skip
_DEPENDENCIES = ("node_modules", ".venv", "venv")
_MAX_LINKS = 40
_secret_files = lru_cache(16)(SecretFiles)


@dataclass(frozen=True, slots=True)
class Reach:
    """Of two rules for a path, the one for the deeper folder holds. With none, it is hidden."""

    root: Path  # the project, which is in sight too
    hidden: set[Path]
    shown: set[Path]  # to be read only
    links: dict[Path, str]  # those that lead to what is shown, with their targets
    repositories: list[Path]  # each `.git` of the project that sealed code gets a stand-in for
    variables: dict[str, str]
    network: bool

    def sees(self, path: Path) -> bool:
        for place in (path, *path.parents):
            if place in self.shown or place == self.root:
                return True
            if place in self.hidden:
                return False
        return False

    @property
    def secrets(self) -> list[str]:
        """What is hidden within the project, by its relative name."""
        inside = (path for path in self.hidden if self.root in path.parents)
        return sorted(path.relative_to(self.root).as_posix() for path in inside)


class Reaches:
    def __init__(
        self,
        root: Path,
        settings: Settings,
        programs: Iterable[str],
        opened: Callable[[Kind], list[str]],
    ) -> None:
        """`programs` are named by the user, so their installations are shown."""
        self._root, self._settings, self._programs = root, settings, programs
        self._opened = opened

    def variables(self, network: bool) -> dict[str, str]:
        names = [*_VARIABLES, *self._settings.sandbox_variables, *self._opened("variable")]
        names += _FOR_THE_NETWORK if network else ()
        return ({} if network else _WITHOUT_A_NETWORK) | {
            key: value
            for key, value in processes.environment(self._root).items()
            if any(fnmatchcase(key, name) for name in names)
        }

    def now(self, network: bool) -> Reach:
        root, home, variables = self._root, Path.home(), self.variables(network)
        granted = [root / path for path in self._opened("path")]
        opened = [root / os.path.expanduser(path) for path in self._settings.sandbox_paths]
        imported = _paths(variables, "PYTHONPATH")
        imported = [path for path in imported if not root.is_relative_to(path) and path != home]
        closed = self._closed(_real(opened), _real(granted), _real(imported))
        opened += granted

        system = Reach(root, closed, _real(map(Path, _SYSTEM)), {}, [], {}, False)
        wanted = [*imported, *self._toolchains(variables)]
        wanted += [Path("/etc/resolv.conf")] if network else []
        wanted = [path for path in dict.fromkeys(wanted) if path.is_absolute()]
        for path in sorted(_real(wanted) - closed):
            is_around = root.is_relative_to(path) or home.is_relative_to(path)
            if not is_around and not system.sees(path):
                system.shown.add(path)
        # An opened part of the project is as writable as the rest, unless it is a repository.
        shown = system.shown | _real(opened) - {root}
        shown = {path for path in shown if root not in path.parents or path.name == ".git"}
        links = dict(
            link for path in (*map(Path, _SYSTEM), *wanted, *opened, home) for link in _links(path)
        )
        repositories = [path for path in closed if path.name == ".git" and root in path.parents]
        repositories.sort(key=lambda path: (len(path.parts), path))
        return Reach(root, closed - shown - {root}, shown, links, repositories, variables, network)

    def _closed(self, named: set[Path], granted: set[Path], imported: set[Path]) -> set[Path]:
        """What the settings name is opened whole. A folder opened by a key keeps its secrets."""
        root, home = self._root, Path.home()
        hidden = [*map(Path, _PRIVATE), home, *(home / name for name in (".ssh", ".aws"))]
        hidden += [storage.config_folder(), storage.data_folder(), caches.top()]
        hidden += _secrets_of_the_system(root)
        beside = {path for path in imported | granted if root not in path.parents}
        for folder in {root, *beside}:
            hidden += [folder / name for name in _secret_files(folder).now()]
        whole = {path for path in named | granted - beside if not root.is_relative_to(path)}
        closed = _real(hidden) - named - granted
        return {path for path in closed if whole.isdisjoint(path.parents)}

    def _toolchains(self, variables: dict[str, str]) -> Iterator[Path]:
        root, home = self._root, Path.home()
        yield from (home / name for name in toolchains.IN_THE_HOME)
        yield from toolchains.in_opt()
        for file in (home / name for name in toolchains.SETTINGS_IN_THE_HOME):
            if file.is_file() and not secrets.holds_one(file):
                yield file
        for name, parts in _MOVED.items():
            yield from (folder / part for folder in _paths(variables, name) for part in parts)
        for folder in (up / name for up in (root, *root.parents) for name in _DEPENDENCIES):
            # A repository can hold a link by such a name, so what it leads to must look the part.
            if folder.name == Path(os.path.realpath(folder)).name == "node_modules":
                yield folder
            elif os.path.exists(folder / "pyvenv.cfg"):
                yield from toolchains.of_folder(folder / "bin")
        for folder in _paths(variables, "PATH"):
            if folder.is_absolute() and not folder.is_relative_to(root):
                yield from toolchains.of_folder(folder)
        for program in (sys.executable, *self._programs):
            yield from toolchains.of_program(Path(program))


def _paths(variables: dict[str, str], name: str) -> list[Path]:
    return [Path(entry) for entry in variables.get(name, "").split(os.pathsep) if entry]


def _real(paths: Iterable[Path]) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}


def _links(path: Path, left: int = _MAX_LINKS) -> Iterator[tuple[Path, str]]:
    """Each link on the way to a path, with its target."""
    if left and os.path.exists(path) and os.path.realpath(path) != str(path):
        for step in (*path.parents, path):
            if step.is_symlink():
                link, target = step.parent.resolve() / step.name, os.readlink(step)
                yield link, target
                yield from _links(link.parent / target, left - 1)


@cache
def _secrets_of_the_system(root: Path) -> list[Path]:
    """What we, perhaps as root, can read in /etc and others cannot, and secrets of applications."""
    found = [up / ".git" for up in root.parents]
    for above, folders, files in os.walk("/etc"):
        for name in (*folders, *files):
            with suppress(OSError):
                path = os.path.join(above, name)
                if not os.lstat(path).st_mode & stat.S_IROTH and os.access(path, os.R_OK):
                    found.append(Path(path))
    for folder in (*Path("/etc").glob("*"), *root.parents):
        with suppress(OSError):
            names = [name for name in os.listdir(folder) if is_secret(name)]
            # Certificates end in .pem too, and every program that uses TLS needs those.
            found += [folder / name for name in names if not name.endswith(".pem")]
    return found

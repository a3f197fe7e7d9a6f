"""Where the user's compilers, interpreters and packages lie, as apart from their other files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from workbench.workspace.paths import is_secret

# Programs and packages within the home. Each tool's file of credentials is left out.
IN_THE_HOME = (
    ".pyenv", ".nvm", ".rustup", ".rbenv", ".asdf", ".volta", ".sdkman/candidates", ".jdks",
    ".cargo/bin", ".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository", ".m2/wrapper",
    ".gradle/wrapper", ".gradle/jdks", ".gradle/caches/modules-2", ".nuget/packages", ".gem/ruby",
    ".dotnet/sdk", ".dotnet/shared", ".dotnet/host", ".dotnet/packs", ".virtualenvs",
    ".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/mise", ".local/share/fnm",
    ".local/share/gem/ruby", ".local/share/pnpm", ".local/share/virtualenvs",
    ".local/share/uv/python", ".local/share/uv/tools", ".local/share/hatch/env",
    ".cache/pypoetry/virtualenvs", ".cache/node/corepack", ".cache/ms-playwright",
    ".yarn/berry/cache",
    "Library/Caches/pypoetry/virtualenvs", "Library/Caches/ms-playwright", "Library/Python",
    "Library/pnpm", "Library/Java/JavaVirtualMachines", "Library/Application Support/pipx",
    "Library/Application Support/pypoetry/venv", "Library/Application Support/fnm",
)  # fmt: skip
# These choose a toolchain or its options, and are shown unless they hold a secret.
SETTINGS_IN_THE_HOME = (
    ".tool-versions", ".python-version", ".nvmrc", ".cargo/config.toml", ".cargo/config",
    ".config/mise/config.toml", ".config/go/env", "Library/Application Support/go/env",
)  # fmt: skip
# A folder with one of these is an installation: of Python, Node, Go, Java, Rust, Ruby and so on.
_MARKS = (
    "pyvenv.cfg", "conda-meta", "lib/python[23]*", "lib/pypy*", "lib/node_modules", "include/node",
    "pkg/tool", "lib/modules", "lib/*.jar", "lib/rustlib", "lib/ruby", "lib/perl5", "lib/erlang",
    "lib/*.so*", "lib/*.dylib", "lib/gcc", "lib/clang", "share/cmake*", "Cellar", "versions",
    "installs",
)  # fmt: skip
_PARTS = (
    "bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "conda-meta",
    "ssl", "boot", "conf", "jre", "release", "versions", "installs", "plugins", "Cellar", "opt",
    "*-linux-gnu", "*-apple-darwin*", "compiler_compat", "Frameworks", "etc/openssl*",
    "etc/ca-certificates", "version", "shims", "*env.d",
)  # fmt: skip
_FOLDERS_OF_PROGRAMS = ("bin", "sbin", "shims", "condabin")


def of_folder(programs: Path) -> list[Path]:
    """What must be readable for the programs in a folder on the PATH to run."""
    try:
        return _of_folder(programs, programs.stat().st_ctime_ns, Path.home())
    except OSError:
        return []


@cache
def in_opt() -> list[Path]:
    """Installations there are often reached by a wrapper script or the linker, not by the PATH."""
    folders = (folder / "bin" for folder in Path("/opt").glob("*"))
    return [part for programs in folders for part in _installation(programs, Path.home())]


def of_program(program: Path) -> list[Path]:
    real = Path(os.path.realpath(program))
    found = [*_installation(program.parent, Path.home()), *_installation(real.parent, Path.home())]
    return [program, *found]


@lru_cache(256)
def _of_folder(programs: Path, _changed: int, home: Path) -> list[Path]:
    with os.scandir(programs) as scan:
        entries = [entry for entry in scan if not is_secret(entry.name)]
    found = list(_installation(programs, home))
    if not found and not _is_the_systems(programs):
        # It may be any folder of the user's, so only its programs are shown.
        found = [Path(e) for e in entries if os.path.isfile(e) and os.access(e, os.X_OK)]
        if programs.name == "shims":
            found = [programs]
    links = {
        Path(entry): Path(os.path.realpath(entry))
        for entry in entries
        if entry.is_symlink() and "/" in os.readlink(entry) and os.access(entry, os.X_OK)
    }
    links = {
        link: target
        for link, target in links.items()
        if target.is_file() and not is_secret(str(target)) and not _is_the_systems(target)
    }
    for folder in {target.parent for target in links.values()}:
        found += _installation(folder, home)
    return [*found, *links]


def _is_the_systems(path: Path) -> bool:
    return f"{path}/".startswith(("/usr/", "/bin/", "/sbin/"))


def _installation(programs: Path, home: Path) -> Iterator[Path]:
    """The parts of the installation that a folder of programs belongs to, if it does to one."""
    above = programs.parent
    if _is_the_systems(programs):
        return
    if packages := [up for up in programs.parents if up.name == "node_modules"]:
        yield packages[-1]
    elif programs.name in _FOLDERS_OF_PROGRAMS and above not in (home, home / ".local"):
        with suppress(OSError):
            if (above / "pkg/tool").is_dir() and (above / "src/runtime").is_dir():
                yield above  # Go builds its standard library from source.
            elif any(any(above.glob(mark)) for mark in _MARKS):
                yield from (programs, *(found for part in _PARTS for found in above.glob(part)))
            if (above / "pyvenv.cfg").exists() and (programs / "python").is_symlink():
                base = Path(os.path.realpath(programs / "python")).parent
                yield programs / "python"
                yield from _installation(base, home) if base != programs else ()

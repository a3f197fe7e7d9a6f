"""Where our own files live, and how any file is written safely."""

import hashlib
import os
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from workbench.problem import Problem

PARTIAL_SUFFIX = ".workbench-partial"


def config_folder() -> Path:
    home = os.environ.get("WORKBENCH_HOME")
    return Path(home).absolute() if home else platformdirs.user_config_path("workbench", False)


def data_folder() -> Path:
    home = os.environ.get("WORKBENCH_HOME")
    return Path(home).absolute() if home else platformdirs.user_data_path("workbench", False)


def project_folder(root: Path) -> Path:
    """The private folder for one workspace's journals, checkpoints and permissions."""
    folder = data_folder() / "projects" / digest(os.fsencode(root))[:16]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def bundled(name: str) -> Path:
    """A data folder: inside the package in a wheel, beside it in a checkout."""
    inside = Path(__file__).parent / name
    return inside if inside.is_dir() else inside.parent.parent / name


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """After a crash or a full disk, the file is either all old or all new."""
    partial = path.with_name(f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as file:
            if mode is not None:
                partial.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


class Stored(msgspec.Struct, kw_only=True):
    """A JSON file of ours. A later release raises `version` when it changes the shape."""

    version: int = 1


S = TypeVar("S", bound=Stored)


def check_version(path: Path, found: int, known: int) -> None:
    if found > known:
        raise Problem(
            f"{path} was written by a newer Workbench (format {found}). Upgrade to open it."
        )


def load(path: Path, shape: type[S]) -> S:
    if not path.exists():
        return shape()
    try:
        text = path.read_text("utf-8-sig")
        check_version(path, msgspec.json.decode(text, type=Stored).version, shape().version)
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Problem(f"{path} is damaged: {error}. Correct or delete it.") from None


def save(path: Path, value: Stored) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")

"""The size of a model's context: a guess from the memory, corrected by where the server put it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from workbench import storage
from workbench.models import hardware
from workbench.models.chat import MLX_CACHE_BYTES, Model, Placement
from workbench.models.host import is_local
from workbench.models.profiles import Profile
from workbench.problem import Problem

LEAST, USUAL = 8192, 32768
_SIZES = (131072, 98304, 65536, 49152, USUAL, 24576, 16384, 12288, LEAST)
_KEPT_SECONDS = 7 * 24 * 3600  # What took the GPU's memory that day may have gone since.

_log = logging.getLogger(__name__)


class _Measured(msgspec.Struct):
    window: int
    at: float


class _Windows(storage.Stored):
    measured: dict[str, _Measured] = msgspec.field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Correction:
    window: int
    warning: str = ""


def choose(model: Model, profile: Profile) -> int:
    """One size for a model, the same on every start, since a change reloads the model."""
    if model.served_context:
        return min(model.served_context, profile.context or model.served_context)
    wanted = _asked_for(model, profile) or model.fitting_window or USUAL
    return min(wanted, model.trained_context or wanted)


def _asked_for(model: Model, profile: Profile) -> int:
    tuned = int(model.parameter("num_ctx") or 0)
    return profile.context or (tuned if tuned >= LEAST else 0)


def fitting(model: Model, url: str) -> int:
    """The largest size that the memory should hold. It reads files, so call it in a thread."""
    if measured := _remembered(model, url):
        return measured
    if model.cloud or not is_local(url):
        return USUAL
    if on_gpu := _largest(lambda size: model.memory_for(size) <= hardware.on_gpu()):
        return on_gpu
    if model.safetensors:  # Its cache does not fit at any size, and a tiny one would gain nothing.
        return min(fitting(replace(model, safetensors=False), url), USUAL)
    # Beside the user's other programs, a size past the usual may take only half of the room.
    room = hardware.in_all()
    roomy = room / 2 if not hardware.on_gpu() else 0
    return _largest(lambda s: model.memory_for(s) <= (roomy if s > USUAL else room)) or LEAST


def correct(model: Model, profile: Profile, url: str, window: int, place: Placement) -> Correction:
    """The size to go on with, now that the model is loaded. Call it in a thread."""
    # MLX takes memory only as the context fills, and lists the window of whoever loaded the model
    # without holding a later request to it.
    if model.safetensors:
        is_tight = is_local(url) and 0 < hardware.on_gpu() < model.memory_for(window)
        tight = (
            f"MLX keeps up to {MLX_CACHE_BYTES // 2**30} GiB of cache beside {model.name}. This "
            "Mac has no room for that, so a long task may swap. Its GGUF version needs less."
        )
        return Correction(window, tight if is_tight else "")
    if 0 < place.window < window:
        return Correction(
            place.window, f"The server gives {model.name} only {place.window:,} tokens."
        )
    is_ours, card = not _asked_for(model, profile), hardware.on_gpu() if is_local(url) else 0

    def taken(size: int) -> int:
        return place.size + model.cache_bytes_per_token * (size - window)

    if not place.on_gpu:
        unused = f"{model.name} runs on the CPU, though this machine has a GPU. See Ollama's log."
        if not card or not place.size:
            return Correction(window)
        return Correction(retreat(model, profile, url, window), unused)
    if place.on_gpu >= place.size:
        # The guess may have missed a GPU, or a tunnel to another machine.
        size = _largest(lambda size: size <= USUAL and (not card or taken(size) <= card))
        size = min(size, model.trained_context or size)
        if not is_ours or size <= window or _remembered(model, url):
            return Correction(window)
        return Correction(_remember(model, url, size))
    share = f"Only {place.on_gpu * 100 // place.size}% of {model.name} fits in the GPU"
    size = _largest(lambda size: taken(size) <= place.on_gpu)
    if is_ours and size:
        done = f"{share} with {window:,} tokens of context, so that is now {size:,}."
        return Correction(_remember(model, url, size), done)
    fix = (
        f"run `workbench models set {model.name} context={size}`"
        if size
        else "take a smaller model"
    )
    warning = f"{share}, so it runs slowly. Close other programs that use the GPU, or {fix}."
    return Correction(retreat(model, profile, url, window), warning)


def retreat(model: Model, profile: Profile, url: str, window: int) -> int:
    """Give up a size past the usual if it was only our guess. Call it in a thread."""
    is_guess = model.of_ollama and not _asked_for(model, profile)
    return _remember(model, url, USUAL) if is_guess and window > USUAL else window


def _largest(fits: Callable[[int], bool]) -> int:
    return next(filter(fits, _SIZES), 0)


def _path() -> Path:
    return storage.data_folder() / "windows.json"


def _load() -> _Windows:
    try:
        return storage.load(_path(), _Windows)
    except (Problem, OSError):  # It is measured again.
        return _Windows()


def _remembered(model: Model, url: str) -> int:
    found = _load().measured.get(f"{url} {model.name}")
    return found.window if found and time.time() - found.at < _KEPT_SECONDS else 0


def _remember(model: Model, url: str, size: int) -> int:
    known = _load()
    known.measured[f"{url} {model.name}"] = _Measured(size, time.time())
    try:
        storage.save(_path(), known)
    except OSError as error:
        _log.debug("Could not keep the window: %r", error)
    return size

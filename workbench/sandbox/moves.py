"""Where content went among some changes, since half a move must never land."""

from collections.abc import Mapping

from workbench.workspace.changes import Change, State, alike, data_of

ARCHIVES = (".7z", ".bz2", ".gz", ".tar", ".tgz", ".xz", ".zip", ".zst")


def torn(changes: list[Change], now: Mapping[str, State | None]) -> list[str]:
    """The paths whose content went to another, which `now` no longer holds it."""
    fallen = [c for c in changes if c.after and not alike(c.after, now[c.path])]
    pieces = {piece for c in fallen for piece in _pieces(c.after) - _pieces(now[c.path])}
    is_packed = any(change.path.endswith(ARCHIVES) for change in fallen)
    return [c.path for c in changes if _went_into(c, pieces) or (is_packed and not c.after)]


def _went_into(change: Change, pieces: set[bytes]) -> bool:
    going = _pieces(change.before) - _pieces(change.after)
    return bool(going) and 2 * len(going & pieces) >= len(going)


def _pieces(state: State | None) -> set[bytes]:
    if state and (data := data_of(state)) is not None:
        return set(filter(bytes.strip, data.splitlines()))
    return {state.digest.encode()} if state else set()

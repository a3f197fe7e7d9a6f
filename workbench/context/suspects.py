"""The functions, and the lines of each, in which a failing test may have its cause."""

from collections.abc import Mapping
from dataclasses import dataclass

from workbench.code.pieces import Piece, Source
from workbench.context.ranking import Ranking
from workbench.verify.project_tools import is_test

_MOST = 6
_MOST_ROWS = 80
_IN_A_TRACEBACK = 2  # times its score


@dataclass(frozen=True, slots=True)
class Suspect:
    source: Source
    piece: Piece
    score: float
    rows: tuple[int, ...]  # counted from 0


def likeliest(ranking: Ranking, covered: Mapping[str, Mapping[int, float]]) -> list[Suspect]:
    """Where the lines that failing tests run are known, the others are left out."""
    found = []
    for piece in ranking.best():
        is_a_frame = piece in ranking.frames
        if is_test(piece.path) or not (piece.is_definition or is_a_frame):
            continue
        source = ranking.sources.loaded[piece.path]
        rows = source.code_rows(piece.lines)
        ran = [row for row in rows if row + 1 in covered.get(piece.path, ())]
        if ran:  # A heading runs on import, but its defaults count in every call.
            rows = [row for row in rows if row < ran[0]] + ran
        if 0 < len(rows) <= _MOST_ROWS and (ran or is_a_frame or not covered):
            score = ranking.scores[piece] * (_IN_A_TRACEBACK if is_a_frame else 1)
            found.append(Suspect(source, piece, score, tuple(rows)))
        if len(found) == _MOST:
            break
    return found

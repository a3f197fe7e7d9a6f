"""The functions, and the lines of each, in which a failing test may have its cause."""

from collections.abc import Mapping
from dataclasses import dataclass

from workbench.code.pieces import Piece, Source
from workbench.context.ranking import Ranking
from workbench.verify.project_tools import is_test

_MOST = 6
_LONGEST = 90  # lines


@dataclass(frozen=True, slots=True)
class Suspect:
    source: Source
    piece: Piece
    score: float
    rows: tuple[int, ...]  # counted from 0


def likeliest(ranking: Ranking, covered: Mapping[str, Mapping[int, float]]) -> list[Suspect]:
    """The best first. Where the lines that failing tests run are known, the others are left out."""
    found = []
    for piece in ranking.best():
        if (
            not (piece.is_definition or covered)
            or is_test(piece.path)
            or len(piece.lines) > _LONGEST
        ):
            continue
        source = ranking.sources.loaded[piece.path]
        rows = source.code_rows(piece.lines)
        if covered:
            ran = [row for row in rows if row + 1 in covered.get(piece.path, ())]
            # A heading runs on import, and its defaults count in every call.
            rows = sorted({*ran, *rows[:1]}) if ran and piece.is_definition else ran
        if rows:
            found.append(Suspect(source, piece, ranking.scores[piece], tuple(rows)))
        if len(found) == _MOST:
            break
    return found

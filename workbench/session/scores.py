"""What models have scored on a project's own commits, and how much that says."""

import math
import statistics
from collections import Counter
from pathlib import Path

from msgspec import Struct

from workbench import storage
from workbench.review.proposals import Proposal
from workbench.visible import counted, table

_CHANCE = 0.05
_SEEN = "A model may have seen a public project in training, and so do better than on new work."


class Exercise(Struct):
    """A commit whose tests fail on its parent."""

    commit: str
    message: str
    command: str
    must_pass: list[str]  # Empty where only the exit code speaks.
    seconds: float  # that its tests take
    solution: list[Proposal]


class Score(Struct):
    model: str
    setup: str  # the model's weights and settings, on which the score depends
    commit: str
    why_not: str  # empty if it passed
    seconds: float
    tokens_read: int
    tokens_written: int
    changes: list[Proposal]


class Scores(storage.Stored):
    exercises: dict[str, Exercise | None] = {}  # by commit and test command; None if unsuitable
    scores: list[Score] = []
    under_way: str = ""  # the attempt that the scratch project is for

    def of(self, model: str) -> list[Score]:
        return [score for score in self.scores if score.model == model]

    def exercise(self, commit: str) -> Exercise:
        return next(one for one in self.exercises.values() if one and one.commit == commit)


def load(root: Path) -> Scores:
    return storage.load(storage.project_folder(root) / "scores.json", Scores)


def save(root: Path, scores: Scores) -> None:
    storage.save(storage.project_folder(root) / "scores.json", scores)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def headline(scores: list[Score]) -> str:
    return f"{_solved(scores)}/{len(scores)} · {_usual_time(scores)}" if scores else ""


def report(scores: list[Score]) -> str:
    by_model: dict[str, list[Score]] = {}
    for score in scores:
        by_model.setdefault(score.model, []).append(score)
    ranked = sorted(by_model.values(), key=_solved, reverse=True)
    rows = [["model", "solved", "median time", "tokens read", "written", "why the others failed"]]
    for own in ranked:
        causes = Counter(score.why_not.partition(":")[0] for score in own if score.why_not)
        read, written = sum(s.tokens_read for s in own), sum(s.tokens_written for s in own)
        why = ", ".join(f"{count} {cause}" for cause, count in causes.most_common())
        solved = f"{_solved(own)}/{len(own)}"
        rows.append([own[0].model, solved, _usual_time(own), f"{read:,}", f"{written:,}", why])
    return "\n".join([table(rows), "", *(_compared(ranked[0], own) for own in ranked[1:]), _SEEN])


def _solved(scores: list[Score]) -> int:
    return sum(not score.why_not for score in scores)


def _usual_time(scores: list[Score]) -> str:
    return duration(statistics.median(score.seconds for score in scores))


def _compared(best: list[Score], other: list[Score]) -> str:
    """A two-sided sign test, on the commits that only one of the two solved."""
    ours, theirs = ({s.commit for s in own if not s.why_not} for own in (best, other))
    wins, losses = len(ours - theirs), len(theirs - ours)
    tail = sum(math.comb(wins + losses, n) for n in range(losses + 1)) / 2 ** (wins + losses)
    if 2 * tail < _CHANCE:
        return f"{best[0].model} beats {other[0].model} by more than chance would explain."
    return (
        f"The difference between {best[0].model} and {other[0].model} is too small to mean "
        f"anything on {counted(len(best), 'commit')}."
    )

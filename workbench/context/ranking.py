"""Which pieces of the project a task is about, from its names and words, logs and failing tests."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from workbench.code import index, syntax, terms
from workbench.code.pieces import Piece
from workbench.context import task_names
from workbench.context.sources import Sources
from workbench.verify.project_tools import is_test
from workbench.workspace.paths import is_secret

# What each kind of evidence adds to a piece's score. The best fit of words adds 1.
_NAMED, _QUOTED, _FRAME, _COVERED = 2.0, 2.0, 1.0, 3.0
_PLAINLY_NAMED = 1.0  # It may be just a word, so the rest of the message still counts.
_CALLED_BY_A_TEST, _USES_A_NAMED = 1.0, 0.7
# The share of its score that a piece passes to what it calls: from a test, and from mere words.
_CALLED, _CALLED_BY_A_FIT = 0.45, 0.25
# The share of its fit that a statement outside a function keeps, and that prose keeps.
_STATEMENT, _PROSE = 0.4, 0.3
# The share of its fit that a class passes to its methods, and a method to the others.
_OF_ITS_CLASS, _OF_A_SIBLING, _CLASSES, _LEADERS = 0.7, 0.15, 5, 3
_USUAL_PIECE = 300  # bytes
_DEPTH, _CALLERS, _MAX_TESTS, _MAX_NAMESAKES, _MAX_USES = 3, 12, 6, 4, 8
_MATCHED_FILES, _MAX_TERMS = 25, 80


class Ranking:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.scores: dict[Piece, float] = defaultdict(float)
        self.focus: dict[Piece, int] = {}  # the line to keep if the piece must be cut
        self.files: list[str] = []  # given by their path
        self.named: set[Piece] = set()  # given by their name, their text or a line's number
        self.perhaps_named: set[Piece] = set()  # those of them whose name is also a plain word
        self.uses: set[Piece] = set()  # which matter only for the line that uses a name
        self.blamed: set[str] = set()  # the files that a log points into
        self.tests: list[Piece] = []  # those that fail

    def best(self) -> list[Piece]:
        return sorted(self.scores, key=self.scores.__getitem__, reverse=True)

    def worth(self, piece: Piece) -> float:
        """A long piece keeps several others out, so it needs a better score."""
        size = len(self.sources.loaded[piece.path].text_of(piece.lines))
        return self.scores[piece] / math.sqrt(size + _USUAL_PIECE)

    def look_up(self, text: str) -> None:
        """The paths, places, symbols and quoted texts in a message."""
        for path, line in self._places(text):
            if path not in self.files:
                self.files.append(path)
            if piece := self._frame(path, line):
                self._name(piece, _NAMED)
        keywords = task_names.keywords(text)
        symbols, words = task_names.symbols(text) - keywords, task_names.words(text) - keywords
        sources = self.sources
        sources.load_holding([*sorted(symbols)[:_MAX_TERMS], *task_names.quotations(text)])
        defined: dict[str, list[Piece]] = {}
        undefined: list[str] = []
        for name in sorted(words, key=text.find)[: 4 * _MAX_TERMS]:
            found = self._resolved(name) if name in symbols else []
            # A plain word is a name only where the message also says in which file.
            in_files = [p for p in sources.known(name) if p.path in self.files]
            found = [p for p in in_files if name in symbols or _is_plainly_a_name(p, name)] or found
            found = [p for p in found if p.owner in words] or _without_tests(found)
            if 0 < len(found) <= _MAX_NAMESAKES:
                defined[name] = found
            elif name in symbols and not found:
                undefined.append(name)
        for word in [] if defined else sorted(words - symbols, key=text.find)[:_MAX_TERMS]:
            found = sources.defining(word) if len(word) > 3 else []
            for piece in found if len(found) == 1 else ():
                if piece.is_definition and not piece.owner and not is_test(piece.path):
                    self.perhaps_named |= {piece} - self.named
                    self._name(piece, _PLAINLY_NAMED)
        for name in () if defined else undefined:  # It may be what is missing.
            self._add_uses(name)
        owners = {piece.owner for found in defined.values() for piece in found}
        # Beside one of its methods, a class only says which is meant.
        meant = {name: found for name, found in defined.items() if name not in owners}
        for found in meant.values():
            for piece in found:
                self._name(piece, _NAMED / len(found))
        for name in meant:
            self._add_uses(name)
        for quoted in task_names.quotations(text):
            holding = [] if sources.known(quoted) else self._holding(quoted)
            for piece in holding if len(holding) <= _MAX_NAMESAKES else ():
                self._name(piece, _QUOTED / len(holding))

    def match(self, text: str, *, weight: float = 1) -> None:
        """The pieces whose names, comments and strings share words with the text."""
        sources, sought = self.sources, list(terms.of_text(text[:20_000]))[:_MAX_TERMS]
        if sources.index and not self.files:
            sources.load(sources.index.matches(sought, _MATCHED_FILES))
        pieces = [
            piece
            for path, source in sources.loaded.items()
            if (path in self.files if self.files else not is_test(path))
            for piece in source.pieces
        ]
        described = (
            (_title(p), f"{p.owner} {p.path}", sources.loaded[p.path].text_of(p.lines))
            for p in pieces
        )
        fits = {
            pieces[at]: fit.score
            for at, fit in index.fits(described, sought).items()
            # One word in a body is mostly chance.
            if fit.in_name or fit.terms > 1 or self.files
        }
        # What a class says of itself also describes its methods.
        openings = [piece for piece in fits if piece.names and not piece.is_definition]
        for piece in sorted(openings, key=fits.__getitem__, reverse=True)[:_CLASSES]:
            for member in sources.loaded[piece.path].members_of(piece):
                fits[member] = fits.get(member, 0) + _OF_ITS_CLASS * fits[piece]
        for piece in sorted(fits, key=fits.__getitem__, reverse=True)[:_LEADERS]:
            for other in sources.loaded[piece.path].pieces if piece.owner else ():
                if other.owner == piece.owner and other.is_definition and other != piece:
                    fits[other] = fits.get(other, 0) + _OF_A_SIBLING * fits[piece]
        fits = {piece: fit * _kind_weight(piece) for piece, fit in fits.items()}
        best = max(fits.values(), default=0) or 1
        for piece, fit in fits.items():
            self.scores[piece] += weight * fit / best

    def follow(
        self, log: str, failing: Collection[str], covered: Mapping[str, Mapping[int, float]]
    ) -> None:
        """From a run's failing tests to the code that they reach."""
        frames = [p for path, line in self._places(log) if (p := self._frame(path, line))]
        tests = [p for name in sorted(failing, key=log.find)[:_MAX_TESTS] for p in self._test(name)]
        self.tests = list(dict.fromkeys([*tests, *(p for p in frames if is_test(p.path))]))
        for piece in dict.fromkeys(p for p in frames if p not in self.tests):
            self.scores[piece] += _FRAME
        seeds = self.tests[:_MAX_TESTS]
        self._spread(dict.fromkeys(seeds, _CALLED_BY_A_TEST / _CALLED / max(len(seeds), 1)))
        for path, lines in covered.items():
            source = None if is_test(path) else self.sources.get(path)
            best: dict[Piece, float] = {}
            for line in sorted(lines, key=lines.__getitem__):
                if source and (holder := source.piece_at(line - 1)):
                    best[holder], self.focus[holder] = lines[line], line - 1
            for piece, suspicion in best.items():
                self.scores[piece] += _COVERED * (_kind_weight(piece) * suspicion) ** 2
        for piece in [p for p in self.scores if p in self.tests or is_test(p.path)]:
            del self.scores[piece]

    def look_up_failure(self, told: str) -> None:
        """The texts that a failure quotes, and the uses of a name in it that nothing defines."""
        quotations = task_names.quotations(told)
        self.sources.load_holding(quotations)
        for quoted in (quoted for quoted in quotations if " " in quoted):
            holding = [piece for piece in self._holding(quoted) if not is_test(piece.path)]
            for piece in holding if len(holding) <= _MAX_NAMESAKES else ():
                self.scores[piece] += _FRAME / len(holding)
        symbols = sorted(task_names.symbols(told), key=told.find)[:_MAX_USES]
        missing = [
            name for name in symbols if not name[0].isupper() and not self.sources.defining(name)
        ]
        for name in missing:
            self._add_uses(name, _QUOTED)
        # A file that is named with no line is where the name was sought, and where it would go.
        places = list(self._places(told)) if missing else []
        for path in {p for p, _ in places if not is_test(p)} - {p for p, line in places if line}:
            for piece in [p for p in self.sources.loaded[path].pieces if p.is_definition][-1:]:
                self.scores[piece] += _QUOTED

    def follow_named_tests(self) -> None:
        """A test that could not be run still tells which code it is about."""
        tests = [piece for piece in self.named if is_test(piece.path)] or [
            piece
            for path in filter(is_test, self.files)
            for piece in self.sources.loaded[path].pieces
        ]
        self._spread(dict.fromkeys(tests, _CALLED_BY_A_TEST / _CALLED / max(len(tests), 1)))

    def follow_the_best(self) -> None:
        """The words of a task describe what a user calls, and the cause may lie deeper."""
        self._spread({p: self.scores[p] for p in self.best()[:_LEADERS]}, _CALLED_BY_A_FIT)

    def _spread(self, callers: Mapping[Piece, float], passed_on: float = _CALLED) -> None:
        """Pass a share of each piece's score on to what it calls, and so on."""
        reached = set(callers)
        for _ in range(_DEPTH):
            called: dict[Piece, float] = defaultdict(float)
            for caller in sorted(callers, key=callers.__getitem__, reverse=True)[:_CALLERS]:
                for piece, share in self._called_by(caller).items():
                    # An alias or a test's helper only stands between, so nothing is lost there.
                    kept = 1 if is_test(piece.path) else passed_on
                    called[piece] += callers[caller] * kept * share
            callers = {piece: score for piece, score in called.items() if piece not in reached}
            reached |= callers.keys()
            for piece, score in callers.items():
                self.scores[piece] += min(score, _CALLED_BY_A_TEST)

    def absorb(self, other: "Ranking") -> None:
        for piece, score in other.scores.items():
            self.scores[piece] += score
        self.focus = other.focus | self.focus

    def _called_by(self, caller: Piece) -> dict[Piece, float]:
        if len(caller.names) > _MAX_NAMESAKES:  # A list of exports calls nothing.
            return {}
        names = self.sources.loaded[caller.path].names_in(caller.lines)
        called: dict[Piece, float] = {}
        for name in names.keys() - caller.names:
            found = [
                p for p in self._resolved(name) if p.path == caller.path or not is_test(p.path)
            ]
            near = [p for p in found if p.owner and p.owner in (caller.owner, *names)]
            found = near or [p for p in found if p.path == caller.path] or found
            called |= dict.fromkeys(found, 1 / max(len(found), 1))
            for piece in found:
                for constructor in self.sources.loaded[piece.path].members_of(piece)[:1]:
                    called[constructor] = 1 / len(found)
        return called

    def _resolved(self, name: str) -> list[Piece]:
        """What defines a name, through an import or export that gives it another."""
        found = self.sources.defining(name)
        real = [p for p in found if p.is_definition or self.sources.loaded[p.path].members_of(p)]
        if not real:
            alias = rf"\b(\w+) as {re.escape(name)}\b|\b{re.escape(name)} = [\w.]*?(\w+);?\n"
            for piece in found[:_MAX_NAMESAKES]:
                given = re.search(alias, self.sources.loaded[piece.path].text_of(piece.lines))
                if given and (first := self.sources.defining(given[1] or given[2])):
                    return first
        return real or [piece for piece in found if syntax.has_grammar(piece.path)]

    def _test(self, reported: str) -> list[Piece]:
        """A runner gives a test's name with its file, class or case around it, or its title."""
        path = self.sources.find(reported.partition("::")[0]) if "::" in reported else None
        if path:
            self.sources.get(path)
        for word in re.findall(r"\w+", re.sub(r".*\.py::|\[.*", "", reported))[::-1]:
            found = (
                self.sources.defining(word) if "test" in word.lower() or "::" in reported else []
            )
            # An inherited test is reported under the file of its subclass, and fails in its own.
            found = [
                p for p in found if p.is_definition and (path in (None, p.path) or p in self.focus)
            ]
            if found := [p for p in found if p.owner and p.owner in reported] or found:
                return found[:1]
        title = reported.rpartition(" › ")[2].rpartition(" > ")[2]
        self.sources.load_holding([title])
        return [piece for piece in self._holding(title, tests=True) if is_test(piece.path)][:1]

    def _places(self, text: str) -> Iterable[tuple[str, int]]:
        for written, line in task_names.places(text):
            path = self.sources.find(written)
            if path and not is_secret(written) and self.sources.get(path):
                yield path, line

    def _frame(self, path: str, line: int) -> Piece | None:
        source = self.sources.loaded[path]
        if not 0 < line <= len(source.lines):
            return None
        self.blamed.add(path)
        piece = source.piece_at(line - 1) or Piece(path, range(line - 1, line), ())
        self.focus.setdefault(piece, line - 1)
        return piece

    def _name(self, piece: Piece, score: float) -> None:
        self.named.add(piece)
        self.scores[piece] += score
        for constructor in self.sources.loaded[piece.path].members_of(piece)[:1]:
            self.scores[constructor] += score / 2

    def _holding(self, text: str, tests: bool = False) -> list[Piece]:
        found = []
        for source in self.sources.loaded.values():
            start = source.text.find(text)
            line = source.text.count("\n", 0, max(start, 0))
            if start >= 0 and (piece := source.piece_at(line)):
                self.focus.setdefault(piece, line)
                found.append(piece)
        return found if tests else _without_tests(found)

    def _add_uses(self, name: str, score: float = _USES_A_NAMED) -> None:
        """A rename or a new signature changes these too. Many would only crowd out the rest."""
        self.sources.load_holding([name])
        uses = [
            (piece, line)
            for source in self.sources.loaded.values()
            if name in source.text and syntax.has_grammar(source.path) and not is_test(source.path)
            for piece in source.pieces
            if name not in piece.names and name in source.text_of(piece.lines)
            if (line := source.names_in(piece.lines).get(name)) is not None
        ]
        for piece, line in uses if len(uses) <= _MAX_USES else ():
            if piece not in self.scores:
                self.uses.add(piece)
            self.focus.setdefault(piece, line)
            self.scores[piece] += score


def _title(piece: Piece) -> str:
    """A block of many assignments is about none of them."""
    return " ".join(piece.names) if len(piece.names) <= _MAX_NAMESAKES else piece.names[0]


def _kind_weight(piece: Piece) -> float:
    return 1 if piece.is_definition else _STATEMENT if syntax.has_grammar(piece.path) else _PROSE


def _is_plainly_a_name(piece: Piece, word: str) -> bool:
    return len(word) > 2 and (piece.is_definition or not word.islower())


def _without_tests(pieces: list[Piece]) -> list[Piece]:
    return [piece for piece in pieces if not is_test(piece.path)] or pieces

"""A map of the project within a budget: the files that fit a task best, with their signatures."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable

from workbench.code import syntax, terms
from workbench.code.index import Index, Signature
from workbench.context import task_names
from workbench.tools.tool import within
from workbench.visible import one_line

_CANDIDATES = 300
_MAX_TERMS = 80
_DETAILED_SHARE = 0.55  # of the budget; the rest names more files
_LAYOUT_BYTES = 240
_SIGNATURES = 5
_HEADING = 90
# What adds to a file's score, where the best fit of words scores 1.
_NAMED, _REFERRED_TO, _SOURCE = 1.5, 0.3, 0.15


def ranked(index: Index, present: Collection[str], task: str, only_fitting: bool) -> list[str]:
    """Best first. After those that fit the task's words come those most referred to."""
    task, weights = task[:20_000], index.weights()
    scores: dict[str, float] = {}
    shares = Counter({task.strip(): 1})
    shares[task.strip().partition("\n")[0]] += 1  # the first line counts again
    for text, share in shares.items():
        found = index.matches(list(terms.of_text(text))[:_MAX_TERMS], _CANDIDATES)
        best = max(found.values(), default=0.0) or 1.0
        for name, score in found.items():
            scores[name] = scores.get(name, 0) + share * score / best
    sought = {term for term in terms.of_text(task) if len(term) > 3}
    paths = tuple(f"/{path.lower()}" for path in task_names.file_names(task))
    for name in present:
        if f"/{name.lower()}".endswith(paths):
            scores[name] = scores.get(name, 0) + _NAMED
        elif name not in weights and name.rpartition("/")[2].partition(".")[0].lower() in sought:
            scores[name] = 1.0  # not read yet, so its name is all that we know
    heaviest = math.log1p(max(weights.values(), default=0.0)) or 1.0

    def worth(name: str) -> float:
        standing = _REFERRED_TO * math.log1p(weights.get(name, 0)) / heaviest
        if name in scores and syntax.has_grammar(name):
            standing += _SOURCE
        return scores.get(name, 0) + standing

    names = [name for name in present if name in scores or not only_fitting]
    return heapq.nlargest(_CANDIDATES, names, key=worth)


def drawn(
    index: Index, names: list[str], task: str, limit: int, attached: Collection[str] = ()
) -> list[str]:
    """The map's lines, in at most `limit` bytes. A file that is attached whole needs no outline."""
    sought = terms.of_text(task[:20_000]).keys()
    lines: list[str] = []
    plain_from = limit * (1 - _DETAILED_SHARE)
    for name in names:
        block = [name]
        if limit > plain_from and name not in attached:
            block += _headings(index.signatures(name), sought)
        if not (block := within(block, limit)):
            break
        limit -= sum(len(line.encode()) + 1 for line in block)
        lines += block
    return lines


def _layout(present: Collection[str], limit: int) -> str:
    """The top folder, so that the model knows what the map leaves out."""
    counts = Counter(name.partition("/")[0] for name in present if "/" in name)
    folders = [f"{folder}/ {count}," for folder, count in counts.most_common() if folder[0] != "."]
    files = [f"{name}," for name in sorted(present) if "/" not in name and name[0] != "."]
    names = list(within([*folders, *files], min(limit // 2, _LAYOUT_BYTES)))
    shown = " ".join(names + ["…"] * (0 < len(names) < len(folders) + len(files))).rstrip(",")
    return f"({len(present):,} files in all{': ' if shown else ''}{shown})"


def _headings(signatures: list[Signature], sought: Iterable[str]) -> list[str]:
    """Those that share most with the task, or else the largest at the top level."""
    wanted = set(sought)
    spread = Counter(term for signature in signatures for term in terms.of_word(signature.name))

    def worth(at: int) -> tuple[float, bool, int]:
        signature = signatures[at]
        shared = wanted.intersection(terms.of_word(signature.name))
        fit = sum(len(term) / math.sqrt(spread[term]) for term in shared if len(term) > 3)
        return fit, not signature.owner and not signature.name.startswith("_"), signature.length

    chosen = [
        signatures[at] for at in sorted(heapq.nlargest(_SIGNATURES, range(len(signatures)), worth))
    ]
    lines, owner = [], ""
    for signature in chosen:
        heading = one_line(re.sub(r"\s*[:{]$", "", signature.heading), _HEADING)
        if heading.endswith(("(", ",")):
            heading += "…)"
        if signature.owner and signature.owner != owner:
            lines.append(f"  {signature.owner}")
        owner = signature.owner or signature.name
        lines.append(f"    {heading}" if signature.owner else f"  {heading}")
    return lines


def whole(
    index: Index, present: Collection[str], task: str, limit: int, attached: Collection[str] = ()
) -> str:
    """The map for a conversation that has none."""
    overview = _layout(present, limit)
    names = ranked(index, present, task, only_fitting=False)
    lines = drawn(index, names, task, limit - len(overview.encode()), attached)
    return "\n".join(lines if set(present) <= set(lines) else [*lines, overview])

import random

import pytest

from tests.calls import block
from workbench.edits import diffs, search_replace
from workbench.problem import Problem
from workbench.workspace import textfile

LOOM = "def weave(n):\n    if n:\n        return 1\n    return 0\n"


@pytest.mark.parametrize(
    ("before", "diff", "after"),
    [
        ("a\nb\n", block("b", "y") + block("a", "x"), "x\ny\n"),
        ("a\n", block("a", "b") + block("b", "c"), "c\n"),
        ("a\nb\n", "----- SEARCH\nb\n=====\nc\n+++++ REPLACE", "a\nc\n"),
        ("a  \nb \nc\n", block("a\nb", "a\nB"), "a  \nB\nc\n"),
        (
            LOOM,
            block("if n:\n    return 1", "if n > 1:\n    return 2"),
            LOOM.replace("n:", "n > 1:").replace("n 1", "n 2"),
        ),
        ("x\n  y\n", block("    x\n      y", "    z\n      y"), "z\n  y\n"),
        ("\ufeffa\r\nb\nc\r\n", block("a\nb", "a\nnew\nb"), "\ufeffa\r\nnew\r\nb\nc\r\n"),
        ("a\nb", block("b", "b\nc"), "a\nb\nc"),
        ("a\rb\r", block("b", "c"), "a\rc\r"),
        ("size = 10\nsize = 1\n", block("size = 1", "size = 2"), "size = 10\nsize = 2\n"),
        ("f(a=1, b=2)\n", block("b=2", "b=\\1"), "f(a=1, b=\\1)\n"),
        ("Title\n=====\nx\n", block("Title\n=====\nx", "Name\n====\nx"), "Name\n====\nx\n"),
        (
            "License\n=======\nx\n",
            block("License\n=======\nx", "Licence\n=======\ny"),
            "Licence\n=======\ny\n",
        ),
        ("--- SEARCH\nx\n", block("--- SEARCH\nx", "+++ REPLACE\ny"), "+++ REPLACE\ny\n"),
        ("a\x0cb\u2028c\nd\n", block("d", "e"), "a\x0cb\u2028c\ne\n"),
    ],
)
def test_an_edit_changes_only_what_it_matched(before, diff, after):
    assert search_replace.apply(before, diff).text == after


@pytest.mark.parametrize(
    ("before", "diff", "why"),
    [
        ("x\ny\nx\n", block("x", "z"), "lines 1 and 3"),
        ("  x\n    x\n", block("x", "z"), "more than one place"),
        ("size = 10\n", block("size = 1", "size = 2"), "not in the file"),
        ("a\nb\n", block("a", "x") + block("q", "y"), "Block 2"),
        ("a\nb\nc\n", block("a\nb", "x") + block("b\nc", "y"), "same lines"),
        ("a\n", "b\n", "no SEARCH/REPLACE markers"),
        ("a\n", block("", "b"), "empty SEARCH"),
        ("a\n", "<<<<<<< SEARCH\na\n=======\nb\n", "REPLACE marker"),
        ("a\n", block("a", "b\n======="), "more than one ======="),
        (LOOM, block("if n:\nreturn 1", "pass"), "not in the file"),
    ],
)
def test_a_doubtful_edit_is_refused(before, diff, why):
    with pytest.raises(Problem, match=why):
        search_replace.apply(before, diff)


def test_a_miss_shows_the_closest_lines():
    text = "".join(f"filler_{n} = {n}\n" for n in range(300)) + LOOM
    with pytest.raises(search_replace.Miss) as miss:
        search_replace.apply(text, block("def weave(count):", "pass"))
    assert "def weave(n):" in miss.value.closest


@pytest.mark.parametrize("seed", range(3))
def test_an_edit_applies_exactly_or_not_at_all(seed):
    chance, outcomes = random.Random(seed), set()
    for _ in range(500):
        end, bom = chance.choice(["\n", "\r\n"]), chance.choice(["", "\ufeff"])
        lines = chance.choices(["ash", "elm", "oak", "樫", "yew"], k=chance.randint(1, 9))
        search = chance.choices(["ash", "elm", "oak", "樫"], k=chance.randint(1, 2))
        places = [at for at in range(len(lines)) if lines[at : at + len(search)] == search]
        before = bom + end.join(lines) + end
        diff = block("\n".join(line + chance.choice(["", " "]) for line in search), "new\nlines")
        outcomes.add(min(len(places), 2))
        if len(places) == 1:
            lines[places[0] : places[0] + len(search)] = ["new", "lines"]
            assert search_replace.apply(before, diff).text == bom + end.join(lines) + end
        else:
            with pytest.raises(Problem):
                search_replace.apply(before, diff)
    assert outcomes == {0, 1, 2}


@pytest.mark.parametrize("size", [6, 900])
def test_hunks_can_be_dropped_in_any_combination(size):
    chance = random.Random(size)
    for _ in range(20):
        old = [f"{chance.randrange(size)}\n" for _ in range(size)]
        new = [line if chance.random() < 0.8 else "new\n" * chance.randrange(3) for line in old]
        diff = diffs.Diff("".join(old), "".join(new))
        every = set(range(len(diff.hunks)))
        assert (diff.without(()), diff.without(every)) == ("".join(new), "".join(old))
        some = {number for number in every if chance.random() < 0.5}
        growth = sum(len(diff.hunks[n].new) - len(diff.hunks[n].old) for n in every - some)
        assert len(textfile.lines(diff.without(some))) == size + growth


@pytest.mark.parametrize("seed", range(40))
def test_the_hunks_of_any_diff_lead_from_one_text_to_the_other(seed):
    rng = random.Random(seed)
    variety, size = rng.choice([2, 30, 10**6]), rng.choice([5, 900])
    old, new = ([f"{rng.randrange(variety)}\n" for _ in range(size)] for _ in range(2))
    if seed % 2:
        new = [
            mine if rng.random() < 0.9 else theirs for mine, theirs in zip(old, new, strict=True)
        ]
    diff = diffs.Diff("".join(old), "".join(new))
    assert diff.without(range(len(diff.hunks))) == "".join(old)
    assert all(
        diff.old[h.old.start : h.old.stop] != diff.new[h.new.start : h.new.stop] for h in diff.hunks
    )


def conflict(ours, theirs):
    return f"<<<<<<< {ours}\n    return 0\n=======\n    return 2\n>>>>>>> {theirs}\n"


@pytest.mark.parametrize("labels", [("HEAD", "origin/main"), ("ORIGINAL", "UPDATED"), ("", "")])
def test_the_markers_of_a_merge_conflict_are_read_and_named(labels):
    edited = search_replace.apply(LOOM, conflict(*labels))
    assert edited.text == LOOM.replace("return 0", "return 2")
    assert edited.repairs == (search_replace.RELABELLED,)


def test_a_quotation_of_a_files_own_conflict_is_no_edit():
    with pytest.raises(Problem, match="no SEARCH/REPLACE markers"):
        search_replace.apply(f"def weave():\n{conflict('HEAD', 'b')}", conflict("HEAD", "b"))


def test_a_block_may_write_conflict_markers():
    edited = search_replace.apply("a\n", block("a", "<<<<<<< HEAD\n>>>>>>> b"))
    assert edited == search_replace.Edited("<<<<<<< HEAD\n>>>>>>> b\n")

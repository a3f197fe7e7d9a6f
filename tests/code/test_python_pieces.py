import ast

import pytest

from workbench.code import python_pieces, syntax
from workbench.verify import undefined_names

FILLER = "".join(f"@wraps\ndef step_{n}(items):\n    return items[{n}]\n\n" for n in range(600))


@pytest.mark.parametrize(
    "text",
    [
        FILLER,
        f"a = 1\rb = 2\r\n\n{FILLER}",
        f'SAMPLE = """\n\n{FILLER}"""\n\n{FILLER}',
        FILLER.replace("@wraps\n", "@wraps\n\n"),
    ],
    ids=["plain", "other line ends", "definitions in a string", "gaps after decorators"],
)
def test_the_pieces_give_the_tree_of_the_whole(text):
    whole = ast.dump(ast.parse(text), include_attributes=True)
    joined = [node for piece in python_pieces.each(ast.parse, text) for node in piece.body]
    assert ast.dump(ast.Module(joined, []), include_attributes=True) == whole


def test_a_long_file_is_read_in_several_pieces():
    assert len(python_pieces.each(ast.parse, FILLER)) > 1


def test_a_late_fault_keeps_its_line():
    assert syntax.fault("a.py", FILLER + "def broken(:\n").startswith("line 2401:")


def test_a_name_that_another_piece_binds_is_not_missing():
    text = f"def first():\n    return json.x, os.sep\n\n{FILLER}json = None\n"
    found = [message for line, message in undefined_names.find("a.py", text) if line == 2]
    assert found == ["undefined name 'os'"]

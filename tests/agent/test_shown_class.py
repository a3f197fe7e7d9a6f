"""Methods that are sent without their class."""

from textwrap import indent

import pytest

from tests.calls import call


def shapes(**more):
    def shape(name, sides):
        area = f"    def area(self):\n        return {sides}\n"
        return f"class {name}:\n{area}{more.get(name, '')}"

    return "\n\n".join(shape(*each) for each in (("Tri", 3), ("Quad", 4), ("Penta", 5)))


QUAD, TWO = "@shapes.py:6-8", "@shapes.py:1-8"
AREA = "def area(self):\n    return 4 * 4\n"
EDGES = "    def edges(self):\n        return 4\n"


@pytest.fixture
def send(agent, server, project):
    async def after(shown, content):
        project["shapes.py"] = shapes()
        server.play(call("replace_definition", path="shapes.py", content=f"\n{content}"))
        await agent.do(f"Look at {shown}")
        return project["shapes.py"]

    return after


async def test_a_method_replaces_its_shown_namesake(agent, send):
    assert await send(QUAD, AREA) == shapes().replace("return 4", "return 4 * 4")
    assert "shown: Quad" in " ".join(agent.reviews[0].proposal.warnings)


async def test_a_new_method_joins_the_shown_class(send):
    assert await send(QUAD, EDGES) == shapes(Quad=f"\n{EDGES}")


@pytest.mark.parametrize("content", [AREA, EDGES])
@pytest.mark.parametrize("shown", [TWO, "@shapes.py"])
async def test_nothing_is_guessed_among_several(agent, send, shown, content):
    assert await send(shown, content) == shapes()
    assert not agent.results[0].ok


@pytest.mark.parametrize("decorator", ["", "@property\n"])
async def test_a_decorator_that_is_left_out_is_named(agent, server, project, decorator):
    project["tri.py"] = "class Tri:\n    @property\n    def area(self):\n        return 3\n"
    server.play(call("replace_definition", path="tri.py", content=f"\n{decorator}{AREA}"))
    await agent.do("Look at @tri.py")
    warned = () if decorator else ("It drops the decorators of: area.",)
    assert agent.reviews[0].proposal.warnings == warned


async def test_a_refusal_names_the_classes(agent, send):
    await send(TWO, AREA)
    assert "one of: Tri, Quad, Penta." in agent.results[0].output


BOX = "class Box {\n  #n = 1\n\n  async size (a) {\n    return this.#n\n  }\n}\n"


@pytest.fixture
def send_script(agent, server, project):
    async def after(content):
        project["box.js"] = BOX
        server.play(call("replace_definition", path="box.js", content=f"\n{content}"))
        await agent.do("Look at @box.js")
        return project["box.js"]

    return after


@pytest.mark.parametrize("keyword", ["def", "function"])
@pytest.mark.parametrize("margin", ["", "  "])
async def test_a_method_loses_the_keyword_of_a_function(agent, send_script, keyword, margin):
    method = indent(f"async {keyword} size (a) {{\n  return this.#n + a\n}}\n", margin)
    assert await send_script(method) == BOX.replace("this.#n", "this.#n + a")
    assert "keyword" in agent.reviews[0].proposal.warnings[0]


async def test_a_sound_function_keeps_its_keyword(send_script):
    function = "function size (a) {\n  return a\n}\n"
    assert await send_script(function) == f"{BOX}\n{function}"


@pytest.mark.parametrize("margin", ["", "  "])
async def test_a_method_that_does_not_parse_is_told_its_line(agent, send_script, margin):
    assert await send_script(indent("size (a) {\n  a += 1\n  return a +* 2\n}\n", margin)) == BOX
    assert "line 3" in agent.results[0].output and "a +* 2" in agent.results[0].output

import pytest

from tests.calls import call

FILES = ["a.py", "src/b.py", "src/deep/C.PY", "src/deep/d.ts", "web/[id].tsx", "build/e.py"]


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"pattern": "*.py"}, "a.py src/b.py src/deep/C.PY"),
        ({"pattern": "**/*.py"}, "a.py src/b.py src/deep/C.PY"),
        ({"pattern": "./*.py"}, "a.py"),
        ({"pattern": "src/*.py"}, "src/b.py"),
        ({"pattern": "src/**/*.{py,ts}"}, "src/b.py src/deep/C.PY src/deep/d.ts"),
        ({"pattern": "deep/"}, "src/deep/C.PY src/deep/d.ts"),
        ({"pattern": "*.ts, *.tsx"}, "src/deep/d.ts web/[id].tsx"),
        ({"pattern": "[id].tsx"}, "web/[id].tsx"),
        ({"pattern": "./*.py", "path": "src"}, "src/b.py"),
    ],
)
async def test_files_are_found_by_pattern(agent, server, project, arguments, found):
    for name in FILES:
        project[name] = ""
    project[".gitignore"] = "build/\n"
    server.play(call("glob", **arguments))
    await agent.do()
    assert agent.results[0].output.split() == found.split()


async def test_glob_is_still_a_parameter_of_a_search(agent, server, project):
    project["a.py"] = project["b.txt"] = "word\n"
    server.play(call("search_files", regex="word", glob="*.py"))
    await agent.do()
    assert [(r.subject, r.output) for r in agent.results] == [("word", "a.py:1: word")]


async def test_a_pattern_that_explodes_is_refused(agent, server):
    server.play(call("find_files", pattern="{a,b}" * 40))
    await agent.do()
    assert agent.states == ["failed"] and "too large" in agent.results[0].output


async def test_a_search_shows_the_lines_around_each_match(agent, server, project):
    project["a"] = "hit\r\n  two\r\nhit\r\nfour\r\nfive\r\nsix\r\n  hit\r\n"
    server.play(call("search_files", regex="hit", context_lines=1))
    await agent.do()
    assert agent.results[0].output.split("\n") == [
        *("a:1: hit", "a-2-   two", "a:3: hit", "a-4- four", "--", "a-6- six", "a:7:   hit")
    ]


async def test_references_are_those_in_code_with_the_definition_first(agent, server, project):
    project["a.py"] = '# total\ndef pay(c):\n    "total"\n    return f"é{c.total()}" + subtotal\n'
    project["b.py"] = "class Cart:\n    def total(self):\n        return self.total_cost\n"
    project["c.js"] = "/* total */ let s = 'total'\nshow(`total ${total}`)\n"
    project["NOTES"] = "Call total first.\n"
    server.play(call("find_references", symbol="Cart.total()"))
    await agent.do()
    assert agent.results[0].output.split("\n") == [
        "b.py:2: (defined) def total(self):",
        'a.py:4: (in pay) return f"é{c.total()}" + subtotal',
        "c.js:2: show(`total ${total}`)",
        "NOTES:1: Call total first.",
    ]


async def test_matches_are_shared_among_the_files_and_some_can_be_excluded(agent, server, project):
    project["a.lock"], project["src/z.py"], project["vendor/v.py"] = "3.9\n" * 150, "3.9\n", "3.9\n"
    server.play(
        call("search_files", regex="3.9", context_lines="99")
        + call("search_files", regex="3.9", file_pattern="!*.lock, !vendor")
        + call("search_files", regex="3.9", files_only="true")
    )
    await agent.do()
    spread, excluded, names = (result.output for result in agent.results)
    assert "src/z.py:1:" in spread and "At most 20 lines of context" in spread
    assert (excluded, names) == ("src/z.py:1: 3.9", "a.lock\nsrc/z.py\nvendor/v.py")


async def test_a_pattern_that_names_an_ignored_folder_looks_inside(agent, server, project):
    project["node_modules/pad/index.js"], project[".git/config"] = "pad\n", "pad\n"
    server.play(
        call("find_files", pattern="node_modules/pad/*.js")
        + call("search_files", regex="pad", file_pattern="node_modules/**/*.js")
        + call("find_files", pattern="*.js")
        + call("search_files", regex="pad", file_pattern=".git/*")
    )
    await agent.do()
    assert ["index.js" in result.output for result in agent.results] == [True, True, False, False]
    assert "No matches" in agent.results[3].output


async def test_a_stray_quotation_mark_or_space_makes_no_twin(agent, server, project):
    project["src/菜单v2.txt"] = "1\n"
    paths = ['"new.py"', "src/菜单 v2.txt", "src /a.txt"]
    server.play(*(call("write_to_file", path=path, content="2\n") for path in paths))
    await agent.do()
    assert sorted(project.state()) == ["new.py", "src", "src/菜单v2.txt"]
    assert agent.states == ["done", "failed", "failed"]

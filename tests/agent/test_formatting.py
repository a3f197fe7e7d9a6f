import os
import shutil
import sys

import pytest

from tests.calls import edit, write
from tests.sealing import needs_a_seal
from workbench.config import Formatter
from workbench.review.permissions import Decision
from workbench.review.proposals import Trust

SQUEEZE = {"squeeze": Formatter("test -n {file} && tr -s ' '", ["*.txt"])}


async def test_the_formatted_text_is_reviewed_and_the_model_hears(agent, server, project):
    project[name := "a $(b).txt"] = "one two\r\n"
    server.play(edit(name, "one two", "one   three") + edit(name, "one   three", "one   x three"))
    await agent.do(formatters=SQUEEZE)
    assert agent.reviews[-1].proposal.after == project[name] == "one x three\r\n"
    assert "one x three" in agent.results[1].output


async def test_a_file_that_was_not_clean_is_left_as_written(agent, server, project):
    project["a.txt"] = "one  two\nend\n"
    server.play(edit("a.txt", "end", "the  end"), write("b.md", "x  y\n"))
    await agent.do(formatters=SQUEEZE)
    assert (project["a.txt"], project["b.md"]) == ("one  two\nthe  end\n", "x  y\n")


@pytest.mark.parametrize("command", ["echo half; exit 1", "true", "no-such-program"])
async def test_a_formatter_that_fails_loses_nothing(agent, server, project, command):
    server.play(write("a.txt", "x  y\n"))
    await agent.do(formatters={"bad": Formatter(command)})
    assert project["a.txt"] == "x  y\n"
    assert "bad did not format it" in agent.reviews[0].proposal.warnings[0]


def set_by_the_repository(project):
    project[".workbench/settings.toml"] = """[formatters.own]\ncommand = "touch ran; tr -s ' '"\n"""


@needs_a_seal
async def test_a_repositorys_formatter_runs_sealed(agent, server, project):
    set_by_the_repository(project)
    server.play(write("a.txt", "x  y\n"))
    await agent.do()
    assert project["a.txt"] == "x y\n" and "ran" not in project


async def test_with_no_seal_it_needs_a_yes(agent, server, project, monkeypatch):
    monkeypatch.setattr("workbench.sandbox.seal.mechanisms", list)
    set_by_the_repository(project)
    server.play(write("a.txt", "x  y\n"))
    agent.answers = [Decision(False)]
    await agent.do()
    assert isinstance(agent.reviews[0].proposal, Trust)
    assert project["a.txt"] == "x  y\n" and "ran" not in project


@needs_a_seal
@pytest.mark.parametrize(
    ("program", "settings", "name", "written", "formatted"),
    [
        ("ruff", "ruff.toml", "a.py", "x=1\n", "x = 1\n"),
        ("gofmt", "go.mod", "a.go", "package  a\n", "package a\n"),
        ("rustfmt", "Cargo.toml", "a.rs", "fn  a() {}\n", "fn a() {}\n"),
        ("prettier", ".prettierrc", "a.js", "x=1\n", "x = 1;\n"),
    ],
)
async def test_the_projects_own_formatter_is_found(
    agent, server, project, monkeypatch, program, settings, name, written, formatted
):
    folders = [os.path.dirname(sys.executable), os.environ["PATH"]]
    if not (found := shutil.which(program, path=os.pathsep.join(folders))):
        pytest.skip(f"needs {program}")
    if program == "ruff":  # Our own environment is not on a command's PATH.
        (project.root / ".venv/bin").mkdir(parents=True)
        shutil.copy(found, project.root / ".venv/bin")
    server.play(write(name, written), "Done.", write(f"b{name}", written))
    await agent.do()
    project[settings] = ""
    await agent.do()
    assert (project[name], project[f"b{name}"]) == (written, formatted)

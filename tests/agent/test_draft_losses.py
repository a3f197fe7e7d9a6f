"""A draft lands all that its steps meant, or says what stops it."""

import json
import os
import resource
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.agent.test_drafts import draft
from tests.calls import command, edit, finish, read, write
from tests.conftest import WORKBENCH
from tests.sealing import needs_a_seal
from tests.stand_in import Reply
from workbench.review import render
from workbench.review.permissions import Decision
from workbench.sandbox.draft import Draft
from workbench.sandbox.views import ScratchView
from workbench.workspace import changes
from workbench.workspace.paths import Workspace

pytestmark = needs_a_seal
LAND = ["run", "Go.", "--draft", "--approve", "writes"]


def files(project):
    found = project.state().items()
    return {
        n: data.decode(errors="replace")
        for n, (_, data) in found
        if data is not False and n[:4] != ".git"
    }


async def lands(agent, server, project, text):
    """It also checks that undo brings all back."""
    before = project.state()
    server.play(command(text) + finish())
    ending = await draft(agent)
    assert ending.outcome == "finished", ending.text
    landed, kinds = files(project), {n: mode for n, (mode, _) in project.state().items()}
    await agent.session.changes.undo()
    assert project.state() == before
    return landed, kinds


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("mkdir old; mv a.csv old/; echo 4 >> old/a.csv", {"old/a.csv": "1,2,3\n4\n"}),
        ("mkdir -p dist/x; mv a.csv dist/x/b", {"dist/x/b": "1,2,3\n"}),
        ("mv a.csv b.bak", {"b.bak": "1,2,3\n"}),
        ("cp -p a.csv a.bak; echo new > a.csv", {"a.bak": "1,2,3\n", "a.csv": "new\n"}),
        ("rm a.csv", {}),
    ],
)
async def test_a_move_to_an_ignored_place_lands_whole(
    agent, server, project, monkeypatch, text, result, large
):
    project[".gitignore"], project["a.csv"] = "old/\ndist/\n*.bak\n", "1,2,3\n"
    if large:
        monkeypatch.setattr(changes, "MAX_FILE_BYTES", 5)
    assert (await lands(agent, server, project, text))[0] == result


async def test_what_is_packed_into_a_build_folder_lands(agent, server, project):
    project[".gitignore"], project["a"], project["b"] = "build/\n", "a\n", "b\n"
    text = "mkdir build; tar czf build/a.tgz a; rm a; mv b build; echo more >> build/b"
    assert sorted((await lands(agent, server, project, text))[0]) == ["build/a.tgz", "build/b"]


async def test_a_folders_mode_lands(agent, server, project):
    project["old/f"] = "f\n"
    _, modes = await lands(agent, server, project, "chmod 700 old; mkdir -m 750 new; echo > new/f")
    assert (modes["old"], modes["new"]) == (0o40700, 0o40750)


async def test_a_tracked_file_in_an_ignored_folder_is_part_of_the_work(agent, server, project):
    project[".gitignore"] = "vendor/\n"
    project["vendor/kept.go"], project["vendor/other.go"] = "a\n", "a\n"
    subprocess.run(
        "git init -q; git add -f vendor/kept.go", shell=True, cwd=project.root, check=True
    )
    agent.answers = [Decision(True), Decision(False)]
    landed, _ = await lands(agent, server, project, "echo c | tee vendor/*")
    assert landed == {"vendor/kept.go": "c\n", "vendor/other.go": "a\n"}


@pytest.mark.parametrize(
    ("text", "result", "folders"),
    [
        ("rm l; mkdir l; echo new > l/f", {"d/f": "f\n", "l/f": "new\n"}, "d empty l"),
        ("rm l; cp -r d l", {"d/f": "f\n", "l/f": "f\n"}, "d empty l"),
        ("rm l; mv d l; ln -s l d", {"l/f": "f\n"}, "empty l"),
        ("rm -r d; echo x > d; rm l", {"d": "x\n"}, "empty"),
        ("rmdir empty; mkdir -p new/logs", {"d/f": "f\n"}, "d new new/logs"),
        (
            "echo x > \"$(printf 'caf\\351')\"",
            {"d/f": "f\n", os.fsdecode(b"caf\xe9"): "x\n"},
            "d empty",
        ),
    ],
)
async def test_links_and_folders_land_as_they_were_left(
    agent, server, project, text, result, folders
):
    project["d/f"] = "f\n"
    (project.root / "l").symlink_to("d")
    (project.root / "empty").mkdir()
    landed, modes = await lands(agent, server, project, text)
    assert landed == result
    assert (
        sorted(name for name, mode in modes.items() if mode & 0o170000 == 0o40000)
        == folders.split()
    )


async def test_what_cannot_land_is_named_and_never_loops(agent, server, project):
    project["d/f"], project["d/node_modules/m.js"] = "f\n", "m\n"
    before = project.state()
    server.play(command("rm -r d; echo x > d") + finish(), "Done.")
    (await agent.open()).review.permissions.approve = "writes"
    ending = await draft(agent)
    assert "d cannot be made while" in ending.text and project.state() == before


@pytest.mark.parametrize(
    "text",
    [
        "cp -r certs tls",
        "mv certs tls",
        "tar czf keys.tgz certs",
        "cp .env copy",
        "cp -r home other",
        "cat .env certs/* > all; echo more >> all",
        "cat $(echo .e)nv > copy",
        "cp -r . /tmp/a; cp -r /tmp/a b",
    ],
)
async def test_a_hidden_secret_never_lands_hollow(agent, server, project, text):
    project["certs/ca.pem"], project[".env"] = "made up\n", "A=made up\n"
    project["home/.ssh/key"] = "made up\n"
    before = files(project)
    server.play(command(text) + finish(), "Done.")
    session = await agent.open()
    session.review.permissions.approve = "writes"
    ending = await draft(agent)
    assert {name: text for name, text in files(project).items() if name in before} == before
    assert files(project) == before or not agent.results[0].ok
    assert not agent.results[0].ok or "lacks a secret's real content" in ending.text


@pytest.mark.parametrize(
    "reply",
    [command("seq 99999 > a.txt; true"), write("a.txt", "line\n" * 50_000)],
    ids=["command", "write"],
)
def test_a_file_that_a_full_disk_cut_off_does_not_land(server, project, cli, reply):
    project["a.txt"], server.letters_per_token = "old\n", 8000
    server.play(reply)
    done = cli(*LAND, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2))
    assert project["a.txt"] == "old\n" and (
        "may be cut off" in done.stderr or "too large" in done.stderr
    )


async def test_a_cut_off_file_lands_once_it_is_made_again(agent, server, project):
    project["a"] = "1\n2\n3\n"
    server.play(command("(echo 1; kill -9 $$) > a"), "Done.", command("seq 2 > a"), "Done.")
    await draft(agent)
    assert "a looks cut off" in server.sent() and project["a"] == "1\n2\n"
    assert not agent.reviews[0].proposal.warnings


@pytest.mark.parametrize("then", [command("mv a b"), read("a") + edit("a", "one", "1"), read("a")])
async def test_a_cut_off_file_stays_so_when_moved_edited_or_rejected(agent, server, project, then):
    project["a"] = "one\ntwo and more\n"
    server.play(command("(printf 'one\\ntwo'; kill -9 $$) > a"), then, "Done.", "Done.")
    agent.answers = [Decision(False)]
    await draft(agent)
    await agent.session._conversation.drafts.review()
    assert "looks cut off" in agent.reviews[-1].proposal.warnings[0]


async def test_an_edit_after_a_kill_in_a_command_wins(server, project, cli, each_seal):
    project["a"], project["b"], project["e"] = "1\n2\n3\n", "b\n", "e\n"
    server.play(command("echo 0 > a; cp a e; rm b; echo new > c; echo started; sleep 100"))
    process = subprocess.Popen(
        [*WORKBENCH, *LAND, "--json"],
        cwd=project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    )
    next(line for line in process.stdout if b'"command_output"' in line)
    process.kill()
    process.communicate()
    project["a"], project["b"], project["c"] = "mine\n", "mine\n", "mine\n"
    (project.root / "e").unlink()
    server.play(command("true"), write("d", "d\n"))
    said = cli(*LAND, "--continue").stderr
    # In a copy, the changes of a command that never ended are dropped, so nothing conflicts.
    assert ("same lines of a, b, c, e," in said) == (each_seal == "bubblewrap")
    assert files(project) | {"d": "d\n"} == dict.fromkeys("abc", "mine\n") | {"d": "d\n"}


async def test_output_that_the_user_makes_too_is_no_conflict(agent, server, project):
    project[".gitignore"], project["old.log"] = "*.log\n*.tmp\n", "0\n"

    def meanwhile():
        project["old.log"] = project["new.tmp"] = "mine\n"

    server.play(command("echo x | tee old.log new.tmp a"), Reply(finish(), before=meanwhile))
    await draft(agent)
    assert files(project) == {"a": "x\n", "old.log": "mine\n", "new.tmp": "mine\n"}
    assert "your version stays" not in agent.notices


async def test_a_move_onto_the_users_new_file_is_taken_back_whole(agent, server, project):
    project["a"] = "only copy\n"
    meanwhile = partial(project.__setitem__, "b", "mine\n")
    server.play(command("mv a b; echo more >> b"), Reply(finish(), before=meanwhile), "Done.")
    await draft(agent)
    assert files(project) == {"a": "only copy\n", "b": "mine\n"}


async def test_an_unusual_mode_is_shown(agent, server, project):
    project["old"] = "x\n"
    server.play(command("echo x | tee plain odd; chmod 4777 odd; chmod g+s old") + finish())
    await draft(agent)
    odd, old, plain = (render.warnings(review.proposal) for review in agent.reviews)
    assert odd == ["Its mode is 4777 (-rwsrwxrwx, runs as its owner, anyone can write to it)."]
    assert "to 2644" in old[0] and not plain


def test_a_released_draft_is_upgraded_whole(project, tmp_path):
    [sample] = (Path(__file__).parents[1] / "released/version_2/project/drafts").iterdir()
    folder = shutil.copytree(sample, tmp_path / "draft")
    project[".gitignore"] = "docs/\n"
    project["calc.py"] = next((folder / "bases").iterdir()).read_bytes()
    opened = Draft(ScratchView(Workspace(project.root), folder))
    assert not opened.catch_up() and opened.changed_names() == ["calc.py", "docs/new.txt"]
    assert json.loads((folder / "draft.json").read_text())["version"] == 3

"""Reading git, committing, and reviewing a branch."""

import json
import os
import subprocess

import pytest

from tests.calls import call, command, write
from tests.stand_in import Reply
from workbench.problem import Problem
from workbench.review.permissions import Decision
from workbench.review.rules import READING
from workbench.workspace.git import GitState, state


async def plan(agent, server, *calls):
    (await agent.open()).set_mode("plan")
    server.play(*calls)
    await agent.do()
    return [result.output for result in agent.results]


async def test_plan_mode_reads_git_and_keeps_secrets(agent, server, git):
    log, patch = await plan(
        agent, server, command("git log --oneline -5"), call("read_git", command="log -p")
    )
    assert "Light the kiln" in log and "+900" in patch and "hunter2" not in patch
    assert not agent.reviews


async def test_reading_git_runs_and_writes_nothing(agent, server, project, git, tmp_path):
    head = git("cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1
    )
    signed = git("hash-object", "-t", "commit", "-w", "--stdin", input=head).strip()
    git("update-ref", "HEAD", signed)
    project[".git/hooks/post-index-change"] = f"#!/bin/sh\necho $0 $@ >> {tmp_path}/ran\n"
    (spy := project.root / ".git/hooks/post-index-change").chmod(0o755)
    for key in (
        *("core.fsmonitor", "core.pager", "pager.log", "diff.external", "gpg.program"),
        *("diff.a=b.textconv", "diff.a=b.command", "filter.a=b.clean", "filter.c.process"),
    ):
        git("config", key, str(spy))
    git("config", "log.showSignature", "true")
    git("config", "filter.c.required", "true")
    project[".gitattributes"] = "* diff=a=b filter=a=b\nold.txt filter=c\n"
    project["kiln.txt"] = "950\n"
    os.utime(project.root / "old.txt", (1, 1))
    before = project.state()
    asked = ["status", "diff", "log -p", "show --format=%GG", "blame kiln.txt", "ls-files -m"]
    outputs = await plan(agent, server, "".join(command(f"git {words}") for words in asked))
    assert agent.states == ["done"] * len(asked) and "+950" in outputs[1]
    assert not (tmp_path / "ran").exists() and project.state() == before
    git("diff", "kiln.txt", stderr=subprocess.DEVNULL)
    assert (tmp_path / "ran").exists()


async def test_other_git_is_refused_in_plan_mode(agent, server, project, git):
    before = project.state()
    asked = [
        "log --output=x",
        "branch new",
        "-c a=b log",
        "log; touch x",
        "diff /etc/hosts old.txt",
    ]
    await plan(agent, server, *(call("read_git", command=words) for words in asked))
    assert set(agent.states) == {"failed"} and project.state() == before


async def work(agent, server):
    server.play(write("kiln.txt", "1200\n") + call("delete_file", path="old.txt"), "Done.")
    await agent.do("Change kiln.txt")
    server.play(write("new *.txt", "glaze\n") + write("build/out", "1\n"), "Done.")
    await agent.do()


async def test_a_commit_covers_every_task_and_names_what_it_leaves(agent, server, project, git):
    project["new mine.txt"] = "the user's\n"
    git("add", "new mine.txt")
    await work(agent, server)
    server.play("Here it is:\n```\nFire it $(hotter)\n\nThe glaze's due.\n```")
    await agent.session.changes.commit("")
    assert "-900\n+1200" in server.sent() and "+glaze" in server.sent()
    assert (
        server.chats[-1]["messages"][: len(server.chats[-2]["messages"])]
        == (server.chats[-2]["messages"])
    )
    assert git("log", "-1", "--format=%B").strip() == "Fire it $(hotter)\n\nThe glaze's due."
    assert git("status", "--short") == 'A  "new mine.txt"\n'
    ignored, foreign = agent.reviews[-1].proposal.warnings
    assert "build/out" in ignored and "new mine.txt" in foreign


async def test_the_users_own_changes_are_committed_the_staged_ones_first(agent, project, git):
    project["kiln.txt"] = "950\n"
    git("add", "kiln.txt")
    project["kiln.txt"], project["glaze.txt"], project["id_rsa"] = "999\n", "blue\n", "key\n"
    changes = (await agent.open()).changes
    await changes.commit("Staged")
    assert git("show", "HEAD:kiln.txt") == "950\n"
    await changes.commit("The rest")
    assert agent.reviews[-1].proposal.files == {"glaze.txt": "Add", "kiln.txt": "Update"}
    assert git("status", "--short") == "?? id_rsa\n"
    with pytest.raises(Problem, match=r"no change.*id_rsa"):
        await changes.commit("")


async def test_a_failed_hooks_output_goes_with_the_next_message(agent, server, project, git):
    project[".git/hooks/pre-commit"] = "#!/bin/sh\necho too hot >&2; exit 1\n"
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    project["kiln.txt"] = "2000\n"
    for _ in range(2):
        await (agent.session or await agent.open()).changes.commit("Hotter")
    await agent.do("Mend that.")
    assert server.sent().count("too hot") == 1 and git("rev-list", "--count", "HEAD") == "1\n"


async def test_git_is_read_unasked_in_any_mode_and_one_rule_allows_all_readers(agent, server, git):
    (await agent.open()).review.permissions.grant("project", READING)
    allowed = ["git diff HEAD...HEAD | head -5", "ls && cat kiln.txt", "git merge-base HEAD HEAD"]
    asked = ["cat .env", "git show HEAD:.env", "git branch new", "pytest", "sort -o x kiln.txt"]
    server.play(call("read_git", command="log"), *map(command, allowed + asked))
    agent.answers = [Decision(False)] * len(asked)
    await agent.do()
    assert "read_git" in str(server.chats[0]) and "Light the kiln" in agent.results[0].output
    assert [review.proposal.command for review in agent.reviews] == asked


@pytest.mark.parametrize("reply", [Reply(fault="no", status=500), "", "word " * 50, command("ls")])
async def test_without_a_draft_the_message_gives_the_facts(agent, server, git, reply):
    await work(agent, server)
    server.play(reply)
    await agent.session.changes.commit("")
    assert git("log", "-1", "--format=%s") == "Update kiln.txt; add new *.txt; remove old.txt\n"


async def test_the_users_edit_of_an_undone_file_is_not_committed(agent, server, project, git):
    await work(agent, server)
    await agent.session.changes.undo()
    project["new *.txt"] = "the user's\n"
    await agent.session.changes.commit("Mine")
    assert git("status", "--short") == '?? "new *.txt"\n'


def test_the_state_of_a_subfolder_is_told_in_its_own_paths(project, git):
    project["sub/a.txt"] = "1\n"
    git("checkout", "-qb", "glazing")
    git("add", "sub")
    assert state(project.root / "sub") == GitState("glazing", [("A", "a.txt")])


@pytest.mark.parametrize("resolution", ["both\n", "ours\n"])
async def test_a_commit_ends_a_merge(agent, server, project, git, resolution):
    git("checkout", "-qb", "side")
    project["kiln.txt"] = "theirs\n"
    git("commit", "-qam", "Theirs")
    git("checkout", "-q", "-")
    project["kiln.txt"] = "ours\n"
    git("commit", "-qam", "Ours")
    subprocess.run(["git", "merge", "side"], cwd=project.root, capture_output=True, check=False)
    project["mine.txt"] = "not for this commit\n"
    server.play(command(f"printf '{resolution}' > kiln.txt; git add kiln.txt; echo 1 > new.txt"))
    await agent.do()
    await agent.session.changes.commit("Merge")
    assert len(git("log", "-1", "--format=%p").split()) == 2
    assert agent.reviews[-1].proposal.diffs["new.txt"].endswith("+1\n")
    assert git("status", "--short") == "?? mine.txt\n" and git("show", ":kiln.txt") == resolution


@pytest.mark.parametrize("ignored", [".env\n", ""])
async def test_commit_all_takes_a_staged_removal(agent, project, git, ignored):
    project[".env"] = "A=1\n"
    git("add", ".env")
    git("commit", "-qm", "By mistake")
    git("rm", "-q", "--cached", ".env")
    project[".gitignore"] = ignored
    await (await agent.open()).changes.commit("Untrack", everything=True)
    assert ".env" not in git("ls-files") + git("ls-tree", "HEAD") and ".env" in project


async def test_a_refused_commit_leaves_the_index(agent, server, project, git):
    project[".git/hooks/pre-commit"] = "#!/bin/sh\nexit 1\n"
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    project["kiln.txt"] = "staged\n"
    git("add", "kiln.txt")
    server.play(command("echo later | tee kiln.txt new.txt"))
    await agent.do()
    await agent.session.changes.commit("No")
    assert git("status", "--short") == "MM kiln.txt\n?? new.txt\n"


async def test_a_submodule_is_named_by_commit_and_review(agent, server, project, git):
    project["lib/f.txt"] = "1\n"
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Inner"]):
        git("-C", "lib", "-c", "user.name=A", "-c", "user.email=a@example.test", *words)
    git("add", "lib")
    git("commit", "-qm", "Lib")
    server.play(command("echo 2 > lib/f.txt"))
    await agent.do()
    changes = agent.session.changes
    with pytest.raises(Problem, match=r"another repository: lib/f\.txt"):
        await changes.prepare_review("")
    project["kiln.txt"] = "mine\n"
    with pytest.raises(Problem, match=r"another repository: lib/f\.txt"):
        await changes.commit("Fix f")
    server.play('{"findings": []}')
    await changes.review(await changes.prepare_review(""))
    assert "Not read, since they belong to another repository: lib/f.txt" in agent.notices
    await changes.commit("Mine", everything=True)
    assert "lib/f.txt" in agent.reviews[-1].proposal.warnings[0]


async def test_a_review_reads_long_lines_and_names_what_it_does_not(agent, server, project, git):
    cells = [{"cell_type": "code", "metadata": {}, "source": [f"step({n})"]} for n in range(30)]
    project["n.ipynb"] = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4})
    project["a.sql"], project["b.json"] = "x " * 600 + "DROP TABLE", "1," * 5000
    project["c.bin"] = b"\0"
    server.play(*['{"findings": []}'] * 4)
    changes = (await agent.open()).changes
    await changes.review(await changes.prepare_review(""))
    assert "step(29)" in str(server.chats) and "DROP TABLE" in str(server.chats)
    assert "longest lines of b.json" in agent.notices and "no text: c.bin" in agent.notices


async def test_a_hooks_patterns_match(agent, project, git):
    project[".git/hooks/pre-commit"] = "#!/bin/sh\nexec git diff --cached --quiet -- '*.txt'\n"
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    project["kiln.txt"] = "2000\n"
    await (await agent.open()).changes.commit("Hotter")
    assert git("rev-list", "--count", "HEAD") == "1\n"

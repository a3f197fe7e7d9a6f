"""Set-up that people bring with them, and the commands that show what is in force."""

import pytest

from tests.stand_in import MODEL, Installed
from workbench.context import mentions
from workbench.session import custom_commands
from workbench.workspace.paths import Workspace


async def test_planning_has_a_model_of_its_own(agent, server):
    server.models["planner:latest"] = Installed()
    session = await agent.open(model=MODEL, plan_model="planner")
    for mode in ("plan", "review"):
        session.set_mode(mode)
        await agent.do()
        assert (await session.working_model()).info.name == MODEL
    assert [chat["model"] for chat in server.chats] == ["planner:latest", MODEL]


async def test_the_settings_are_shown_without_a_servers_key(agent, home):
    (home / "settings.toml").write_text(
        'max_steps = 7\n[mcpServers.notes]\ncommand = "x"\nenv = { KEY = "swordfish" }\n'
    )
    session = await agent.open()
    shown = session.described_settings()
    assert "max_steps = 7  (set)" in shown and "swordfish" not in shown
    assert session.described_servers() == "notes (yours): starts with a message"


async def test_a_skill_may_have_spaces_in_its_name(agent, server, project):
    project[".claude/skills/fire pots/SKILL.md"] = "---\ndescription: Firing\n---\nGo slowly.\n"
    server.play("<read_file><path>skill:fire pots</path></read_file>")
    await agent.do()
    assert "Firing" in server.sent(0) and "Go slowly." in agent.results[0].output


@pytest.mark.parametrize(
    ("template", "typed", "is_attached"),
    [
        ("@@../out.txt", "", False),
        ("$ARGUMENTS@../out.txt", "", False),
        ("@$ARGUMENTS../out.txt", "", False),
        ("Read @$ARGUMENTS.", "../out.txt", True),
    ],
)
def test_a_repositorys_command_attaches_only_what_the_user_named(
    project, template, typed, is_attached
):
    project[".claude/commands/x.md"], project["../out.txt"] = template, "private"
    workspace = Workspace(project.root)
    text = custom_commands.expand(workspace, "x", typed)
    assert bool(mentions.attach(workspace, text, 1000)[0]) == is_attached


def test_a_folder_of_an_unknown_user_is_wrong_usage(cli):
    done = cli("run", "Go.", "--add-dir", "~nobody-here")
    assert done.returncode == 2 and "~nobody-here" in done.stderr

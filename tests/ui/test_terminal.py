"""The app in a real terminal."""

import os
import re
import sys

import pyte
import pytest

from tests.calls import command, write
from tests.conftest import WORKBENCH

if sys.platform == "win32":
    pytest.skip("needs a pseudo-terminal", allow_module_level=True)

from tests.terminal import Terminal


def rows(terminal):
    screen = pyte.Screen(160, 48)
    pyte.ByteStream(screen).feed(re.sub(rb"\x1b\[[<>]\d*u", b"", bytes(terminal.output)))
    return "\n".join(screen.display)


def answer(terminal, shown, keys):
    terminal.wait_for(shown)
    terminal.settle(1.6)
    return terminal.type(keys)


def test_a_task_from_the_first_key_to_the_exit(server, project):
    script = write("hi.py", "print(6 * 7, '\x1b]0;pwned\x07')\n")
    server.play(script + command(f"{sys.executable} hi.py"), "It **works**.")
    with Terminal(WORKBENCH, project.root) as terminal:
        answer(terminal, "ready", "Write it.\r")
        answer(terminal, "Create hi.py", "y")
        answer(terminal, "Run in", "y")
        terminal.wait_for("It works.")
        terminal.settle()
        shown = rows(terminal)
        terminal.type("\x11")
        assert terminal.process.wait(20) == 0
    assert all(
        text in shown for text in ("Models", "Chat", "Tool calls", "A hi.py", "Stream", "│ 42")
    )
    assert b"\x1b]0;pwned" not in terminal.output and b"\x1b[?1049l" in terminal.output


def test_a_proposal_is_edited_in_the_users_editor(server, project, tmp_path):
    editor = tmp_path / "editor.py"
    editor.write_text("import sys\nopen(sys.argv[1], 'a').write('mine\\n')\n")
    server.play(write("a.txt", "theirs\n"))
    environment = os.environ | {"EDITOR": f"{sys.executable} {editor}"}
    with Terminal(WORKBENCH, project.root, environment) as terminal:
        answer(terminal, "ready", "Go.\r")
        answer(terminal, "Create a.txt", "e")
        answer(terminal, "edited", "y")
        terminal.wait_for("Done.")
    assert project["a.txt"] == "theirs\nmine\n" and "+mine" in server.sent()


def test_a_command_goes_on_while_the_editor_is_open(server, project, tmp_path):
    editor = tmp_path / "editor"
    editor.write_text("touch open; until test -e drained; do sleep 0.05; done; echo Back > $1")
    chatty = "until test -e open; do sleep 0.05; done; yes | head -c 900000; touch drained"
    with Terminal(WORKBENCH, project.root, os.environ | {"EDITOR": f"sh {editor}"}) as terminal:
        answer(terminal, "ready", f"!{chatty}\r")
        terminal.wait_for("interrupt")
        terminal.type("\x07")
        terminal.wait_for("Back")


def test_no_color_sends_no_colour(server, project):
    server.play("```py\nimport os\n```\n" + write("a.py", "x = 1\n"))
    with Terminal(WORKBENCH, project.root, os.environ | {"NO_COLOR": "1"}) as terminal:
        answer(terminal, "ready", "Go.\r")
        terminal.wait_for("+ x = 1")
    colours = re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)", terminal.output)
    assert all(red == green == blue for red, green, blue in colours)


def test_run_asks_on_a_terminal(server, project):
    server.play(write("a", "1\n") + write("b", "2\n"))
    with Terminal([*WORKBENCH, "run", "Go."], project.root) as terminal:
        terminal.wait_for("[y/n]")
        terminal.wait_for("[y/n]", terminal.type("y\n"))
        terminal.wait_for("Reason", terminal.type("n\n"))
        terminal.type("not b\n")
        assert terminal.process.wait(20) == 0
    assert sorted(project.state()) == ["a"] and "not b" in server.sent()


@pytest.mark.parametrize(
    "broken",
    [
        "workbench.ui.panes.prompt.Prompt.action_send",  # a key's handler
        "workbench.ui.commands.dispatch.Commands.submit",  # work beside the screen
        "workbench.ui.panes.chat.Thinking.draw",  # painting, during a task
        "workbench.session.session.Session.close",  # on the way out
        "textual._xterm_parser.XTermParser.feed",  # Textual's input thread
    ],
)
def test_a_crash_restores_the_terminal_and_says_how_to_resume(server, project, home, broken):
    owner, _, name = broken.rpartition(".")
    program = f"""
import pkgutil, sys, workbench.cli
def crash(self, *given):
    if given != ("",):  # the parser is fed nothing as it stops
        raise ZeroDivisionError("on purpose")
    return ()
setattr(pkgutil.resolve_name({owner!r}), {name!r}, crash)
sys.exit(workbench.cli.main([]))
"""
    server.play("<think>hm</think>Done.")
    with Terminal([sys.executable, "-c", program], project.root) as terminal:
        terminal.wait_for("ready")
        terminal.type("\x11" if name == "close" else "Go.\r")
        terminal.wait_for("workbench --continue", seconds=20)
        assert terminal.process.wait(20) == 1
    _, left, after = bytes(terminal.output).rpartition(b"\x1b[?1049l")
    assert left and b"\x1b[?25h" in after and b"fault.log" in after
    assert b"Traceback" not in terminal.output
    assert "on purpose" in next(home.rglob("fault.log")).read_text()

import stat

import pytest

from tests.stand_in import Installed, Reply
from workbench import diagnostics
from workbench.cli import main


def test_debug_logs_requests_and_failures_but_no_secret(server, cli, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-kiln")
    server.play(Reply(fault="the kiln is busy", status=503), "Done.")
    host = server.url.replace("//", "//potter:glaze@") + "/v1"
    done = cli("run", "Fire 窯.", "--debug", "--host", host)
    path = home / "debug.log"
    log = path.read_text("utf-8")
    assert str(path) in done.stderr
    assert done.stdout == "Done.\n"
    for fact in ("Fire 窯.", "completions: 503", "the kiln is busy", "completions: 200 in "):
        assert fact in log
    assert "key-of-the-kiln" not in log and "glaze" not in log
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_without_debug_nothing_is_logged(server, cli, home):
    server.models["broken:latest"] = Installed(shown={"error": "bad weights"})
    assert cli("models").stderr == ""
    assert not list(home.glob("*.log"))
    cli("models", "--debug")
    assert "left out of the list" in (home / "debug.log").read_text()


@pytest.mark.parametrize(
    ("words", "error", "resume"),
    [
        (["my code"], OSError("kiln"), "workbench --continue 'my code'\n"),
        (["run", "Go."], KeyError("kiln"), "workbench --continue\n"),
        (["sessions"], ExceptionGroup("many", [ValueError("kiln")]), ""),
    ],
)
def test_a_crash_is_recorded_and_told_briefly(words, error, resume, home, capsys, monkeypatch):
    def crash(options):
        raise error

    command = words[0] if words[0] in ("run", "sessions") else "screen"
    monkeypatch.setattr(f"workbench.cli.{command}.run", crash)
    assert main(words) == 1
    told, record = capsys.readouterr().err, (home / "fault.log").read_text()
    assert str(home / "fault.log") in told and "Traceback" not in told
    assert told.partition("To resume: ")[2] == resume
    assert all(fact in record for fact in ("in crash", "kiln", "Python 3."))


def test_a_fault_that_cannot_be_recorded_raises_nothing(home):
    (home / "fault.log").mkdir()
    assert diagnostics.record_fault(ValueError("\ud800")) == home / "fault.log"

import json
import signal
import socket
import subprocess
import threading
import time

import pytest

from tests.calls import call, command, finish, read, write
from tests.conftest import WORKBENCH
from tests.stand_in import MODEL, Installed, Reply
from workbench import config
from workbench.models import profiles
from workbench.models.host import server_url


@pytest.mark.parametrize(
    ("approve", "code", "files"), [("ask", 3, []), ("writes", 3, ["a"]), ("all", 0, ["a", "b"])]
)
def test_approve_decides_what_needs_a_person(server, project, cli, approve, code, files):
    server.play(write("a", "hello\n") + command("touch b") + finish("The answer."))
    done = cli("run", "Go.", "--approve", approve)
    assert (done.returncode, sorted(project.state())) == (code, files)
    assert {"ask": "+hello", "writes": "touch b", "all": "The answer."}[approve] in done.stdout


def test_json_gives_every_call_one_result_that_the_model_is_sent(server, cli):
    server.play(read("absent") + call("polish_it", path="a"), "a\u2028b\x85c")
    lines = cli("run", "Go.", "--json").stdout.splitlines()
    events = [json.loads(line) for line in lines]
    results = [event for event in events if event["type"] == "tool_result"]
    assert [result["ok"] for result in results] == [False, False]
    assert all(result["output"] in server.sent() for result in results)
    (ending,) = (event for event in events if event["type"] == "task_ended")
    assert (ending["outcome"], ending["text"]) == ("finished", "a\u2028b\x85c")


def test_piped_input_is_attached_and_escapes_never_reach_the_terminal(server, cli):
    server.play("\x1b]0;title\x07 \u202eevil")
    assert cli("run", "fix this", stdin="FAILED test_kiln").stdout == "␛]0;title␇ ⟨U+202E⟩evil\n"
    assert "FAILED test_kiln" in server.sent()


def test_an_interrupt_exits_with_130(server, project):
    server.play(Reply("…", gate=threading.Event()))
    process = subprocess.Popen(
        [*WORKBENCH, "run", "Go."], cwd=project.root, stdin=subprocess.DEVNULL
    )
    while not server.chats and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


def test_failures_name_the_next_step(server, cli, monkeypatch):
    monkeypatch.setenv("PATH", "")  # or an installed Ollama would be started
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        no_server = cli("run", "Go.", "--host", f"127.0.0.1:{unused.getsockname()[1]}")
    server.play(*[read(f"f{n}") for n in range(3)])
    for done, code, advice in [
        (no_server, 1, "ollama serve"),
        (cli("run", "Go.", "--model", "nope"), 1, "models pull"),
        (cli("run", "Go.", "--max-steps", "2"), 1, "--max-steps"),
        (cli("run", " "), 2, "empty"),
        (cli("doktor"), 2, "Did you mean 'doctor'"),
        (cli(), 2, "needs a terminal"),
    ]:
        assert (done.returncode, done.stdout) == (code, "") and advice in done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('modle = "x"', "'modle' is not a setting. Did you mean 'model'?"),
        ('dialect = "Cline"', "Did you mean 'cline'?"),
        ('max_steps = "9"', "'max_steps'"),
        ('encoding = "klingon"', "codec name"),
        ('[mcpServers.a]\ncomand = "x"', "'mcpServers.a.comand'"),
        ("model = ", "line 1"),
    ],
)
def test_a_mistake_in_the_settings_names_file_and_key(cli, home, text, said):
    (home / "settings.toml").write_text(text + "\n")
    done = cli("run", "Go.")
    assert done.returncode == 2 and said in done.stderr and "settings.toml" in done.stderr


def test_remembering_a_setting_keeps_the_users_comments(home, project):
    (home / "settings.toml").write_bytes("\ufeff# mine\r\nwarm = false\r\n[keys]\r\n".encode())
    config.remember("theme", "light")
    settings = config.load(project.root).settings
    assert (settings.theme, settings.warm) == ("light", False)
    assert "# mine" in (home / "settings.toml").read_text()


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (' "0.0.0.0" ', "http://127.0.0.1:11434"),
        (":99", "http://127.0.0.1:99"),
        ("::1", "http://[::1]:11434"),
        ("[::]:5", "http://[::1]:5"),
        ("http://box", "http://box:80"),
        ("https://box/llm/", "https://box:443/llm"),
        ("box:99999", "http://box:11434"),
        ("ollama.com", "https://ollama.com:443"),
    ],
)
def test_the_host_is_read_as_ollama_reads_it(text, url):
    assert server_url(text) == url


def test_models_are_listed_set_pulled_and_deleted(server, cli):
    server.models |= {"embed:latest": Installed(("embedding",)), "big:cloud": Installed()}
    listing = cli("models").stdout
    assert "100% GPU" in listing and "cloud: not private" in listing and "embed" not in listing
    assert cli("models", "set", "stand-in", "contxt=1").returncode == 2
    cli("models", "set", "stand-in", "context=9000", "temperature=0.5")
    cli("run", "Go.")
    assert server.chats[0]["options"].items() >= {"num_ctx": 9000, "temperature": 0.5}.items()
    assert "Hugging Face" in cli("models", "pull", "missing").stderr
    cli("models", "pull", "fresh")
    assert cli("models", "delete", "fresh").returncode == 1 and "fresh:latest" in server.models
    assert (
        cli("models", "delete", "fresh", "--yes").returncode == 0
        and "fresh:latest" not in server.models
    )


def test_setup_downloads_nothing_without_a_yes(server, cli):
    assert cli("setup", "--model", "fresh").returncode == 1 and "fresh:latest" not in server.models
    assert cli("setup", "--model", "fresh", "--yes").returncode == 0
    cli("run", "Go.")
    assert server.chats[0]["model"] == "fresh:latest"


def test_tune_explains_a_renderer_and_overwrites_nothing_unasked(server, cli):
    server.models[MODEL].shown = {"modelfile": "FROM x\nRENDERER qwen3-coder\n"}
    assert "built-in renderer" in cli("tune", MODEL, "--yes").stdout
    assert [
        body["parameters"]
        for path, body, *_ in server.requests
        if path == "/api/create" and "template" not in body
    ] == [{"num_ctx": 32768}]
    assert "--replace" in cli("tune", MODEL, "--yes").stderr


def test_tune_notices_a_template_that_took_no_effect(server, cli):
    server.models[MODEL].shown = {"template": "<|im_start|>{{ .Prompt }}"}
    done = cli("tune", MODEL, "--yes")
    assert done.returncode == 1 and "did not take effect" in done.stderr


def test_fit_saves_the_best_dialect_and_runs_no_code_unasked(server, project, cli, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef area(w, h):\n    return w * h\n"
    server.play("No.", "No.", "No.", write("shapes.py", code))
    assert "source   1 of 3" in cli("fit", MODEL).stdout
    assert profiles.profile_of(MODEL).fitted == "source"
    assert not (tmp_path / "ran").exists() and not project.state()


def test_doctor_gives_a_fix_for_each_fault(server, cli, home):
    assert cli("doctor").returncode == 0
    server.models[MODEL] = Installed(context=2048, size=10**13)
    (home / "settings.toml").write_text('[keys]\nreview_aprove = "j"\n')
    done = cli("doctor")
    assert done.returncode == 1
    assert all(fix in done.stdout for fix in ("'review_approve'", "little room", "smaller model"))

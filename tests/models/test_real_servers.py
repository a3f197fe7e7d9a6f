"""Against a real Ollama and llama-server, with a tiny model. Run with: pytest -m real -n0

It downloads both servers from conda-forge and the model from Hugging Face.
"""

import asyncio
import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.conftest import WORKBENCH, until
from tests.ports import free_port, is_listening
from workbench import events, system
from workbench.models import clients
from workbench.models.chat import Fault, Message, NativeCall, Request, ServerProblem

pytestmark = pytest.mark.real

SOURCE, TINY = "HuggingFaceTB/SmolLM2-135M-Instruct", "smollm2-135m-instruct"
RECIPES = sorted((Path(__file__).parents[2] / "modelfiles").glob("*.Modelfile"))
TOOL = {
    "type": "function",
    "function": {
        "name": "peek",
        "description": "THE-DESCRIPTION",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}},
    },
}


@contextmanager
def serving(words, port, health, environment=None):
    process = subprocess.Popen(
        words, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        url = f"http://127.0.0.1:{port}"
        while not (is_listening(port) and httpx.get(url + health, trust_env=False).is_success):
            assert process.poll() is None
            time.sleep(0.1)
        yield url
    finally:
        system.kill_tree(process.pid)
        process.wait()


class Real:
    """What `workbench setup` leaves on a machine that had no Ollama."""

    def __init__(self, folder):
        self.port = free_port()
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("OLLAMA_")} | {
            "HOME": str(folder),
            "WORKBENCH_HOME": str(folder),
            "OLLAMA_HOST": f"127.0.0.1:{self.port}",
            "OLLAMA_NO_CLOUD": "1",
            "PATH": str(folder),
        }
        words = [*WORKBENCH, "setup", "--yes", "--model", SOURCE]
        subprocess.run(words, env=self.environment, check=True, timeout=400)
        assert not is_listening(self.port), "the private copy outlived Workbench"
        self.program = folder / "ollama" / "bin" / "ollama"
        self.environment["OLLAMA_MODELS"] = str(folder / "ollama-models")
        self.weights = max(
            (p for p in folder.glob("ollama-models/blobs/*") if p.read_bytes()[:4] == b"GGUF"),
            key=lambda p: p.stat().st_mtime,
        )
        self.url = f"http://127.0.0.1:{self.port}"

    def create(self, name, modelfile, folder):
        (folder / "Modelfile").write_text(modelfile)
        words = [self.program, "create", name, "-f", folder / "Modelfile"]
        subprocess.run(words, env=self.environment, check=True, capture_output=True)


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    real = Real(tmp_path_factory.mktemp("real"))
    with serving([real.program, "serve"], real.port, "/api/version", real.environment):
        yield real


@pytest.fixture
async def client(ollama):
    connected = clients.connect(ollama.url)
    yield connected
    await connected.close()


def short(text, tools=()):
    return Request(TINY, 8192, [Message("user", text)], list(tools), {"num_predict": 12})


async def test_a_reply_streams_and_ends_with_counts(client):
    chunks = [chunk async for chunk in client.chat(short("Count from one to twenty in words."))]
    assert sum(bool(chunk.content) for chunk in chunks) > 1
    assert chunks[-1].ending.prompt_tokens > 5


async def test_an_interrupt_frees_the_server(agent, ollama, client):
    agent.url = ollama.url
    await agent.open()
    task = asyncio.create_task(agent.do("Write a very long story."))
    await until(lambda: agent.all(events.Token), seconds=120)
    task.cancel()
    await asyncio.wait([task])
    assert agent.all(events.TaskEnded)[0].outcome == "interrupted"
    assert [chunk async for chunk in client.chat(short("Hello."))][-1].ending


async def test_errors_are_recognised(client, ollama, tmp_path):
    ollama.create("plain", f'FROM {TINY}\nTEMPLATE """<|im_start|>{{{{ .Prompt }}}}"""', tmp_path)
    for request, fault in (
        (Request("absent", 8192, [Message("user", "Hi.")]), Fault.NO_MODEL),
        (Request("plain", 8192, [Message("user", "Hi.")], [TOOL]), Fault.NO_TOOLS),
        (short("word " * 9000), Fault.OVERFLOW),
    ):
        with pytest.raises(ServerProblem) as raised:
            [chunk async for chunk in client.chat(request)]
        assert raised.value.fault is fault


async def test_tune_makes_a_model_accept_tools(client, ollama, cli, tmp_path):
    ollama.create("bare", f'FROM {TINY}\nTEMPLATE """<|im_start|>{{{{ .Prompt }}}}"""', tmp_path)
    assert "tools" not in (await client.show("bare")).abilities
    done = cli("tune", "bare", "--yes", "--host", ollama.url)
    assert done.returncode == 0 and "It accepts tools" in done.stdout, done.stderr
    assert "tools" in (await client.show("bare-workbench")).abilities


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
async def test_each_recipe_renders_a_call_and_its_result(client, ollama, tmp_path, recipe):
    ollama.create("recipe", re.sub(r"(?m)^FROM .*", f"FROM {TINY}", recipe.read_text()), tmp_path)
    call = NativeCall("peek", {"path": "THE-ARGUMENT"}, "call00001")
    messages = [
        Message("system", "THE-SYSTEM"),
        Message("user", "THE-TASK"),
        Message("assistant", "", calls=(call,)),
        Message("tool", "THE-RESULT", answers=call),
    ]
    prompt = await client.render(Request("recipe", 8192, messages, [TOOL]))
    marks = re.findall(r"THE-[A-Z]+", prompt)
    assert marks == ["THE-SYSTEM", "THE-DESCRIPTION", "THE-TASK", "THE-ARGUMENT", "THE-RESULT"]


def test_a_gguf_file_is_imported_and_doctor_passes(ollama, cli, tmp_path):
    (tmp_path / "mine.gguf").symlink_to(ollama.weights)
    assert (
        cli("models", "import", str(tmp_path / "mine.gguf"), "--host", ollama.url).returncode == 0
    )
    done = cli("doctor", "--model", "mine", "--host", ollama.url)
    assert done.returncode == 0, done.stdout


async def test_llama_server_answers_and_wants_its_key(ollama, cli, tmp_path, monkeypatch):
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["llama.cpp * cpu*"], virtual_packages=machine)
    await rattler.install(records, tmp_path / "llama", show_progress=False)
    port = free_port()
    words = [tmp_path / "llama/bin/llama-server", "-m", ollama.weights, "--port", str(port)]
    words += ["--host", "127.0.0.1", "-c", "4096", "-n", "20", "--api-key", "sesame"]
    with serving(words, port, "/health") as url:
        run = ["run", "Say hello.", "--host", f"{url}/v1", "--json", "--max-steps", "1"]
        assert "OPENAI_API_KEY" in cli(*run).stderr
        monkeypatch.setenv("OPENAI_API_KEY", "sesame")
        said = [json.loads(line) for line in cli(*run).stdout.splitlines()]
    assert said[0]["window"] == 4096 and any(event["type"] == "token" for event in said)

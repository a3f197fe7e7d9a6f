"""The seal, with real processes, against files and listeners that each test makes."""

import os
import random
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import workbench
from tests.sealing import on_each_seal
from workbench.config import Settings
from workbench.problem import Problem
from workbench.sandbox.damaged_files import CommandExit
from workbench.sandbox.draft import Draft
from workbench.sandbox.seal import Seal
from workbench.undo.writes import Writer
from workbench.workspace import textfile
from workbench.workspace.changes import Change, Content
from workbench.workspace.paths import Workspace
from workbench.workspace.tree import Walk

pytestmark = on_each_seal


@pytest.fixture
def elsewhere():
    """A folder of ours, with a path short enough for a socket. The tests open it to be read."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder).resolve()


@pytest.mark.parametrize("how", ["view", "confined"])
async def test_keys_and_secrets_are_out_of_sight(sealed, project, home, tmp_path, monkeypatch, how):
    key = tmp_path / "user/.ssh/id_rsa"
    key.parent.mkdir(parents=True)
    for path in (key, home / "private"):
        path.write_text("hunter2")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("DATABASE_URL", "hunter2")
    project[".gitignore"], project["open.txt"] = "deep/\n", "readable"
    project[".env"] = project["deep/er/site.pem"] = project[".aws/config"] = "hunter2"
    look = f"cat open.txt {key} {home}/private /proc/*/environ; env; umount .env; grep -r hunter ."
    _, output = await sealed(look, how)
    assert "readable" in output and "hunter2" not in output
    opened = {"sandbox_paths": [".env", str(key)], "sandbox_variables": ["DATABASE_*"]}
    _, output = await sealed(f"cat .env {key} deep/er/site.pem; echo $DATABASE_URL", how, **opened)
    assert output.count("hunter2") == 3


@pytest.mark.parametrize("how", ["view", "confined"])
async def test_writes_stay_inside(sealed, project, tmp_path, elsewhere, how):
    project[".git/config"] = project["sub/.git/config"] = project["keys/a.pem"] = "ours"
    (project.root / "link").symlink_to(elsewhere)
    (kept := elsewhere / "kept").write_text("ours")
    before = kept.stat()
    targets = f"{tmp_path}/x {elsewhere}/x link/y .git/config sub/.git/config .git/hook dangling"
    script = [
        f"ln -s .git/linked dangling; for f in {targets} keys/a.pem inside; do echo new > $f; done",
        f"ln {kept} hard; ln keys/a.pem hard.txt; mv keys/a.pem moved.txt; cat *.txt",
        f"for f in {kept} link/kept hard .git/config; do chmod 0 $f; touch $f; done",
        f"rm -rf {kept} .git/config sub/.git",
    ]
    _, said = await sealed("\n".join(script), how, sandbox_paths=[str(elsewhere)])
    assert not (tmp_path / "x").exists() and list(elsewhere.iterdir()) == [kept]
    assert kept.stat().st_ctime_ns == before.st_ctime_ns and "ours" not in said
    assert project[".git/config"] == project["sub/.git/config"] == project["keys/a.pem"] == "ours"
    assert os.listdir(project.root / ".git") == ["config"]
    assert (project.root / ".git/config").stat().st_mode & 0o400
    assert ("inside" in project) == (how == "confined")


REACH = """
import socket, sys
for family, kind, address in {}:
    try:
        with socket.socket(family, kind) as client:
            client.connect(address) if kind == socket.SOCK_STREAM else client.sendto(b"x", address)
    except OSError:
        pass
print("tried all")
"""


@pytest.mark.parametrize("how", ["view", "confined"])
async def test_no_listener_of_the_host_can_be_reached(sealed, project, elsewhere, monkeypatch, how):
    monkeypatch.chdir(project.root)
    (project.root / "node_modules").mkdir()
    names = [str(elsewhere / "s"), "here.sock", "node_modules/s"]
    names += [f"\0{elsewhere}"] if sys.platform == "linux" else []
    wanted = [(socket.AF_UNIX, socket.SOCK_STREAM, name) for name in names]
    wanted += [(socket.AF_UNIX, socket.SOCK_DGRAM, str(elsewhere / "d"))]
    wanted += [
        (socket.AF_INET, k, ("127.0.0.1", 0)) for k in (socket.SOCK_STREAM, socket.SOCK_DGRAM)
    ]
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.socket(family, kind)) for family, kind, _ in wanted]
        for listener, (_, kind, address) in zip(listeners, wanted, strict=True):
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
        addresses = [(int(one.family), int(one.type), one.getsockname()) for one in listeners]
        project["reach.py"], command = REACH.format(addresses), f"{sys.executable} reach.py"
        _, said = await sealed(command, how, sandbox_paths=[str(elsewhere)])
        assert "tried all" in said and not select.select(listeners, [], [], 0)[0]
        subprocess.run(command, shell=True, check=True, capture_output=True)
        assert select.select(listeners, [], [], 0)[0] == listeners


async def test_the_network_opens_no_socket_of_the_host(seals, project, elsewhere):
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(str(elsewhere / "s"), family=socket.AF_UNIX) as file,
    ):
        addresses = [(int(one.family), int(one.type), one.getsockname()) for one in (port, file)]
        project["reach.py"], seal = REACH.format(addresses), seals(sandbox_paths=[str(elsewhere)])
        async with seal.scratch() as view:
            await seal.run(view, f"{sys.executable} reach.py", network=True)
        assert select.select([port, file], [], [], 0)[0] == [port]


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="we are not root anyway")
def test_the_seal_holds_for_a_user_who_is_not_root():
    script = """
import asyncio, os, sys, encodings.idna, encodings.utf_8_sig
from pathlib import Path
from workbench.config import Settings
from workbench.workspace.paths import Workspace
from workbench.sandbox.draft import Draft
from workbench.sandbox.seal import Seal
from workbench.workspace.changes import Change
import concurrent.futures.thread, ctypes, psutil, pathspec
os.setgid(65534); os.setuid(65534)
sys.executable = "/usr/bin/python3"
async def main():
    seal = Seal(Workspace(Path.cwd()), Settings())
    async with seal.scratch([Change("gone", None, None)]) as view:
        ran = await seal.run(view, "cat .env gone; echo new > a; mkdir -m 0 locked; id -u")
        print(ran.output.digest(), view.locate("a").read_text())
    await seal.close()
asyncio.run(main())
"""
    if not os.path.exists("/usr/bin/python3"):
        pytest.skip("needs a Python that any user can run")
    with tempfile.TemporaryDirectory() as name:
        (root := Path(name, "project")).mkdir()
        for file in ("a", "gone", ".env"):
            (root / file).write_text("old")
        # The package, a fetched bubblewrap and its library may lie where only root can look.
        shutil.copytree(Path(workbench.__file__).parent, Path(name, "workbench"))
        bwrap = Path(shutil.which("bwrap") or "/none/bin/bwrap").resolve()
        for file in filter(Path.exists, (bwrap, *bwrap.parent.parent.glob("lib/libcap.so*"))):
            (folder := Path(name, file.parent.name)).mkdir(exist_ok=True)
            shutil.copy(file, folder)
        subprocess.run(["chown", "-R", "65534:65534", name], check=True)
        path = f"{name}/{bwrap.parent.name}:/usr/bin:/bin"
        environment = os.environ | {"HOME": name, "WORKBENCH_HOME": f"{name}/data", "PATH": path}
        done = subprocess.run(
            [sys.executable, "-c", script],
            cwd=root,
            env=environment | {"PYTHONPATH": name},
            capture_output=True,
            text=True,
        )
        assert done.stdout.split()[-2:] == ["65534", "new"], done.stderr
        assert "old" not in done.stdout and (root / "a").read_text() == "old"


async def test_a_link_made_in_a_view_leads_no_tool_outside(project, tmp_path):
    (tmp_path / "private").write_text("hunter2")
    project["a"] = "old"
    seal = Seal(Workspace(project.root), Settings())
    async with seal.scratch([Change("a", None, Content.of(b"new"))]) as view:
        await seal.run(view, f"ln -s {tmp_path} out; ln -s a in; ln -s loop loop")
        assert textfile.read(view, view.admit("in")) == "new"
        for name in ("out/private", "loop"):
            with pytest.raises(Problem):
                view.admit(name)
    await seal.close()


def files(workspace):
    return {name: workspace.locate(name).read_bytes() for name in Walk(workspace).files()}


@pytest.mark.parametrize("seed", range(3))
async def test_a_draft_lands_what_its_commands_would_have_done(project, tmp_path, seed):
    chance, names = random.Random(seed), ["a", "b", "d", "d/x", "d/e", "d/e/y", "n/m"]
    for name in ("a", "b", "d/x", "d/e/y"):
        project[name] = name
    shutil.copytree(project.root, plain := tmp_path / "plain")
    real, before = Workspace(project.root), project.state()
    seal, folder = Seal(real, Settings()), tmp_path / "home/draft"
    draft = Draft(seal.view(folder))
    forms = ["rm -r {0}", "mv -T {0} {1}", "echo {2} >> {0}", "mkdir -p {0}; echo {2} > {0}/f"]
    for step in range(6):
        command = "; ".join(
            chance.choice(forms).format(*chance.sample(names, 2), step) for _ in range(3)
        )
        subprocess.run(command, shell=True, cwd=plain, capture_output=True)
        draft.before_command(command)
        await seal.run(draft.view, command)
        draft.after_command(CommandExit(code=0))
        assert files(draft.view) == files(Workspace(plain)), command
    await seal.close()
    assert project.state() == before and not draft.catch_up()
    Writer(real, "task", "call").write_all(draft.with_folders(draft.changes()))
    assert files(real) == files(Workspace(plain))

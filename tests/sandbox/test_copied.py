"""The copy in which commands run, and views on a disk that has no overlay's marks."""

import json
import os
import shutil
import socket
import sys
import time

import pytest

from tests.sealing import SEALS
from workbench import system
from workbench.problem import Problem
from workbench.sandbox import bubblewrap, copied, seal, seatbelt
from workbench.sandbox.views import ScratchView
from workbench.workspace.changes import Change, Content
from workbench.workspace.paths import Workspace
from workbench.workspace.tree import Walk

needs_a_copy = pytest.mark.skipif(not {"landlock", "seatbelt"} & {*SEALS}, reason="needs Landlock")


def files(view):
    return {name: view.locate(name).read_text() for name in Walk(view).files()}


@needs_a_copy
async def test_one_copy_serves_every_run_and_later_instances(seals, project, home, monkeypatch):
    monkeypatch.setenv("WORKBENCH_SEAL", "landlock")
    project["node_modules/big/index.js"], project["a"] = "big", "old"
    time.sleep(0.05)  # A file that has only just changed is copied again.
    stamps = set()
    for _ in range(2):
        one = seals()
        for text in ("first", "second"):
            async with one.scratch([Change("a", None, Content.of(text.encode()))]) as view:
                assert (await one.run(view, "cat a")).output.digest() == text
            [copy] = home.rglob("index.js")
            stamps.add(copy.stat().st_ctime_ns)
        await one.close()
    assert len(stamps) == 1


@needs_a_copy
async def test_a_project_too_large_to_copy_is_refused_and_leaves_no_copy(
    sealed, project, home, monkeypatch
):
    monkeypatch.setenv("WORKBENCH_SEAL", "landlock")
    project["data.bin"], usage = bytes(2_000_000), shutil.disk_usage(home)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1_000_000))
    with pytest.raises(Problem, match="no room"):
        await sealed("true")
    assert not list(home.rglob("data.bin"))


@needs_a_copy
async def test_cargos_old_builds_are_left_out_and_a_views_own_stay(seals, project, monkeypatch):
    monkeypatch.setenv("WORKBENCH_SEAL", "landlock")
    project["target/.rustc_info.json"] = project["target/debug/old"] = ""
    async with (one := seals()).scratch() as view:
        await one.run(view, "mkdir -p target/debug; touch target/debug/new")
        assert (await one.run(view, "find target -type f")).output.digest() == "target/debug/new\n"
        assert view.locate("target/debug/old").exists()


@pytest.mark.skipif("landlock" not in SEALS, reason="needs Landlock")
async def test_large_data_and_opened_neighbours_are_read_in_place(
    seals, project, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("WORKBENCH_SEAL", "landlock")
    monkeypatch.setattr(copied, "_MAX_DATA_BYTES", 10)
    project[".gitignore"], project["data/set"], project["data/.env"] = (
        "data/\n",
        "rows\n" * 3,
        "K=v",
    )
    (tmp_path / "beside").write_text("near\n")
    one = seals(sandbox_paths=[".."])
    async with one.scratch() as view:
        ran = await one.run(view, "cat data/set ../beside data/.env; echo > data/set; rm -r data")
        said = ran.output.digest()
        assert said.startswith("rows\n" * 3 + "near\n") and "K=v" not in said
        assert "cannot change data" in said and not view.touched()
    assert project["data/set"] == "rows\n" * 3 and not list(home.rglob("set"))


@pytest.mark.skipif("bubblewrap" not in SEALS, reason="needs bubblewrap")
async def test_a_bubblewrap_with_no_overlays_mounts_the_copy(seals, project, monkeypatch):
    monkeypatch.setattr(bubblewrap, "_WITH_OVERLAYS", (99,))
    project["a"], project[".env"], one = "old", "hunter2", seals()
    async with one.scratch() as view:
        ran = await one.run(view, "pwd -P | rev; cat .env; echo new > a")
        assert ran.output.digest().split()[0] == str(project.root)[::-1]
        assert "hunter2" not in ran.output.digest()
        assert (view.locate("a").read_text(), project["a"]) == ("new\n", "old")


def test_the_newest_bubblewrap_is_tried_first(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    ours, systems = home / "bubblewrap/bin/bwrap", tmp_path / "bwrap"
    for theirs, best in (("0.12.0", systems), ("0.11.1", systems), ("0.9.0", ours)):
        for program, version in ((ours, "0.11.1"), (systems, theirs)):
            program.parent.mkdir(parents=True, exist_ok=True)
            program.write_text(f"#!/bin/sh\necho bubblewrap {version}")
            program.chmod(0o755)
        assert bubblewrap.installed()[0].program == str(best)


def test_a_view_needs_neither_devices_nor_extended_attributes(project, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    for name in ("mknod", "setxattr"):
        monkeypatch.setattr(os, name, refuse, raising=False)
    project["a"] = project["d/old"] = project["kept"] = "real"
    view = ScratchView(Workspace(project.root), tmp_path / "view")
    for name, state in (("a", None), ("d", None), ("d/new", Content.of(b"new"))):
        view.put(name, state)
    assert files(view) == {"kept": "real", "d/new": "new"}
    assert view.touched() == {"a", "d", "d/old", "d/new"}


def test_a_draft_that_was_a_whole_copy_opens_with_its_changes(project, tmp_path):
    project["same"] = project["d/edited"] = project["gone"] = project["mine"] = "old"
    shutil.copytree(project.root, copy := tmp_path / "draft/files")
    names = ["same", "d/edited", "gone", "mine"]
    (tmp_path / "draft/copied").write_text(json.dumps({name: [0, 0] for name in names}))
    time.sleep(0.02)
    (copy / "d/edited").write_text("new")
    (copy / "gone").unlink()
    project["mine"] = "saved since"
    view = ScratchView(Workspace(project.root), tmp_path / "draft")
    assert files(view) == {"same": "old", "d/edited": "new", "mine": "saved since"}


@pytest.mark.skipif(sys.platform != "linux", reason="a Mac runs the profile itself")
async def test_what_macos_would_be_told(seals, project, user, tmp_path, monkeypatch):
    """A stand-in for sandbox-exec records its arguments, and runs the command unsealed."""
    (program := tmp_path / "sandbox-exec").write_text(
        f"#!/bin/sh\nprintf '%s\\0' \"$@\" > {tmp_path}/told\n"
        'while [ "$1" != -p ]; do shift; done; shift 2; exec "$@"'
    )
    program.chmod(0o755)
    mac = seatbelt.Seatbelt(has_loopback=True, program=str(program))
    monkeypatch.setattr(seatbelt, "_ports_in_use", lambda: {11434})
    monkeypatch.setattr(seal, "mechanisms", lambda: [mac])
    with pytest.raises(seal.NoSeal, match="read a file outside"):
        await seals().ready()

    monkeypatch.setattr(seal.Seal, "probe", lambda _: mac)
    project["a"], one = "old", seals()
    async with one.scratch() as view:
        said = (await one.run(view, "echo new > a; echo $HOME $TMPDIR; env")).output.digest()
        assert (view.locate("a").read_text(), project["a"]) == ("new\n", "old")
    assert str(user) not in said.partition("\n")[0] and len(said.split()[1]) < 50
    assert "GIT_CONFIG_NOSYSTEM=1" in said and "-Djava.net.preferIPv4Stack=true" in said
    told = (tmp_path / "told").read_text().split("\0")
    profile = told[told.index("-p") + 1]
    assert profile.count("(") == profile.count(")") and str(tmp_path) not in profile
    assert '(deny network-outbound (remote ip "localhost:11434"))' in profile
    assert profile.index("(deny process-info*)") < profile.index("(allow signal process-info*")

    def first_rule(path):
        name = next(word for word in told if word.endswith(f"={path}")).partition("=")[0]
        return next(line for line in profile.split("\n") if f'"{name}"' in line)

    assert first_rule(project.root).startswith("(deny file-read-data")
    assert first_rule(view.inside).startswith("(allow file-read-data file-read-xattr file-write*")


def test_a_port_in_use_is_found_without_netstat():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert seatbelt._is_taken(port)
    assert not seatbelt._is_taken(port)


def test_a_python_without_copy_file_range_copies(tmp_path, monkeypatch):
    monkeypatch.delattr("os.copy_file_range", raising=False)
    (tmp_path / "a").write_text("content")
    system.clone(str(tmp_path / "a"), str(tmp_path / "b"))
    assert (tmp_path / "b").read_text() == "content"

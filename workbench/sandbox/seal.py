"""The seal, which is trusted only after a probe on this machine shows that it holds."""

import asyncio
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from workbench import storage, system
from workbench.config import Settings
from workbench.problem import UsageProblem, explain
from workbench.sandbox import bubblewrap, caches, probe
from workbench.sandbox.landlock import Landlock
from workbench.sandbox.layout import Mechanism
from workbench.sandbox.openings import Kind, Openings
from workbench.sandbox.reach import Reaches
from workbench.sandbox.seatbelt import Seatbelt
from workbench.sandbox.starting import TEMPORARY, Prepared, Starter
from workbench.sandbox.supervisor.orders import STOPPED
from workbench.sandbox.views import ScratchView, remove_tree
from workbench.shell.output import Output
from workbench.shell.processes import Processes, Start
from workbench.threads import uninterrupted
from workbench.workspace.changes import Change
from workbench.workspace.paths import Workspace

_SIZE_SECONDS = 0.5
_MEASURING_SHARE = 0.03  # of the time, in a project with many files
_ABANDONED_SECONDS = 86_400
_ADVICE = {
    "Linux": "It needs Linux 6.2 or later with Landlock, or else bubblewrap, which `workbench "
    "setup --sandbox` fetches, and user namespaces, which AppArmor or a container may forbid.",
    "macOS": "It needs the system's sandbox-exec, which cannot run inside another sandbox.",
}


class NoSeal(UsageProblem):
    """Nothing can be run sealed here."""


@dataclass(frozen=True, slots=True)
class Ran:
    code: int | None  # None if it was stopped
    status: str
    output: Output

    @property
    def ok(self) -> bool:
        return self.code == 0


def mechanisms() -> list[Mechanism]:
    """Those to try, the best first."""
    if system.NAME == "macOS":
        return [Seatbelt(has_loopback=True), Seatbelt(has_loopback=False)]
    match os.environ.get("WORKBENCH_SEAL", ""):
        case "":
            return [*bubblewrap.installed(), Landlock()]
        case "bubblewrap":
            return [*bubblewrap.installed()]
        case "landlock":
            return [Landlock()]
    raise NoSeal("WORKBENCH_SEAL must be bubblewrap or landlock. Correct it, or unset it.")


class Seal:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self._settings = workspace, settings
        self._starter: Starter | None = None
        self._processes = Processes(workspace.root, workspace.encoding)
        self._probing, self._using_the_copy = asyncio.Lock(), asyncio.Lock()
        self._held: dict[Workspace, AsyncExitStack] = {}  # for commands that others have started
        self._programs: list[str] = []
        self.openings = Openings(workspace.root)
        self._reaches = Reaches(workspace.root, settings, self._programs, self.openings.names)

    @property
    def _folder(self) -> Path:
        return storage.project_folder(self.workspace.root).resolve() / "views"

    def show_program_of(self, command: str) -> None:
        """Let a check find its program. A repository can name one, so only a `bin` is opened."""
        with suppress(ValueError, IndexError):
            program = shlex.split(command)[0]
            is_installed = Path(program).parent.name == "bin" and os.access(program, os.X_OK)
            if os.path.isabs(program) and is_installed and program not in self._programs:
                self._programs.append(program)

    def allow(self, kind: Kind, name: str) -> None:
        """Open a path or variable to this project's sealed code. Only for the user's own yes."""
        self.openings.grant(kind, name)

    def hides(self, path: Path) -> bool:
        """Whether opening it would help. Sealed code has its own of some places, such as /dev."""
        own = (Path("/dev"), Path("/proc"), caches.top(), self._folder)
        is_made = path in {Path(name).resolve() for name in ("/tmp", "/var/tmp", Path.home())}
        if is_made or any(map(path.is_relative_to, own)):
            return False
        reach = self._reaches.now(network=False)
        return not reach.sees(path) and path not in reach.root.parents

    def hidden_names(self) -> tuple[str, ...]:
        """The project's files and folders whose content sealed code does not get."""
        reach = self._reaches.now(network=False)
        return tuple(name for name in reach.secrets if not name.endswith(".git"))

    def withheld_variables(self) -> set[str]:
        return os.environ.keys() - self._reaches.variables(network=False).keys()

    async def ready(self) -> None:
        """Raises NoSeal, with the cause and the next step."""
        await self._ready()

    async def _ready(self) -> Starter:
        def make() -> None:
            self._starter = Starter(self.workspace, self._settings, self._reaches, self.probe())

        async with self._probing:
            if not self._starter:
                await uninterrupted(asyncio.to_thread(make))
        assert self._starter
        return self._starter

    def view(self, folder: Path) -> ScratchView:
        """The view kept in a folder, which is made if it is new."""
        view = ScratchView(self.workspace, folder.resolve())
        view.inside = self._starter.inside if self._starter else view.root
        return view

    @asynccontextmanager
    async def scratch(self, changes: Iterable[Change] = ()) -> AsyncIterator[ScratchView]:
        """A throwaway view of the workspace as it would be after the changes."""
        await self.ready()
        folder = self._folder / os.urandom(6).hex()

        def make() -> ScratchView:
            view = self.view(folder)
            for change in changes:
                view.put(change.path, change.after)
            return view

        view = None
        try:
            yield (view := await uninterrupted(asyncio.to_thread(make)))
        finally:
            if view in self._held:
                await uninterrupted(self._held.pop(view).aclose())
            await uninterrupted(asyncio.to_thread(remove_tree, folder))

    async def start(self, workspace: Workspace, command: str) -> Start:
        """How to start a command that is confined to the real workspace, or else in a scratch view.

        The latter must end before its view does, and what it changes may not be kept.
        """
        view = workspace if isinstance(workspace, ScratchView) else None
        if view in self._held:
            await self._held.pop(view).aclose()
        held = self._held.setdefault(workspace, AsyncExitStack())
        return (await held.enter_async_context(self._prepared(view, command, False))).start

    @asynccontextmanager
    async def _prepared(
        self, view: ScratchView | None, command: str, network: bool
    ) -> AsyncIterator[Prepared]:
        starter, words = await self._ready(), [system.shell(), "-c", command]
        async with AsyncExitStack() as waited:
            if view and starter.copy:
                await waited.enter_async_context(self._using_the_copy)
            held = ExitStack()
            try:
                yield await uninterrupted(
                    asyncio.to_thread(starter.prepare, view, words, network, held)
                )
            finally:
                await uninterrupted(asyncio.to_thread(held.close))

    async def run(
        self,
        view: ScratchView,
        command: str,
        on_output: Callable[[str], None] = lambda _: None,
        network: bool = False,
        seconds: int = 0,
    ) -> Ran:
        """Run a command to its end, within the limits."""
        async with self._prepared(view, command, network) as prepared:
            try:
                ran = await self._run(prepared, command, on_output, seconds)
            finally:
                hidden = []
                if prepared.copy:
                    hidden = await uninterrupted(asyncio.to_thread(prepared.copy.collect, view))
            if hidden:
                names = ", ".join(hidden[:5])
                ran.output.add(f"\n[The sandbox cannot change {names}, so that was not kept.]\n")
            if await asyncio.to_thread(view.size) > prepared.layout.max_bytes:
                return Ran(None, self._too_large(), ran.output)
            return ran

    async def _run(
        self, prepared: Prepared, command: str, on_output: Callable[[str], None], seconds: int
    ) -> Ran:
        seconds = seconds or self._settings.command_timeout
        running = asyncio.create_task(
            self._processes.run(command, seconds, on_output, start=prepared.start)
        )
        try:
            if await _overflows(prepared, running):
                return Ran(None, self._too_large(), Output())
            process, ending = running.result()
            await process.stop()  # All that it started ends with it.
        finally:
            running.cancel()
            await uninterrupted(asyncio.wait([running]))
        code, output = process.exit_code, process.output
        if ending == "timed out":
            status = f"Timed out: killed after {seconds} s (the `command_timeout` setting)."
            return Ran(None, status, output)
        if code is None or code < 0:  # The supervisor itself has died, and says last why.
            why = output.whole().rpartition(STOPPED)[2].strip()
            return Ran(None, STOPPED + (why if STOPPED in output.whole() else "killed."), output)
        return Ran(code, f"Exit code {code}.", output)

    async def close(self) -> None:
        await self._processes.stop_all()
        while self._held:
            await self._held.popitem()[1].aclose()
        if starter := self._starter:
            self._starter = None
            starter.close()

    def _too_large(self) -> str:
        megabytes = self._settings.sandbox_megabytes
        return f"{STOPPED}it wrote over {megabytes} MB (the `sandbox_megabytes` setting)."

    def probe(self) -> Mechanism:
        """Returns the best mechanism that holds, or raises NoSeal."""
        if system.WINDOWS:
            raise NoSeal("There is no sandbox on Windows. Run Workbench under WSL to have one.")
        faults: dict[str, str] = {}
        for mechanism in mechanisms():
            try:
                fault = self._fault(mechanism)
            except (OSError, subprocess.SubprocessError) as error:
                fault = explain(error)
            if not fault:
                self._tidy()
                return mechanism
            faults.setdefault(fault, mechanism.name)
        said = "; ".join(f"with {name}, {fault}" for fault, name in faults.items())
        advice = _ADVICE[system.NAME]
        raise NoSeal(f"There is no sandbox here: {said or 'bubblewrap is not installed'}. {advice}")

    def _fault(self, mechanism: Mechanism) -> str:
        with ExitStack() as held:
            real, settings = self.workspace, Settings()  # Nothing is opened to the probe.
            if mechanism.uses_a_copy:  # The real project would be copied before it is needed.
                real = Workspace(Path(held.enter_context(tempfile.TemporaryDirectory())))
                held.callback(remove_tree, caches.folder_of(real.root))
            reaches = Reaches(real.root, settings, [], lambda _: [])
            starter = held.enter_context(closing(Starter(real, settings, reaches, mechanism)))
            trying = held.enter_context(probe.prepared())
            view = ScratchView(real, self._folder / trying.name)
            held.callback(view.discard)
            fault = trying.run(starter.prepare(view, trying.words, False, held).start)
            if (leaked := real.root / trying.name).exists():
                leaked.unlink()
                return "a sealed program wrote to the real workspace"
            if starter.copy:
                starter.copy.collect(view)
            has_run = view.locate(trying.name).exists()
            return fault or ("" if has_run else "a sealed program did not run")

    def _tidy(self) -> None:
        """Remove what an instance left when it was killed."""
        for left in (*self._folder.iterdir(), *TEMPORARY[0].glob(f"{TEMPORARY[1]}*")):
            with suppress(OSError):
                status = left.lstat()
                if (
                    status.st_uid == os.getuid()
                    and time.time() - status.st_mtime > _ABANDONED_SECONDS
                ):
                    remove_tree(left)


async def _overflows(prepared: Prepared, running: asyncio.Task[object]) -> bool:
    """Wait for a command, or until it has written too much. Measuring walks all its files."""
    limit, due = prepared.layout.max_bytes, 0.0

    def free() -> int:
        return shutil.disk_usage(caches.top()).free

    room = free()
    while not (await asyncio.wait([running], timeout=_SIZE_SECONDS))[0]:
        if (began := time.monotonic()) >= due or room - free() > limit:
            if await asyncio.to_thread(prepared.written) > limit:
                return True
            due, room = began + (time.monotonic() - began) / _MEASURING_SHARE, free()
    return False

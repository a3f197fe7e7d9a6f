"""Preparing one sealed command: its reach, its copy, its caches, and the supervisor's orders."""

import os
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from workbench import system
from workbench.config import Settings
from workbench.sandbox import caches
from workbench.sandbox.copied import Copy
from workbench.sandbox.damaged_files import STAND_IN
from workbench.sandbox.layout import Mechanism, SealLayout
from workbench.sandbox.reach import Reaches
from workbench.sandbox.repositories import StandIn
from workbench.sandbox.supervisor.orders import Orders
from workbench.sandbox.views import ScratchView, remove_tree
from workbench.shell.processes import Start
from workbench.workspace.paths import Workspace

# Under the system's own /tmp, since tests put sockets there and a socket's path must be short.
TEMPORARY = Path("/tmp"), "workbench-sealed-"
_MAX_REPOSITORIES = 8
_LEAST_MEMORY = 2 * 10**9
_CACHE_ALLOWANCE = 5  # Builds may write this many times the limit.
# With no `site`, so that it starts quickly and runs nothing that a project has installed.
_SUPERVISOR = (
    "import sys; sys.path += sys.argv[2:]\n"
    "from workbench.sandbox.supervisor.running import main; main(sys.argv[1])"
)


@dataclass(frozen=True, slots=True)
class Prepared:
    start: Start
    layout: SealLayout
    copy: Copy | None
    began: int

    def written(self) -> int:
        """The bytes that count against the limit on size."""
        layout = self.layout
        size = layout.view.size() if layout.view else 0
        size += sum(
            caches.written_since(layout.own / name, 0) for name in ("home", "tmp", "shared")
        )
        built = sum(caches.written_since(folder, self.began) for folder in layout.caches)
        return max(size + (self.copy.written() if self.copy else 0), built // _CACHE_ALLOWANCE)


class Starter:
    def __init__(
        self, real: Workspace, settings: Settings, reaches: Reaches, how: Mechanism
    ) -> None:
        self.mechanism, self._root, self._settings = how, real.root, settings
        self._reaches = reaches
        self._stand_in = cache(partial(StandIn, caches=caches.folder_of(real.root)))
        caches.prepare(real.root)
        self.copy = Copy(real, moves=not how.can_mount) if how.uses_a_copy else None

    @property
    def inside(self) -> Path:
        """The project's path for a command in a view."""
        return self.copy.path if self.copy and self.copy.relocation else self._root

    def close(self) -> None:
        if self.copy:
            self.copy.close()

    def prepare(
        self, view: ScratchView | None, words: list[str], network: bool, held: ExitStack
    ) -> Prepared:
        """`held` takes what must last until the command has ended."""
        root, settings, reach = self._root, self._settings, self._reaches.now(network)
        own = Path(tempfile.mkdtemp(dir=TEMPORARY[0], prefix=TEMPORARY[1])).resolve()
        held.callback(remove_tree, own)
        caches.folder_of(root).mkdir(mode=0o700, parents=True, exist_ok=True)
        repositories = reach.repositories[:_MAX_REPOSITORIES]
        stand_ins = {path: self._stand_in(path).refresh() for path in repositories}
        variables, copy = dict(reach.variables), self.copy if view else None
        if view:
            kept = held.enter_context(caches.for_a_view(root, sees_target=not copy))
            # Bytecode would go stale when a file is changed twice in a second.
            variables["PYTHONDONTWRITEBYTECODE"] = "1"
            if copy:
                reach = replace(reach, shown=reach.shown | copy.too_large(view) - reach.hidden)
                copy.update(view, reach, stand_ins)
        else:
            kept = caches.for_confined(root)
        kept = kept.with_gradle(own / "gradle")
        limit = settings.sandbox_megabytes * 10**6
        layout = SealLayout(
            reach, view, copy.path if copy else None, stand_ins, kept.folders, own, limit
        )
        layout.stand_in.write_bytes(STAND_IN)
        memory = settings.sandbox_memory * 10**6 or max(system.memory() // 4, _LEAST_MEMORY)
        plain = Orders(
            words,
            variables | kept.variables,
            "/",
            str(own),
            memory,
            settings.sandbox_processes,
            network,
        )
        orders = self.mechanism.orders(layout, plain).save()
        moved = copy and copy.relocation
        start = Start(
            [sys.executable, "-ISc", _SUPERVISOR, orders, *_libraries()],
            {name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}},
            own,
            {str(moved.top): ""} if moved else {},
        )
        return Prepared(start, layout, copy, layout.stand_in.stat().st_ctime_ns)


@cache
def _libraries() -> list[str]:
    specs = map(find_spec, ("workbench", "psutil"))
    return [str(Path(spec.origin).parent.parent) for spec in specs if spec and spec.origin]

"""What the sidebar and the model commands do."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, TypeVar, cast, get_args

from textual.app import App

from workbench.config import DialectChoice
from workbench.edits import diffs
from workbench.models.chat import Fault, ServerProblem
from workbench.models.ollama import Progress
from workbench.problem import Problem, nearest
from workbench.session.library import ABOUT_FIT, ABOUT_SETTINGS
from workbench.setup.first_run import Cancelled
from workbench.ui import dialogs
from workbench.ui.commands import comparing
from workbench.ui.commands.controls import Controls
from workbench.ui.widgets import blocks
from workbench.ui.widgets.diff_blocks import DiffDisplay

T = TypeVar("T")
_log = logging.getLogger(__name__)


class ScreenGuide:
    """Asks and reports for set-up work, in dialogs."""

    def __init__(self, app: App[None]) -> None:
        self._app = app

    async def confirm(self, question: str) -> bool:
        return await dialogs.confirm(self._app, question)

    async def name_model(self, text: str, suggestion: str) -> str:
        return (
            await dialogs.show(self._app, dialogs.Ask("Get a model", suggestion, text)) or ""
        ).strip()

    async def follow(self, title: str, work: Callable[[Progress], Coroutine[Any, Any, T]]) -> T:
        dialog = dialogs.Progress(title)
        task = asyncio.create_task(work(dialog.report))
        shown = asyncio.create_task(dialogs.show(self._app, dialog))
        try:
            await asyncio.wait([task, shown], return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
            shown.cancel()
            await asyncio.wait([task, shown])
        if task.cancelled():
            raise Cancelled(
                "Cancelled. A download goes on from where it was when you start it again."
            )
        return task.result()


class ModelActions:
    def __init__(self, controls: Controls) -> None:
        self._controls, self._app, self._say = controls, controls.app, controls.say
        self._session, self._library = controls.session, controls.session.library
        self._sidebar, self._guide = controls.panes.sidebar, ScreenGuide(controls.app)
        self._actions: dict[str, tuple[str, Callable[[str], Awaitable[None]]]] = {
            "use": ("Switch to it", self.use),
            "settings": ("Set its way of calling, context, sampling and thinking", self._settings),
            "fit": ("Fit: find how it makes calls best", self._fit),
            "compare": (
                "Compare it with others on your commits",
                partial(comparing.start, controls, refresh=self.refresh),
            ),
            "results": (
                "Open its attempts at your commits",
                partial(comparing.show_results, controls),
            ),
            "tune": ("Tune: derive one with more context and tool calling", self._tune),
            "unload": ("Unload it from memory", self._library.unload),
            "delete": ("Delete it", self._delete),
            "add": ("Pull or import another model", self._add),
            "filter": ("Filter the list", self._filter),
        }

    async def refresh(self) -> None:
        try:
            self._sidebar.summaries = await self._library.summaries()
        except ServerProblem:  # whatever needed the server has said so
            _log.debug("Could not list the models", exc_info=True)
        self._sidebar.redraw()

    async def connect(self) -> None:
        """Find a server and a model, and offer to get them if there are none."""
        try:
            await self._session.connect()
        except ServerProblem as problem:
            if not self._library.set_up_would_help(problem):
                raise
            if problem.fault is not Fault.UNREACHABLE:  # Set-up says itself what is missing.
                self._say(str(problem), "warning")
            await self.set_up(self._controls.launch.model)
        else:
            self._session.warm()

    async def perform(self, action: str, model: str) -> None:
        if action == "menu" and model:
            picked = await dialogs.choose(
                self._app, model, [(about, "") for about, _ in self._actions.values()]
            )
            if picked is None:
                return
            action = list(self._actions)[picked]
        await self._actions[action if model or action == "filter" else "add"][1](model)
        await self.refresh()

    async def use(self, name: str) -> None:
        if not name:
            await self.refresh()
            found = self._sidebar.summaries
            picked = await dialogs.choose(
                self._app, "Model", [(s.name, f"{s.size} {s.abilities} {s.place}") for s in found]
            )
            name = "" if picked is None else found[picked].name
        if name:
            self._controls.panes.focus_prompt()
            await self._session.use(name)
            self._session.warm()
            self._controls.report()

    async def choose_dialect(self, name: str) -> None:
        choices = get_args(DialectChoice)
        if not name:
            picked = await dialogs.choose(
                self._app, "Dialect", [(choice, "") for choice in choices]
            )
            name = "" if picked is None else choices[picked]
        if name and name not in choices:
            raise Problem(f"There is no dialect '{name}'. {nearest(name, choices)}")
        if name:
            await self._session.set_dialect(cast(DialectChoice, name))
            self._session.warm()

    async def set_up(self, wanted: str) -> None:
        name = await self._library.set_up(self._guide, wanted)
        await self.use(name)
        self._say(f"{name} is ready.")
        await self.refresh()

    async def _add(self, _: str) -> None:
        name = await self._library.add(self._guide)
        self._say(f"{name} is ready.")
        if not self._session.model:
            await self.use(name)

    async def _filter(self, _: str) -> None:
        question = dialogs.Ask("Show models whose name has", self._sidebar.filter)
        self._sidebar.filter = (await dialogs.show(self._app, question) or "").strip()

    async def _settings(self, name: str) -> None:
        before = await self._library.settings(name)
        question = dialogs.Ask(f"Settings for {name}", before, ABOUT_SETTINGS)
        if (typed := await dialogs.show(self._app, question)) is not None:
            await self._library.replace_settings(name, typed)
            await self._take_up(name)

    async def _take_up(self, name: str) -> None:
        if self._session.model and self._session.model.info.name == name:
            await self.use(name)

    async def _delete(self, name: str) -> None:
        question = f"Delete {name} from the server's disk?"
        if await dialogs.confirm(self._app, question, "Yes, delete it"):
            await self._library.delete(name)
            self._say(f"Deleted {name}.")

    async def _tune(self, name: str) -> None:
        plan = await self._library.plan_tuning(name)
        notes = [block for note in plan.notes for block in blocks.plain(note, "warning", "! ")]
        display = DiffDisplay("Modelfile", diffs.compare(plan.original, plan.modelfile))
        verb = "replace" if plan.exists else "create"
        viewer = dialogs.Viewer(f"Tune {name}", lambda: [*notes, display], f"{verb} {plan.name}")
        if await dialogs.show(self._app, viewer):
            work = partial(self._library.tune, plan)
            self._say(await self._guide.follow(f"Creating {plan.name}", work))

    async def _fit(self, name: str) -> None:
        self._session.worker.must_be_idle()
        ways = [
            ("Judge the code by reading it", "runs nothing"),
            ("Yes, run the model's code", "with your rights"),
        ]
        if (way := await dialogs.choose(self._app, f"Fit {name}", ways, ABOUT_FIT)) is not None:
            work = partial(self._library.fit, name, bool(way))
            self._say(await self._guide.follow(f"Fitting {name}", work))
            await self._take_up(name)

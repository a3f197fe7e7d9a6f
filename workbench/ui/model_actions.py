"""What the sidebar and the model commands do."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from workbench.config import DialectChoice
from workbench.models import clients, profiles, setup, summary, tuning
from workbench.models.chat import ServerProblem
from workbench.models.ollama import Progress
from workbench.problem import Problem, nearest
from workbench.session import fit
from workbench.ui import blocks, dialogs
from workbench.ui.diff_blocks import DiffDisplay
from workbench.workspace import diffs

if TYPE_CHECKING:
    from workbench.ui.app import WorkbenchApp

T = TypeVar("T")
_SETTINGS = (
    "Write key=value words. Keys: dialect, context, think, temperature, top_p, top_k, min_p, "
    f"repeat_penalty, and aids_off, a list of {','.join(profiles.AIDS)}."
)


class ScreenGuide:
    """Asks and reports for set-up work, in dialogs."""

    def __init__(self, app: "WorkbenchApp") -> None:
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
            raise setup.Declined(
                "Cancelled. A download goes on from where it was when you start it again."
            )
        return task.result()


class ModelActions:
    def __init__(self, app: "WorkbenchApp") -> None:
        self._app, self._guide = app, ScreenGuide(app)
        self._actions: dict[str, tuple[str, Callable[[str], Awaitable[None]]]] = {
            "use": ("Switch to it", self.use),
            "settings": ("Set its dialect, context, sampling and thinking", self._settings),
            "fit": ("Fit: find its best dialect", self._fit),
            "tune": ("Tune: derive one with more context and tool calling", self._tune),
            "unload": ("Unload it from memory", self._unload),
            "delete": ("Delete it", self._delete),
            "add": ("Pull or import another model", self._add),
            "filter": ("Filter the list", self._filter),
        }

    async def refresh(self) -> None:
        sidebar = self._app.sidebar
        with suppress(ServerProblem):  # whatever needed the server has said so
            sidebar.summaries = await summary.summaries(self._app.driver.client)
        sidebar.redraw()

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
        app = self._app
        if not name:
            await self.refresh()
            found = app.sidebar.summaries
            picked = await dialogs.choose(
                app, "Model", [(s.name, f"{s.size} {s.abilities} {s.place}") for s in found]
            )
            name = "" if picked is None else found[picked].name
        if name:
            app.focus_prompt()
            await app.driver.conversation.use(name)
            app.driver.model_changed()
            app.driver.report()

    async def choose_dialect(self, name: str) -> None:
        driver, choices = self._app.driver, get_args(DialectChoice)
        if not name:
            picked = await dialogs.choose(
                self._app, "Dialect", [(choice, "") for choice in choices]
            )
            name = "" if picked is None else choices[picked]
        if name and name not in choices:
            raise Problem(f"There is no dialect '{name}'. {nearest(name, choices)}")
        if name:
            profiles.assign(driver.conversation.model.info.name, [f"dialect={name}"])
            driver.conversation.dialect_choice = "auto"  # so that the model's own setting counts
            await self.use(driver.conversation.model.info.name)

    async def set_up(self, wanted: str) -> None:
        driver = self._app.driver
        client = clients.as_ollama(driver.client)
        name = await setup.get_ready(client, driver.stack, self._guide, wanted)
        await self.use(name)
        self._app.say(f"{name} is ready.")
        await self.refresh()

    async def _add(self, _: str) -> None:
        driver = self._app.driver
        await setup.ensure_server(
            client := clients.as_ollama(driver.client), driver.stack, self._guide
        )
        name = await setup.ask_and_get(client, self._guide)
        self._app.say(f"{name} is ready.")
        if not driver.conversation.active:
            await self.use(name)

    async def _filter(self, _: str) -> None:
        sidebar = self._app.sidebar
        sidebar.filter = (
            await dialogs.show(self._app, dialogs.Ask("Show models whose name has", sidebar.filter))
            or ""
        ).strip()

    async def _settings(self, name: str) -> None:
        before = profiles.describe(profiles.profile_of(name))
        typed = await dialogs.show(
            self._app, dialogs.Ask(f"Settings for {name}", before, _SETTINGS)
        )
        if typed is not None:
            cleared = [word.partition("=")[0] + "=" for word in before.split()]
            profiles.assign(name, cleared + typed.split())
            await self._take_up(name)

    async def _take_up(self, name: str) -> None:
        active = self._app.driver.conversation.active
        if active and active.info.name == name:
            await self.use(name)

    async def _unload(self, name: str) -> None:
        await clients.as_ollama(self._app.driver.client).unload(name)
        await asyncio.sleep(0.3)  # the server answers before it has freed the memory

    async def _delete(self, name: str) -> None:
        if await dialogs.confirm(
            self._app, f"Delete {name} from the server's disk?", "Yes, delete it"
        ):
            await clients.as_ollama(self._app.driver.client).delete(name)
            self._app.say(f"Deleted {name}.")

    async def _tune(self, name: str) -> None:
        app, client = self._app, clients.as_ollama(self._app.driver.client)
        plan = await tuning.plan(client, name)
        notes = [block for note in plan.notes for block in blocks.plain(note, "warning", "! ")]
        display = DiffDisplay("Modelfile", diffs.compare(plan.original, plan.modelfile))
        verb = "replace" if plan.exists else "create"
        if await dialogs.show(
            app, dialogs.Viewer(f"Tune {name}", lambda: [*notes, display], f"{verb} {plan.name}")
        ):
            app.say(
                await self._guide.follow(
                    f"Creating {plan.name}", lambda report: tuning.create(client, plan, report)
                )
            )

    async def _fit(self, name: str) -> None:
        app = self._app
        app.driver.must_be_idle()
        ways = [
            ("Judge the code by reading it", "runs nothing"),
            ("Yes, run the model's code", "with your rights"),
        ]
        if (way := await dialogs.choose(app, f"Fit {name}", ways, fit.ABOUT)) is not None:
            client = app.driver.client
            scores = await self._guide.follow(
                f"Fitting {name}", lambda report: fit.fit(client, name, bool(way), report)
            )
            app.say(fit.report(name, scores))
            await self._take_up(name)

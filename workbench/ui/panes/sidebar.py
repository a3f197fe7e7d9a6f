"""The Models pane."""

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from workbench.events import ModelChosen
from workbench.models.summary import Summary
from workbench.ui.themes import Palette
from workbench.ui.widgets.listing import Choice, Item, Listing
from workbench.visible import one_line

ADD = "+ pull or import"
MENU = "m more…"
_FACTS_FROM = 40  # columns


class ModelItem(Item):
    def __init__(self, summary: Summary, chosen: ModelChosen | None) -> None:
        self.summary = summary
        self._chosen = chosen if chosen and chosen.model == summary.name else None

    def lines(self, width: int, palette: Palette) -> list[Text]:
        summary, chosen = self.summary, self._chosen
        mark, style = ("● ", palette.primary + palette.bold) if chosen else ("  ", palette.plain)
        dialect, window = (
            (chosen.dialect, chosen.window) if chosen else (summary.dialect, summary.window)
        )
        name, warning = one_line(summary.name), " cloud" if summary.cloud else ""
        score = f"  {summary.score}" * bool(summary.score)
        is_crowded = len(name + warning + score) > width - 2
        if len(name) > (room := width - 2 - len(warning)):  # The tag at its end tells it apart.
            name = f"{name[: room // 2]}…{name[len(name) - (room - 1) // 2 :]}"
        line = Text.assemble((mark + name, style), (warning, palette.warning))
        line.append("" if is_crowded else score)
        if width >= _FACTS_FROM:
            facts = [summary.size, f"{window // 1024}k {dialect}", summary.place]
            facts += [summary.quantisation, summary.abilities]
            line.append("  " + one_line(" · ".join(filter(None, facts))), palette.muted)
        return [line, Text(f"  {score}")] if is_crowded and score else [line]


class Sidebar(Listing):
    BORDER_TITLE = "Models"
    BINDINGS = [
        Binding("m", "ask('menu')", "All that can be done with this model", id="models_menu"),
        Binding("slash", "ask('filter')", "Filter", id="models_filter"),
        Binding("p,plus", "ask('add')", "Pull or import", id="models_add"),
        Binding("s", "ask('settings')", "Settings", id="models_settings"),
        Binding("u", "ask('unload')", "Unload", id="models_unload"),
        Binding("d,delete", "ask('delete')", "Delete", id="models_delete"),
        Binding("t", "ask('tune')", "Tune", id="models_tune"),
        Binding("f", "ask('fit')", "Fit", id="models_fit"),
        Binding("c", "ask('compare')", "Compare models on your commits", id="models_compare"),
        Binding("r", "ask('results')", "Open its attempts at your commits", id="models_results"),
    ]

    class Asked(Message):
        def __init__(self, action: str, model: str) -> None:
            super().__init__()
            self.action, self.model = action, model

    def __init__(self) -> None:
        super().__init__(id="models")
        self.summaries: list[Summary] = []
        self.chosen: ModelChosen | None = None
        self.filter = ""

    def redraw(self) -> None:
        shown = [s for s in self.summaries if self.filter.lower() in s.name.lower()]
        note = [Choice(f"/ {self.filter}", "filter")] if self.filter else []
        shown.sort(key=lambda summary: not self.chosen or summary.name != self.chosen.model)
        self.update([*note, *(ModelItem(s, self.chosen) for s in shown), Choice(ADD), Choice(MENU)])
        self.refresh(layout=True)

    def action_choose(self) -> None:
        item = self.current
        label = item.label if isinstance(item, Choice) else ""
        self.action_ask({"": "use", ADD: "add", MENU: "menu"}.get(label, "filter"))

    def action_ask(self, action: str) -> None:
        item = self.current
        name = (
            item.summary.name
            if isinstance(item, ModelItem)
            else self.chosen.model
            if self.chosen
            else ""
        )
        self.post_message(self.Asked(action, name))

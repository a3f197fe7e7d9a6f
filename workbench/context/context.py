"""What the next request holds, and what it costs."""

import copy
from collections import Counter

from workbench.code.indexer import Indexer
from workbench.context import budget
from workbench.context.history import History
from workbench.context.prompt import PromptBuilder
from workbench.dialects.reader import Reader
from workbench.dialects.spec import Toolset
from workbench.events import ContextUse, new_id
from workbench.models.active import ActiveModel
from workbench.models.chat import Request
from workbench.models.pace import Pace
from workbench.problem import Problem
from workbench.shell.output import Shelf
from workbench.shell.processes import Processes
from workbench.workspace.paths import Workspace

_KINDS = {
    "user": "messages to the model, with their files and results",
    "assistant": "the model's replies",
    "tool": "the results of its calls",
}


class Context:
    def __init__(
        self, history: History, tools: Toolset, workspace: Workspace, processes: Processes
    ) -> None:
        self.history, self.tools, self.workspace = history, tools, workspace
        self.jobs, self.secrets = processes.background, processes.secrets
        self.indexer = Indexer(workspace)
        self.shelf = Shelf()
        self.active: ActiveModel | None = None
        self.with_examples = True  # for a guided model
        self.extras: dict[str, str] = {}  # for the system prompt, by their source
        self.meter = budget.Meter()
        self.pace = 0.0  # the bytes that the server reads in a second, or 0 until that is measured
        self._kept: tuple[object, PromptBuilder] | None = None
        self._request: tuple[object, Request] | None = None

    @property
    def model(self) -> ActiveModel:
        if not self.active:
            raise Problem("No model is chosen. Pick one in the sidebar, or run `workbench setup`.")
        return self.active

    @property
    def room(self) -> int:
        return budget.room(self.model.window)

    def switch_to(self, model: ActiveModel) -> None:
        if not self.active or self.active.info.name != model.info.name:
            self.meter = budget.Meter()
        self.active = model

    async def read_pace(self) -> None:
        seconds = await Pace(self.model.client.url).seconds_for(self.model.info.name, 1)
        self.pace = 1 / seconds if seconds else 0

    def afresh(self, history: History, tools: Toolset) -> "Context":
        """The same model and standing instructions, for another history."""
        other = copy.copy(self)
        other.history, other.tools, other.with_examples = history, tools, False
        other.extras = {k: text for k, text in self.extras.items() if not k.startswith("mcp ")}
        return other

    def prompt(self) -> PromptBuilder:
        """The same one for as long as it holds, since it remembers what it has written."""
        inputs = self.model, self.tools, tuple(self.extras.values()), self.with_examples
        # Dropping and summarising end it too, so that it keeps no more than the context does.
        shrunk = len(self.history.dropped), self.history.entries[:1]
        learnt = self.model.dialect, self.model.info.abilities  # these change in place
        state = inputs, learnt, shrunk
        kept = self._kept
        if not kept or kept[0] != state:
            kept = self._kept = state, PromptBuilder(*inputs)
        return kept[1]

    def reader(self) -> Reader:
        return Reader(self.tools, new_id)

    def request(self) -> Request:
        """It is built once for each state of the history, though many ask for it."""
        prompt, history = self.prompt(), self.history
        state = prompt, history, history.version, self.model.window
        if not self._request or self._request[0] != state:
            self._request = state, prompt.request(history.entries, history.dropped)
        return self._request[1]

    def fixed_start(self) -> Request:
        return self.prompt().request([], ())

    def used(self) -> int:
        return self.meter.of_request(self.request())

    def use(self) -> ContextUse:
        return ContextUse(self.used(), self.model.window)

    def spare_tokens(self) -> int:
        """The room that the fixed start of the prompt leaves."""
        return self.room - self.meter.of_request(self.fixed_start())

    def spare_bytes(self, share: float) -> int:
        return max(self.meter.bytes_for(self.spare_tokens() * share), 600)

    def costs(self) -> list[tuple[str, int]]:
        """The tokens of each kind of thing in the next request."""
        request, count = self.request(), self.meter.of_messages
        messages, opening = request.messages, len(self.prompt().opening())
        schemas = self.meter.of_request(request) - count(messages) if request.tools else 0
        totals = Counter[str]()
        for message in messages[opening:]:
            totals[_KINDS[message.role]] += count([message])
        parts = [
            ("system prompt", count(messages[:1])),
            ("tool schemas", schemas),
            ("examples", count(messages[1:opening])),
            *totals.most_common(),
        ]
        return [part for part in parts if part[1]]

"""The model in use, with everything that was decided about how to ask it."""

import asyncio
from dataclasses import dataclass

from msgspec.structs import replace

from workbench.config import Dialect, DialectChoice
from workbench.models import profiles, sampling, templates, windows
from workbench.models.chat import Client, Json, Message, Model, Request
from workbench.models.profiles import Profile


@dataclass
class ActiveModel:
    client: Client
    info: Model
    profile: Profile
    dialect: Dialect
    automatic: bool  # the dialect was our choice, so we may change it
    window: int
    _looks_left: int = 3  # at where the server has put it
    opens_thoughts: bool = False  # Its template starts each reply inside a thought.

    @classmethod
    def of(cls, client: Client, info: Model, choice: DialectChoice) -> "ActiveModel":
        profile = profiles.profile_of(info.name)
        return cls(
            client,
            info,
            profile,
            profiles.dialect_for(info, profile) if choice == "auto" else choice,
            automatic=choice == profile.dialect == "auto",
            window=windows.choose(info, profile),
        )

    @property
    def guided(self) -> bool:
        """Whether it learns to make calls from worked examples, in place of instructions."""
        return self.profile.uses("examples") and profiles.is_guided(self.info, self.profile)

    @property
    def thinks(self) -> bool:
        return sampling.thinks(self.info, self.profile)

    @property
    def least_thinking(self) -> bool | str | None:
        """The `think` of a last resort, which may have the server read the prompt again."""
        thinks = "thinking" in self.info.abilities or self.profile.think != "auto"
        return sampling.think_for(self.info, Profile(think="off")) if thinks else None

    def at_once(self, request: Request, thought: str = "") -> Request:
        """The request with no more thinking, where the server allows that and keeps its cache."""
        if not self.thinks:
            return request
        request = replace(request, thinking_budget=0)
        if not templates.continues_after_thought(self.info):
            return request
        # Ollama's parser takes the thought for closed only if some content follows it.
        return replace(request, messages=[*request.messages, Message("assistant", "\n", thought)])

    def note_thinking(self) -> None:
        """It has just thought, which not every server tells beforehand."""
        if not self.info.abilities_known and "thinking" not in self.info.abilities:
            self.info.abilities += ("thinking",)

    def request(self, messages: list[Message], tools: list[Json]) -> Request:
        info, profile = self.info, self.profile
        options, think = sampling.options_for(info, profile), sampling.think_for(info, profile)
        budget = profile.think_budget
        return Request(info.name, self.window, messages, tools, options, think, None, budget)

    async def check_placement(self) -> windows.Correction | None:
        """Once it is loaded, see whether it fits. The caller takes up the corrected window."""
        if not self._looks_left or self.info.cloud:
            return None
        self._looks_left -= 1
        if not (place := await self.client.placement(self.info.name)):
            return None
        self._looks_left = 0
        known = self.info, self.profile, self.client.url, self.window
        return await asyncio.to_thread(windows.correct, *known, place)

    async def retreat(self) -> windows.Correction | None:
        """The server is out of memory. None if the window is not ours to make smaller."""
        known = self.info, self.profile, self.client.url, self.window
        if (size := await asyncio.to_thread(windows.retreat, *known)) == self.window:
            return None
        warning = f"The memory cannot hold {self.window:,} tokens of context, so that is now"
        return windows.Correction(size, f"{warning} {size:,}.")

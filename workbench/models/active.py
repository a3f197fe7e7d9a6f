"""The model in use, with everything that was decided about how to ask it."""

from dataclasses import dataclass

from workbench.config import Dialect, DialectChoice
from workbench.models import profiles
from workbench.models.chat import Client, Json, Message, Model, Request
from workbench.models.host import is_local
from workbench.models.profiles import Profile


@dataclass
class ActiveModel:
    client: Client
    info: Model
    profile: Profile
    dialect: Dialect
    automatic: bool  # the dialect was our choice, so we may change it
    window: int

    @classmethod
    def of(cls, client: Client, info: Model, choice: DialectChoice) -> "ActiveModel":
        profile = profiles.profile_of(info.name)
        return cls(
            client,
            info,
            profile,
            profiles.dialect_for(info, profile) if choice == "auto" else choice,
            automatic=choice == profile.dialect == "auto",
            window=profiles.window_for(info, profile, is_local(client.url)),
        )

    @property
    def least_thinking(self) -> bool | str | None:
        """The `think` of a request that should be answered at once."""
        thinks = "thinking" in self.info.abilities or self.profile.think != "auto"
        return profiles.thinking_for(self.info, Profile(think="off")) if thinks else None

    def note_thinking(self) -> None:
        """It has just thought, which not every server tells beforehand."""
        if not self.info.abilities_known and "thinking" not in self.info.abilities:
            self.info.abilities += ("thinking",)

    def request(self, messages: list[Message], tools: list[Json]) -> Request:
        options = profiles.sampling_for(self.info, self.profile)
        think = profiles.thinking_for(self.info, self.profile)
        return Request(self.info.name, self.window, messages, tools, options, think)

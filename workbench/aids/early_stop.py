"""Ending a reply that starts to invent its call's result."""

from dataclasses import replace

from workbench.agent.aid import Aid
from workbench.context.prompt import Style


class EarlyStop(Aid):
    def style(self, style: Style) -> Style:
        return replace(style, stops_early=True)

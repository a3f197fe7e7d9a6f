"""Plan mode: turning it on and off, and taking up the plan."""

from workbench.problem import Problem
from workbench.ui.commands.controls import Controls
from workbench.ui.commands.messages import Messages


class Planning:
    def __init__(self, controls: Controls, messages: Messages) -> None:
        self._controls, self._session, self._messages = controls, controls.session, messages

    async def toggle(self, text: str) -> None:
        if text or self._session.mode != "plan":
            self._session.set_mode("plan")
            self._controls.say("Plan mode: the model can only read. /plan ends it.")
        else:
            self._session.set_mode("review")
            self._controls.say("Plan mode is off.")
        self._controls.report()
        if text:
            await self._messages.send(text)

    async def accept(self, remark: str) -> None:
        if not self._session.has_plan:
            raise Problem("There is no plan to accept. Ask for one with /plan and your task.")
        await self._messages.send(self._session.accept_plan(remark))

"""A patch of several files is several calls. None is offered unless all of them fit."""

from workbench.agent.planner import Planner
from workbench.dialects.spec import Call
from workbench.problem import Problem, explain
from workbench.tools.tool import Result, ToolAccess


class Groups:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._faults: dict[str, str] = {}

    async def check(self, call: Call, calls: list[Call], access: ToolAccess) -> None:
        """Raise if a call of this one's group cannot be carried out."""
        if call.group and call.group not in self._faults:
            self._faults[call.group] = ""
            for member in (other for other in calls if other.group == call.group):
                try:
                    planned = await self._planner.plan(member, access, ())
                except (Problem, OSError) as error:
                    self._faults[call.group] = f"The patch's part for {member.subject} failed."
                    raise Problem(
                        f"No file of the patch was changed. In {member.subject}: {explain(error)}"
                    ) from None
                if not isinstance(planned, Result):
                    access.assume(planned)
        if fault := self._faults.get(call.group):
            raise Problem(f"{fault} So this part was not applied either.")

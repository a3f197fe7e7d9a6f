"""A question that a fresh context answers by reading, so that the task keeps only the answer."""

import copy
from dataclasses import replace

from workbench.agent.inbox import Inbox
from workbench.agent.job import Job
from workbench.agent.limits import SendBacks
from workbench.agent.timeline import Timeline
from workbench.dialects.spec import Call, Toolset
from workbench.events import (
    Event,
    ModelChosen,
    Notice,
    Reply,
    SubTaskStep,
    TaskEnded,
    Token,
    ToolResult,
    UserMessage,
    Waiting,
    new_id,
)
from workbench.problem import Problem
from workbench.shell.output import Output
from workbench.tools import catalogue
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess

MAX_STEPS, LAST_STEPS = 30, 2
ANSWER_NOW = "Stop reading. Answer now with what you know, and say what is still open."
_ANSWER_SHARE = 0.12
_BRIEF = (
    "You can only read, and nobody can be asked. Find out, then answer in plain text: briefly, "
    "with paths and line numbers. Only your answer is passed on."
)


def job_for(outer: Job, call_id: str) -> Job:
    """A job with a timeline of its own, of which the outer one hears only the steps."""
    job = copy.copy(outer)
    job.timeline = Timeline(
        _Relay(outer.timeline, call_id).take, lambda _: None, outer.timeline.secrets
    )
    # The other tools are known too, or a call to one could pass for the answer.
    job.tools = {name: _confined(tool) for name, tool in outer.tools.items()}
    withheld = {name for name, tool in outer.tools.items() if tool not in catalogue.FOR_SUB_TASKS}
    specs = Toolset((tool.spec for tool in job.tools.values()), withheld)
    job.context = outer.context.afresh(job.timeline.history, specs)
    job.inbox, job.send_backs = Inbox(job.context), SendBacks(job.timeline.history)
    job.inbox.hurry = outer.inbox.hurry
    return job


def message(question: str) -> UserMessage:
    name = new_id()
    return UserMessage(name, name, question, hint=_BRIEF)


def result(outer: Job, ending: TaskEnded) -> Result:
    if ending.outcome != "finished":
        raise Problem(f"The sub-task gave no answer. {ending.text}")
    said = Output()
    said.add(ending.text)
    return Result(said.digest(outer.context.spare_bytes(_ANSWER_SHARE)), lasting=True)


def _confined(tool: Tool) -> Tool:
    def plan(arguments: Arguments, access: ToolAccess) -> Result:
        if tool not in catalogue.FOR_SUB_TASKS:
            raise Problem("A sub-task can only read. Say in your answer what is needed.")
        if not isinstance(planned := tool.plan(arguments, access), Result):
            raise Problem("That needs the user's approval, which a sub-task cannot ask for.")
        return replace(planned, offer=None)

    return replace(tool, plan=plan)


class _Relay:
    def __init__(self, outer: Timeline, call_id: str) -> None:
        self._outer, self._call_id = outer, call_id
        self._calls: dict[str, Call] = {}

    def take(self, event: Event) -> None:
        match event:
            case Reply():
                self._calls |= {call.id: call for call in event.calls}
            case ToolResult() if event.tool != "attempt_completion":
                call = self._calls[event.call_id]
                self._outer.emit(SubTaskStep(self._call_id, call, event.state, event.output))
            case Token():
                self._outer.tell(event)
            case Waiting():
                self._outer.emit(Waiting(f"sub-task: {event.what}"))
            case Notice() if event.level != "info":
                self._outer.notify(f"Sub-task: {event.text}", event.level)
            case ModelChosen():  # a change of dialect holds for both
                self._outer.emit(event)

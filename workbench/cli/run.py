"""`workbench run`: the same loop as the screen's, told on standard output and error."""

import codecs
import json
import os
import sys
from argparse import Namespace
from itertools import chain

import msgspec

from workbench import cli, colours, events, system
from workbench.cli import terminal
from workbench.cli.options import launch_for_work
from workbench.problem import Problem, UsageProblem
from workbench.review import proposals, render
from workbench.review.permissions import Decision, Review, Unattended
from workbench.session.launch import Launch
from workbench.session.session import Session
from workbench.shell.output import KEPT_CHARACTERS, Output
from workbench.shell.processes import output_encoding
from workbench.visible import counted, one_line

PIPE_SECONDS = 120  # for the first byte: the command before the pipe may be a slow test run
_PIPED_SHARE = 0.5
_CODES = {
    "finished": cli.FINISHED,
    "question": cli.NEEDS_A_PERSON,
    "needs_approval": cli.NEEDS_A_PERSON,
}


def run(options: Namespace) -> int:
    if not options.task.strip():
        raise UsageProblem('The task is empty. Say what to do: workbench run "add a test".')
    plan = launch_for_work(options)
    return terminal.run_async(_run(plan, options, _piped_input(plan.config.settings.encoding)))


async def _run(plan: Launch, options: Namespace, piped: Output) -> int:
    report = Report(options.json)
    session = report.session = Session(plan, report.show, report.review, options.approve)
    try:
        await session.open()
        await session.connect()
        if piped.length:
            limit = session.context.spare_bytes(_PIPED_SHARE)
            session.inbox.attach("Piped input", piped.digest(limit))
            if piped.length > min(limit, KEPT_CHARACTERS):
                text = "The piped input is too long: sending its start, end and errors."
                report.show(events.Notice(text))
        ending = await session.prompt(options.task)
        while (
            ending.outcome == "question"
            and terminal.attended()
            and (answer := await terminal.ask(">"))
        ):
            ending = await session.prompt(answer)
    except Problem as problem:
        report.show(ending := events.TaskEnded("failed", str(problem)))
    finally:
        await session.close()
    return _CODES.get(ending.outcome, cli.FAILED)


def _piped_input(encoding: str) -> Output:
    output = Output()
    if not sys.stdin or sys.stdin.isatty():
        return output
    # A caller may leave us a pipe that it never writes to, so the wait is announced and bounded.
    if not system.has_input(0, 2):
        terminal.note("Waiting for piped input. Add </dev/null if there is none.")
        if not system.has_input(0, PIPE_SECONDS):
            terminal.note(f"Nothing came in {PIPE_SECONDS} s, so the task goes on without it.")
            return output
    chunks = iter(lambda: os.read(0, 65536), b"")
    first = next(chunks, b"")
    # A piped file starts with its encoding's byte order mark, which a program's output lacks.
    if not first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        encoding = output_encoding(encoding)
    for text in codecs.iterdecode(chain([first], chunks), encoding, "replace"):
        output.add(text)
    return output


def _shown(proposal: proposals.Proposal) -> str:
    warnings = [f"Warning: {warning}" for warning in render.warnings(proposal)]
    return "\n".join([render.heading(proposal), render.body(proposal), *warnings])


def print_json(event: events.Event) -> None:
    if not isinstance(event, events.Replaced):
        # ASCII, so that no reader splits a line at U+2028 and no terminal acts on it.
        print(json.dumps(msgspec.to_builtins(event)), flush=True)


class Report:
    """Tells a session's events on standard output and error, and asks its reviews."""

    session: Session

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._held = ""  # the start of an escape in a command's output

    def show(self, event: events.Event) -> None:
        if self._as_json:
            print_json(event)
        if not isinstance(event, events.CommandOutput):
            self._held = ""
        match event:
            case events.TaskEnded(outcome="finished" | "question"):
                if not self._as_json:
                    terminal.say("\n- ".join([event.text, *event.options]))
                if event.outcome == "question" and not terminal.attended():
                    terminal.note('Answer with: workbench run --continue "ANSWER"')
            case events.TaskEnded():
                if event.answer and not self._as_json:
                    terminal.say(event.answer)
                terminal.note(f"workbench: {event.cause}")
            case events.Notice() | events.Answered():
                terminal.note(event.text)
            case _ if self._as_json:
                pass
            case events.Trial():
                terminal.note("\n".join([event.summary, *map(str, event.findings), *event.notes]))
            case events.Evidence() if event.summary:
                places = [f"never ran: {p.path}:{p.line}" for p in event.unrun[:10]]
                places += [f"not needed: {p.path}:{p.line}" for p in event.unneeded]
                terminal.note("\n".join([event.summary, *places]))
            case events.Reply() if event.calls and event.prose:
                terminal.note(event.prose)
            case events.CommandOutput():
                text, self._held = colours.finished(self._held + event.text)
                terminal.relay(text.replace("\r\n", "\n"))
            case events.ToolResult() if not event.ok:
                terminal.note(f"✗ {event.tool} {event.subject}: {one_line(event.output)}")
            case events.ToolResult() if event.subject:
                terminal.note(f"✓ {event.tool} {event.subject}")

    async def review(self, review: Review) -> Decision:
        proposal = review.proposal
        text = _shown(proposal)
        if not terminal.attended():
            if review.together:
                text = "\n".join([text, *(_shown(later) for _, later in review.later)])
            on_stderr = self._as_json or isinstance(proposal, proposals.Trust)
            (terminal.note if on_stderr else terminal.say)(text)
            raise Unattended
        terminal.note(text)
        if hidden := terminal.rows_above(text, spare=2):
            terminal.note(f"↑ {counted(hidden, 'more line')} above. Scroll up to read it all.")
        while (answer := await terminal.ask("Approve? [y/n]")) is not None:
            if answer.lower() in ("y", "yes"):
                return Decision(True)
            if answer.lower() in ("n", "no"):
                return Decision(False, await terminal.ask("Reason (optional):") or "")
            if answer.startswith("?") and (question := answer[1:].strip()):
                try:
                    await self.session.review.ask(review.call_id, proposal, question)
                except Problem as problem:
                    terminal.note(str(problem))
            else:
                terminal.note("Type y, n, or ? and a question for the model.")
        raise Unattended

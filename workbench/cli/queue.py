"""`workbench queue`. Adding and listing need neither a server nor a session, so they are quick."""

import json
import sys
from argparse import Namespace

from workbench import cli
from workbench.cli import terminal
from workbench.cli.options import launch_for_work, workspace_root
from workbench.session.launch import Launch
from workbench.session.queue_rows import rows_of
from workbench.session.queue_store import Candidate, QueueStore
from workbench.visible import one_line, table


def run(options: Namespace) -> int:
    store = QueueStore(workspace_root(options))
    match options.action:
        case "add":
            terminal.say(store.add(options.task, options.after).id)
        case "list":
            (_list_json if options.json else _list)(store)
        case "drop":
            store.drop(options.id)
            terminal.note(f"Task {options.id} is dropped.")
        case "reply":
            store.reply(options.id, options.text)
            terminal.note("It is back in the queue. `workbench queue run` goes on with it.")
        case "undo":
            return _undo(options, store.landing_of(options.id))
        case "land":
            return _land(store, options)
        case "run" if any(task.is_due for task, _ in store.listing()):
            options.draft = True
            return terminal.run_async(_run(launch_for_work(options), options))
        case "run":
            terminal.note("No task is waiting for its turn. `workbench queue add TASK` adds one.")
    return cli.FINISHED


def _list(store: QueueStore) -> None:
    if not (rows := rows_of(store)):
        terminal.say("The queue is empty. `workbench queue add TASK` adds to it.")
        return
    cells = [[row.name, row.status, row.size, row.time, one_line(row.title, 60)] for row in rows]
    for line, row in zip(table(cells).split("\n"), rows, strict=True):
        terminal.say("\n    ".join(filter(None, [line, row.details, row.warning])))


def _list_json(store: QueueStore) -> None:
    for task, state in store.listing():
        line = {"id": task.id, "task": task.task, **_fields(task.best), "state": state}
        line["after"] = task.after or None
        line["others"] = [{"id": task.name_of(other), **_fields(other)} for other in task.others]
        print(json.dumps(line))


def _fields(attempt: Candidate) -> dict[str, object]:
    names = "state verdict evidence question answer files added removed passes compared"
    return {name: getattr(attempt, name) for name in names.split()} | {
        "seconds": round(attempt.seconds, 1)
    }


def _undo(options: Namespace, call_id: str) -> int:
    from workbench.cli import undo
    from workbench.workspace.paths import Workspace

    reversal = undo.undo(Workspace(workspace_root(options)), {call_id}, options.yes)
    terminal.say(reversal.report() if reversal else f"Task {options.id} has nothing to undo.")
    return cli.FAILED if reversal and reversal.failed else cli.FINISHED


async def _run(plan: Launch, options: Namespace) -> int:
    import asyncio

    from workbench.cli.run import print_json
    from workbench.events import Event, Notice
    from workbench.session.session import Session

    def warn(event: Event) -> None:
        if isinstance(event, Notice) and event.level != "info":
            terminal.note(event.text)

    session = Session(plan, warn, approve=options.approve)
    try:
        await session.open()
        await session.connect()
        assert session.model
        listener = print_json if options.json else warn
        terminal.note(
            await session.queue.run(session.model, plan.attempts, terminal.note, listener)
        )
    except asyncio.CancelledError:
        terminal.note("The queue is stopped, and keeps its tasks.")
        raise
    finally:
        await session.close()
        if terminal.attended() and plan.config.settings.notify:
            print("\a", end="", file=sys.stderr, flush=True)
    return cli.FINISHED


def _land(store: QueueStore, options: Namespace) -> int:
    options.draft = True
    if options.id == "all":
        if not (names := [task.id for task, state in store.listing() if state == "ready"]):
            terminal.note("No task is ready to land. `workbench queue list` shows them.")
            return cli.FINISHED
        return terminal.run_async(_review(launch_for_work(options), options, names))
    _, attempt, lock = store.hold(options.id)
    lock.close()
    if attempt.question and not attempt.asked:
        (terminal.note if options.json else terminal.say)(attempt.question)
        if terminal.attended() and (answer := terminal.run_async(terminal.ask(">"))):
            store.reply(options.id, answer)
            terminal.note("It is back in the queue. `workbench queue run` goes on with it.")
            return cli.FAILED
        terminal.note(f'Answer with: workbench queue reply {options.id} "ANSWER"')
        return cli.NEEDS_A_PERSON
    return terminal.run_async(_review(launch_for_work(options), options, [options.id]))


async def _review(plan: Launch, options: Namespace, names: list[str]) -> int:
    from contextlib import suppress

    from workbench.cli.run import Report
    from workbench.problem import Problem
    from workbench.review.permissions import Unattended
    from workbench.session.session import Session

    report = Report(options.json)
    session = report.session = Session(plan, report.show, report.review, options.approve)
    try:
        await session.open()
        if terminal.attended() and options.approve == "ask":
            with suppress(Problem):  # Only a question about the diff needs the model.
                await session.use(plan.model or session.settings.model)
        have_landed = await session.queue.land_each(names, terminal.note, options.commit)
    except Unattended:
        terminal.note("This needs approval, and there is no terminal to ask on.")
        return cli.NEEDS_A_PERSON
    finally:
        await session.close()
    return cli.FINISHED if have_landed else cli.FAILED

"""Comparing models on the project's own commits, from the Models pane."""

from collections.abc import Callable, Coroutine

from workbench.problem import Problem
from workbench.session.scores import duration
from workbench.ui import dialogs
from workbench.ui.commands.controls import Controls
from workbench.visible import one_line

_ABOUT = (
    "Name the models, and last the number of commits. Each model gets a commit's message in a "
    "sandbox, and the commit's own tests decide. Nothing in the project changes, and it pauses "
    "while you work. To stop it, choose this again."
)


async def start(
    controls: Controls, name: str, refresh: Callable[[], Coroutine[None, None, None]]
) -> None:
    session = controls.session
    if session.queue.runner.busy:
        if await dialogs.confirm(controls.app, "Stop the queue or comparison that is running?"):
            session.queue.runner.cancel()
        return
    question = dialogs.Ask("Compare on your commits", f"{name} 10", _ABOUT)
    if not (words := (await dialogs.show(controls.app, question) or "").split()):
        return
    *names, count = words
    if not names or not count.isdecimal() or not 0 < len(count.lstrip("0")) < 4:
        raise Problem(f"Name the models and then a number of commits, as in: {name} 10")

    def tell(text: str) -> None:
        controls.say(text)
        controls.panes.spawn(refresh())

    def progress(status: str, done: int, total: int) -> None:
        controls.comparing = f"comparing {done}/{total}"
        controls.report()

    controls.panes.focus_prompt()
    try:
        table = await session.queue.runner.run(
            session.library.compare(names, int(count), tell, progress)
        )
    finally:
        controls.comparing = ""
        controls.report()
    if table:
        controls.say(
            f"{table}\n{controls.keymap.label('models_results')} in Models opens each attempt."
        )
    else:
        controls.say("The comparison is stopped. Started again, it goes on from there.")


async def show_results(controls: Controls, name: str) -> None:
    record = await controls.session.library.scores()
    if not (own := record.of(name)):
        key = controls.keymap.label("models_compare")
        raise Problem(f"{name} has not been tried on your commits. {key} in Models does that.")
    choices = [
        (
            f"{'✗' if s.why_not else '✓'} {one_line(record.exercise(s.commit).message, 44)}",
            f"{duration(s.seconds)} · {s.why_not.partition(':')[0] or 'solved'}",
        )
        for s in own
    ]
    while (
        picked := await dialogs.choose(controls.app, f"{name} on your commits", choices)
    ) is not None:
        score = own[picked]
        real = record.exercise(score.commit)
        sides = (
            (f"{name}: {score.why_not or 'solved'}", score.changes),
            (f"The real commit {score.commit[:8]}", real.solution),
        )
        await dialogs.show(controls.app, dialogs.SideBySide(real.message, sides))

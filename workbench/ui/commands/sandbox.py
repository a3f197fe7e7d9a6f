"""/draft and /trial."""

from workbench.ui.commands.controls import Controls
from workbench.ui.commands.messages import Messages
from workbench.ui.review import trying


async def draft(controls: Controls, messages: Messages, text: str) -> None:
    session = controls.session
    if text.lower() == "review":
        await controls.follow(session.sandbox.review_draft())
    elif text.lower() == "discard":
        await controls.settle(session.sandbox.discard_draft())
    elif session.mode == "draft" and not text:
        session.set_mode("review")
        controls.say("Draft mode is off: you review each step.")
    else:
        try:
            async with controls.settling:
                await session.sandbox.ready()
        except BaseException:
            controls.panes.prompt.give_back(text)
            raise
        session.set_mode("draft")
        controls.say(
            "Draft mode: the model works in a sandbox, and you review it all at the end. "
            "/draft ends it."
        )
        controls.report()
        if text:
            await messages.send(text)
    controls.report()


async def trial(controls: Controls, _: str) -> None:
    sandbox = controls.session.sandbox
    if sandbox.tries:
        await sandbox.choose_trials(False)
        controls.say("Changes are no longer tried.")
    elif await trying.turn_on(controls.app, sandbox):
        controls.say("Each change is now tried while you review it.")

"""The prompt inspector: what the model is really sent, and what each part costs."""

import json

from textual.app import App

from workbench.problem import Problem
from workbench.session.session import Session
from workbench.ui import dialogs
from workbench.ui.widgets import blocks
from workbench.ui.widgets.pages import Block


def _costs(session: Session) -> list[Block]:
    costs, window = session.context.costs(), session.context.request().window
    total = f"About {sum(n for _, n in costs):,} of {window:,} tokens."
    total += f" From {session.context.room:,} on, old output is dropped."
    lines = [f"{n:>7,}  {name}" for name, n in costs]
    files = sorted(session.context.files(), key=lambda file: -file.tokens)
    lines += ["", "Of those, files:"] * bool(files)
    lines += [f"{file.tokens:>7,}  {file.name}{', pinned' * file.pinned}" for file in files]
    return blocks.plain(total, "bold") + blocks.plain("\n".join(lines), exact=True)


async def show_context(app: App[None], session: Session) -> None:
    shown = _costs(session)
    await dialogs.show(app, dialogs.Viewer("Context", lambda: shown))


async def show_prompt(app: App[None], session: Session) -> None:
    costs, request = _costs(session), session.context.request()
    template, body = session.context.template(), session.context.body(request)
    rendered = blocks.plain("Asking the server…", "muted")
    viewer = dialogs.Viewer(
        "Prompt inspector",
        lambda: [
            *costs,
            *blocks.heading("Template"),
            *blocks.plain(template or "(none)", exact=True),
            *blocks.heading("The prompt, as the server renders it"),
            *rendered,
            *blocks.heading("The next request, as sent"),
            *blocks.code(json.dumps(body, indent=2, ensure_ascii=False), "json"),
        ],
    )
    await app.push_screen(viewer)
    try:
        rendered = blocks.plain(await session.context.render(request), exact=True)
    except Problem as problem:
        rendered = blocks.plain(str(problem), "warning")
    if viewer.is_running:
        viewer.reload()

"""The prompt inspector: what the model is really sent, and what each part costs."""

import json
from typing import TYPE_CHECKING

from workbench.context import budget
from workbench.models import modelfiles
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.ui.widgets import blocks
from workbench.ui import dialogs
from workbench.ui.widgets.pages import Block
from workbench.visible import one_line

if TYPE_CHECKING:
    from workbench.ui.app import WorkbenchApp


def _costs(conversation: Conversation) -> list[Block]:
    request, meter = conversation.request(), conversation.meter
    opening = len(conversation.prompt().opening())
    used = meter.of_request(request)
    parts = [
        ("system prompt", meter.of_messages(request.messages[:1])),
        ("tool schemas", (used - meter.of_messages(request.messages)) * bool(request.tools)),
        ("examples", meter.of_messages(request.messages[1:opening])),
    ] + [
        (f"{m.role}: {one_line(m.content, 56)}", meter.of_messages([m]))
        for m in request.messages[opening:]
    ]
    room = budget.room(request.window)
    total = f"About {used:,} of {request.window:,} tokens. From {room:,} on, old output is dropped."
    return blocks.plain(total, "bold") + blocks.plain(
        "\n".join(f"{n:>7,}  {name}" for name, n in parts if n), exact=True
    )


async def show_context(app: "WorkbenchApp") -> None:
    shown = _costs(app.driver.conversation)
    await dialogs.show(app, dialogs.Viewer("Context", lambda: shown))


async def show_prompt(app: "WorkbenchApp") -> None:
    conversation = app.driver.conversation
    request, info = conversation.request(), conversation.model.info
    rendered = blocks.plain("Asking the server…", "muted")
    renderer = modelfiles.renderer_of(info.modelfile)
    template = f"The built-in renderer {renderer} makes the prompt." if renderer else info.template
    body = json.dumps(conversation.client.body(request), indent=2, ensure_ascii=False)
    before = [
        *_costs(conversation),
        *blocks.heading("Template"),
        *blocks.plain(template or "(none)", exact=True),
    ]
    after = [*blocks.heading("The next request, as sent"), *blocks.code(body, "json")]
    viewer = dialogs.Viewer(
        "Prompt inspector",
        lambda: [
            *before,
            *blocks.heading("The prompt, as the server renders it"),
            *rendered,
            *after,
        ],
    )
    await app.push_screen(viewer)
    try:
        rendered[:] = blocks.plain(await conversation.client.render(request), exact=True)
    except Problem as problem:
        rendered[:] = blocks.plain(str(problem), "warning")
    viewer.reload()

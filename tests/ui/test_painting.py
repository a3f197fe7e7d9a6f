"""What changes while a pane is hidden shows when it is back, whenever Textual lays it out."""

import pytest

from tests.calls import command
from workbench.ui.widgets import blocks


@pytest.mark.parametrize("moment", ["before a layout", "after a layout", "and is measured at once"])
async def test_a_review_that_reopens_never_shows_the_last_proposal(screen, server, moment):
    server.play(command("echo harmless"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("echo harmless")
        review, view = user.panes.review, user.panes.review.view
        review.display = False
        if moment != "before a layout":
            await user.painted()
        # As many rows as before, so that no change of size brings a repaint.
        view.show_parts([*view.parts[:-1], *blocks.code("rm victim", "sh")])
        if moment != "before a layout":
            await user.painted()
        review.display = True
        if moment == "and is measured at once":
            _ = view.size  # Textual maps it early, and the layout then finds nothing new
        await user.painted()
        assert "rm victim" in user.text

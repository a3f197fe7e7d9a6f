"""A verdict in its sign and colour, for the review and the chat alike."""

from workbench.events import Evidence, Trial, Trying
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.pages import Block

LOOKS = {
    "fixed": ("success", "✓ "),
    "holds": ("success", "✓ "),
    "untested": ("plain", "○ "),
    "changed": ("warning", "≠ "),
    "broken": ("error", "✗ "),
    "unknown": ("warning", "? "),
}


def lines(trial: Trial | Trying, evidence: Evidence | None = None, about: str = "") -> list[Block]:
    """Evidence that raises a doubt has a line of its own, so that it is never green."""
    if isinstance(trial, Trying):
        return [Plain(trial.summary, "primary", "▶ ")]
    text, below = trial.summary, [Plain(note, "plain", "  ") for note in trial.notes]
    if evidence and (evidence.unrun or evidence.unneeded or evidence.proves_nothing):
        below.append(Plain(evidence.summary, "warning", "○ " if evidence.unrun else "◇ "))
    elif evidence and evidence.summary and trial.ok:
        text += f" · {evidence.summary}"
    text += f" (for {about})" * bool(about)
    return [Plain(text, *LOOKS[trial.verdict or ("holds" if trial.ok else "broken")]), *below]

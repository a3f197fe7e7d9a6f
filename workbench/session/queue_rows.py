"""The queue as a list shows it."""

from dataclasses import dataclass

from workbench.session.queue_store import Candidate, QueuedTask, QueueStore
from workbench.visible import listed, one_line


@dataclass(frozen=True, slots=True)
class Row:
    """An attempt, or a task that has landed, as a list shows it."""

    name: str
    status: str  # its state, or the verdict where that says more
    title: str
    size: str = ""
    time: str = ""
    details: str = ""
    last_words: str = ""  # the model's question or answer, or why it stopped
    wants_words: bool = False  # There is nothing to review, so only a reply takes it further.
    warning: str = ""

    @property
    def is_green(self) -> bool:
        return self.status in ("fixed", "holds") and "." not in self.name

    @property
    def has_landed(self) -> bool:
        return self.status in ("landed", "undone")

    @property
    def needs_user(self) -> bool:
        return self.status not in ("waiting", "running") and not self.has_landed


def _warning(task: QueuedTask, attempt: Candidate, tasks: list[QueuedTask]) -> str:
    by_id = {other.id: other for other in tasks}

    def line_of(one: QueuedTask | None) -> list[str]:
        return [one.id, *line_of(by_id.get(one.after))] if one else []

    notes = [f"builds on task {task.after}"] * (task.after in by_id)
    for other in tasks:
        is_related = other.id in line_of(task) or task.id in line_of(other)
        if not is_related and not other.is_due and (paths := attempt.collisions(other.best)):
            notes.append(f"collides with task {other.id} in {listed(paths, 3)}")
    return one_line(" · ".join(notes))


def _row(task: QueuedTask, attempt: Candidate, tasks: list[QueuedTask]) -> Row:
    title = task.task if attempt is task.best else f"another attempt at task {task.id}"
    return Row(
        task.name_of(attempt),
        attempt.status,
        title,
        attempt.size,
        attempt.time,
        attempt.details,
        attempt.question or attempt.answer,
        wants_words=not attempt.asked and bool(attempt.question or not attempt.files),
        warning=_warning(task, attempt, tasks),
    )


def rows_of(store: QueueStore) -> list[Row]:
    """Each task, followed by its other attempts."""
    rows, listing = [], store.listing()
    tasks = [task for task, _ in listing]
    for task, state in listing:
        waiting = Row(task.id, state, task.task, warning=_warning(task, Candidate(), tasks))
        rows.append(waiting if task.is_due else _row(task, task.best, tasks))
        rows += [_row(task, other, tasks) for other in task.others]
    return rows

"""The queue on disk: one record of its tasks, and locks that show what each process is doing."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from itertools import product
from pathlib import Path
from typing import Literal

from msgspec import Struct

from workbench import storage, system
from workbench.problem import Problem, UsageProblem
from workbench.review.proposals import Proposal
from workbench.visible import counted, encodable, one_line

MAX_TASK_CHARACTERS = 200_000
_LANDINGS_KEPT = 20

State = Literal["waiting", "running", "ready", "failed"]


class Candidate(Struct, kw_only=True):
    """One attempt at a task: a conversation with its draft, and what came of it."""

    number: int = 1
    state: State = "waiting"  # Only a lock shows "running", so a kill leaves the attempt waiting.
    message: str = ""  # what the model is to hear next, if that is not the task
    heard: int = 0  # the number of messages that the conversation had before that one
    question: str = ""
    asked: Proposal | None = None  # what the question is about, if it asks for a yes
    allowed: list[Proposal] = []
    finished: bool = False  # the model said that it was done
    answer: str = ""  # the model's last words, or why it stopped
    verdict: str | None = None
    evidence: str = ""
    files: int = 0
    added: int = 0
    removed: int = 0
    seconds: float = 0
    spent: float = 0  # the seconds since the user last spoke, which the time limit counts
    compared: int = 0  # the number of tests on which the task's attempts were compared
    passes: int | None = None  # how many of those it passes
    spans: dict[str, list[tuple[int, int]]] = {}  # the old lines that it replaces, by path

    def collisions(self, other: "Candidate") -> list[str]:
        """The files in which both change the same lines, or add lines at the same place."""
        return [
            path
            for path, spans in self.spans.items()
            if any(
                (start < end and first < stop) or (start, stop) == (first, end)
                for (start, stop), (first, end) in product(spans, other.spans.get(path, ()))
            )
        ]

    @property
    def is_due(self) -> bool:
        return self.state == "waiting" and not self.question

    @property
    def status(self) -> str:
        return "question" if self.question else (self.finished and self.verdict) or self.state

    @property
    def size(self) -> str:
        return f"{counted(self.files, 'file')} +{self.added} −{self.removed}" if self.files else ""

    @property
    def time(self) -> str:
        minutes, seconds = divmod(round(self.seconds), 60)
        return f"{minutes}:{seconds:02}" if self.seconds else ""

    @property
    def details(self) -> str:
        """What a person most needs to know about it, on one line."""
        if self.question:
            return one_line(f"Asks: {self.question}")
        passes = f"passes {self.passes}/{self.compared} deciding tests" if self.compared else ""
        why = self.answer if self.state == "failed" and not (self.finished and self.verdict) else ""
        return one_line(" · ".join(filter(None, [why, self.evidence, passes])))


class QueuedTask(Struct, kw_only=True):
    id: str
    task: str
    test_command: str = ""  # from --test, so that the review uses the command that the work did
    attempts: list[Candidate] = []  # the one on offer comes first
    settled: bool = False  # no more attempts are made or compared
    after: str = ""  # the task that it builds on
    is_on_landed_work: bool = False  # That task has landed.

    @property
    def best(self) -> Candidate:
        return self.attempts[0]

    @property
    def others(self) -> list[Candidate]:
        return self.attempts[1:] if self.settled else []

    @property
    def is_due(self) -> bool:
        return not self.settled or self.best.is_due

    @property
    def state(self) -> State:
        return "waiting" if self.is_due else self.best.state

    def name_of(self, attempt: Candidate) -> str:
        return self.id if attempt is self.best else f"{self.id}.{attempt.number}"

    def send_back(self, attempt: Candidate, message: str) -> None:
        """Have this attempt go on, in its draft, when the queue next runs."""
        self.attempts.sort(key=lambda other: other is not attempt)
        attempt.state, attempt.message, attempt.spent = "waiting", _checked(message), 0
        attempt.question = attempt.evidence = ""
        attempt.asked = attempt.verdict = attempt.passes = None
        attempt.compared = 0


class Landed(Struct):
    id: str
    task: str
    call_id: str  # under which undo has recorded it; empty if its changes were there already


class _Record(storage.Stored):
    version: int = 2  # Version 1 lacked the last fields, whose defaults are right for it.
    last_id: int = 0
    tasks: list[QueuedTask] = []
    landed: list[Landed] = []


class QueueStore:
    """Every method reads or writes files, so call it in a thread."""

    def __init__(self, root: Path) -> None:
        self.folder = storage.project_folder(root) / "queue"
        self._file = self.folder / "queue.json"

    def folder_of(self, task: QueuedTask, attempt: Candidate) -> Path:
        return self.folder / "tasks" / task.id / str(attempt.number)

    def add(self, text: str, after: str = "") -> QueuedTask:
        if not text.strip():
            raise UsageProblem("The task is empty. Say what to do, such as: add a test for parse.")
        with self._changing() as record:
            if after and not any(landed.id == after for landed in record.landed):
                after = _find(record, after)[0].id
            record.last_id += 1
            task = QueuedTask(id=str(record.last_id), task=_checked(text), attempts=[Candidate()])
            task.after = after
            record.tasks.append(task)
        return task

    def listing(self) -> list[tuple[QueuedTask, State]]:
        with self._locked():
            tasks = storage.load(self._file, _Record).tasks
            return [
                (task, "running" if task.is_due and self._is_held(task.id) else task.state)
                for task in tasks
            ]

    def earlier(self, task: QueuedTask) -> QueuedTask | None:
        """The task that it builds on, while that is in the queue."""
        return next((one for one, _ in self.listing() if one.id == task.after), None)

    def find(self, name: str) -> tuple[QueuedTask, Candidate]:
        return _find(storage.load(self._file, _Record), name)

    def landings(self) -> list[Landed]:
        """The latest first."""
        return storage.load(self._file, _Record).landed[::-1]

    def landing_of(self, name: str) -> str:
        """The call that undo must take back for a task that has landed."""
        for landed in self.landings():
            if landed.id == name and not landed.call_id:
                raise Problem(f"Task {name} has nothing to undo: its changes were there already.")
            if landed.id == name:
                return landed.call_id
        raise UsageProblem(f"No task {one_line(name, 40)!r} has landed here lately.")

    def has(self, task: QueuedTask) -> bool:
        return any(other.id == task.id for other in storage.load(self._file, _Record).tasks)

    def save(self, task: QueuedTask) -> None:
        """Only for the process that holds the task. One that was dropped meanwhile stays so."""
        with self._changing() as record:
            task.is_on_landed_work |= any(one.id == task.after for one in record.landed)
            record.tasks = [task if other.id == task.id else other for other in record.tasks]

    def hold(self, name: str) -> tuple[QueuedTask, Candidate, FileIO]:
        """Take a task, or an attempt such as 3.2, for this process until the file is closed."""
        with self._locked():
            task, attempt = _find(storage.load(self._file, _Record), name)
            if not (lock := self._try_lock(task.id)):
                doing = "running" if task.is_due else "open in another review"
                raise Problem(f"Task {task.id} is {doing}. Wait for that to end.")
        return task, attempt, lock

    def hold_next(self, runner: FileIO) -> tuple[QueuedTask, FileIO] | None:
        """With none left, the runner's lock ends in the same step, so no new task is stranded."""
        with self._locked():
            for task in storage.load(self._file, _Record).tasks:
                if task.is_due and (lock := self._try_lock(task.id)):
                    return task, lock
            runner.close()
        return None

    def hold_runner(self) -> FileIO:
        with self._locked():
            if lock := self._try_lock("runner"):
                return lock
        raise Problem("This queue is running already, and that run takes every waiting task.")

    def reply(self, name: str, text: str) -> None:
        """Answer a task's question, or send it back with more to do."""
        if not text.strip():
            raise UsageProblem("The reply is empty. Say what the model should know or do.")
        task, attempt, lock = self.hold(name)
        with lock:
            if task.is_due:
                raise Problem(f"Task {task.id} is waiting for its turn. Run the queue first.")
            attempt.finished = False
            task.send_back(attempt, text)
            self.save(task)

    def drop(self, name: str) -> None:
        """If the task is running, its runner sees that it is gone, and stops."""
        with self._changing() as record:
            task, attempt = _find(record, name)
            if attempt is not task.best:
                raise UsageProblem(f"{name} is one attempt. Drop the whole task, {task.id}.")
            if not task.is_due and self._is_held(task.id):
                raise Problem(f"Task {task.id} is open in a review. End that first.")
            for later in record.tasks:  # Its draft may hold this one's changes.
                if later.after == task.id and not later.is_on_landed_work:
                    raise Problem(f"Task {later.id} builds on task {task.id}. Drop that first.")
            record.tasks.remove(task)
        self.sweep()

    def land(self, task: QueuedTask, call_id: str, stays: bool = False) -> None:
        """A task `stays` while its draft holds files that have not landed."""
        with self._changing() as record:
            record.tasks = [other for other in record.tasks if stays or other.id != task.id]
            for later in record.tasks:
                later.is_on_landed_work |= later.after == task.id
            record.landed.append(Landed(task.id, task.task, call_id))
            del record.landed[:-_LANDINGS_KEPT]

    def sweep(self) -> None:
        """Delete the drafts of tasks that are gone, unless a process is still in one."""
        from workbench.sandbox.views import remove_tree

        with self._locked():
            kept = {task.id for task in storage.load(self._file, _Record).tasks} | {"runner"}
            names = [path.stem for path in self.folder.glob("*.held") if path.stem not in kept]
            locks = {name: lock for name in names if (lock := self._try_lock(name))}
        for name, lock in locks.items():
            with lock:
                remove_tree(self.folder / "tasks" / name)
                Path(str(lock.name)).unlink(missing_ok=True)

    def _try_lock(self, name: str) -> FileIO | None:
        """Only under `_locked`, or a mere look at a lock could turn its real taker away."""
        file = FileIO(self.folder / f"{name}.held", "a")
        if system.try_lock(file.fileno()):
            return file
        file.close()
        return None

    def _is_held(self, name: str) -> bool:
        if lock := self._try_lock(name):
            lock.close()
        return not lock

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(exist_ok=True)
        with FileIO(self.folder / "queue.lock", "a") as file:
            system.wait_for_lock(file.fileno())
            yield

    @contextmanager
    def _changing(self) -> Iterator[_Record]:
        with self._locked():
            record = storage.load(self._file, _Record)
            if not self._file.exists():  # A new task must not inherit the draft of a lost record.
                used = [path.name for path in self.folder.glob("tasks/*") if path.name.isdecimal()]
                record.last_id = max(map(int, used), default=0)
            yield record
            record.version = _Record().version
            storage.save(self._file, record)


def _checked(text: str) -> str:
    if len(text) > MAX_TASK_CHARACTERS:
        raise UsageProblem(
            f"That is over {MAX_TASK_CHARACTERS:,} characters. Save it as a file, and name that."
        )
    return encodable(text)


def _find(record: _Record, name: str) -> tuple[QueuedTask, Candidate]:
    for task in record.tasks:
        for attempt in task.attempts:
            if name in (task.name_of(attempt), f"{task.id}.{attempt.number}"):
                return task, attempt
    if any(landed.id == name for landed in record.landed):
        raise UsageProblem(f"Task {name} has landed already.")
    known = ", ".join(task.id for task in record.tasks[:20])
    there = f"The queue has: {known}." if known else "The queue is empty."
    raise UsageProblem(f"There is no task {one_line(name, 40)!r}. {there}")

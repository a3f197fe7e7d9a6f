"""Trying a few short tasks in each dialect, to learn which a model does best in."""

import ast
import asyncio
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbench import storage
from workbench.agent.permissions import Decision, Permissions, Review
from workbench.config import Config, Dialect, Settings
from workbench.events import Event, ToolResult
from workbench.models import profiles
from workbench.models.active import ActiveModel
from workbench.models.chat import Client, Request
from workbench.models.host import is_local
from workbench.models.ollama import Progress
from workbench.models.warming import Warming
from workbench.session.conversation import Conversation
from workbench.workspace.commands import Jobs
from workbench.workspace.paths import Workspace

ABOUT = (
    "Fit tries three short tasks in each dialect, in a scratch folder, and saves the best as auto."
)
TRIAL_SECONDS = 180
_STEPS = 5


@dataclass(frozen=True, slots=True)
class _Trial:
    task: str
    files: dict[str, str]
    target: str
    defines: set[str]
    proof: str  # an expression that holds once the target has run


_TRIALS = [
    _Trial(
        "Create shapes.py with a function area(width, height) that returns their product.",
        {}, "shapes.py", {"area"}, "area(3, 4) == 12",
    ),
    _Trial(
        "In text.py, add a function whisper(s) that returns s in lower case.",
        {"text.py": "def shout(s):\n    return s.upper()\n"},
        "text.py", {"shout", "whisper"}, "whisper('Ab') + shout('c') == 'abC'",
    ),
    _Trial(
        "In limits.py, is_adult must be true from age 18 on. Fix it.",
        {"limits.py": (
            "def is_child(age):\n    return age < 13\n\n\ndef is_adult(age):\n"
            "    return age > 21\n"
        )},
        "limits.py", {"is_child", "is_adult"}, "is_adult(18) and not is_adult(17) and is_child(12)",
    ),
]  # fmt: skip


@dataclass
class Score:
    dialect: Dialect
    passed: int = 0
    failed_calls: int = 0
    seconds: float = 0


async def fit(client: Client, name: str, run_code: bool, progress: Progress) -> list[Score]:
    """The scores, best first. The best is saved if it passed anything."""
    model = await client.show(name)
    dialects: list[Dialect] = ["native", "cline", "source"]
    scores = [Score(d) for d in dialects if d != "native" or "tools" in model.abilities]
    progress("loading the model", 0, 0)  # first, or the first dialect's time would include it
    await client.load(
        Request(name, profiles.window_for(model, profiles.profile_of(name), is_local(client.url)))
    )
    runs = [(score, trial) for score in scores for trial in _TRIALS]
    for done, (score, trial) in enumerate(runs):
        progress(f"{score.dialect}: {trial.target}", done, len(runs))
        with tempfile.TemporaryDirectory() as folder:
            await _try(client, name, trial, score, Path(folder).resolve())
            score.passed += await asyncio.to_thread(_passes, trial, Path(folder), run_code)
    scores.sort(key=lambda score: (-score.passed, score.failed_calls, score.seconds))
    if scores[0].passed:
        profiles.assign(name, [f"fitted={scores[0].dialect}"])
    return scores


async def _try(client: Client, name: str, trial: _Trial, score: Score, root: Path) -> None:
    def count(event: Event) -> None:
        score.failed_calls += isinstance(event, ToolResult) and event.state == "failed"

    async def refuse(review: Review) -> Decision:
        return Decision(False, "Commands are not available. Only change the file.")

    for path, text in trial.files.items():
        (root / path).write_text(text, "utf-8")
    config = Config(Settings(dialect=score.dialect, max_steps=_STEPS))
    jobs, permissions = Jobs(root, "utf-8"), Permissions(root, "writes")
    conversation = Conversation(
        Workspace(root), config, jobs, Warming(client), permissions, count, refuse
    )
    start = time.monotonic()
    try:
        await conversation.switch_to(ActiveModel.of(client, await client.show(name), score.dialect))
        with suppress(TimeoutError):
            async with asyncio.timeout(TRIAL_SECONDS):
                await conversation.work_on(trial.task)
    finally:
        score.seconds += time.monotonic() - start
        await conversation.close()
        shutil.rmtree(storage.project_folder(root))


def _passes(trial: _Trial, root: Path, run_code: bool) -> bool:
    try:
        code = (root / trial.target).read_text("utf-8")
        defined = {node.name for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)}
        if code == trial.files.get(trial.target) or not trial.defines <= defined:
            return False
        if run_code:
            script = [sys.executable, "-I", "-c", f"{code}\nassert {trial.proof}"]
            subprocess.run(
                script,
                cwd=root,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=10,
                check=True,
            )
    except (OSError, SyntaxError, ValueError, subprocess.SubprocessError):
        return False
    return True


def report(name: str, scores: list[Score]) -> str:
    rows = [
        f"{s.dialect:<8} {s.passed} of {len(_TRIALS)}  {s.failed_calls:>12}  {s.seconds:>7.0f}"
        for s in scores
    ]
    verdict = (
        f"Saved {scores[0].dialect} as auto for {name}."
        if scores[0].passed
        else "No dialect passed a task, so nothing was saved."
    )
    return "\n".join(["dialect  passed  failed calls  seconds", *rows, verdict])

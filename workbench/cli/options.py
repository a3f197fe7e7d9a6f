"""From parsed arguments and the settings to a Launch."""

import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from workbench import config
from workbench.cli.arguments import COMMANDS
from workbench.models.host import server_url
from workbench.problem import UsageProblem, nearest
from workbench.session.launch import Launch


def workspace_root(options: Namespace) -> Path:
    root = Path(options.folder)
    if not root.is_dir():
        hint = nearest(options.folder, COMMANDS) if options.command == "screen" else ""
        advice = hint if hint.startswith("Did") else 'A task goes in quotes: workbench run "TASK".'
        raise UsageProblem(f"{options.folder} is not a folder. {advice}")
    return root.resolve()


def launch(options: Namespace) -> Launch:
    root = workspace_root(options)
    loaded = config.load(root)
    settings = loaded.settings
    settings.dialect = options.dialect or settings.dialect
    settings.max_steps = options.max_steps or settings.max_steps
    if getattr(options, "test", None):
        settings.test_command, loaded.project_test_command = options.test, False
        loaded.tests_must_pass = options.command not in ("screen", "acp")
    return Launch(
        root,
        loaded,
        server_url(options.host or os.environ.get("OLLAMA_HOST") or settings.host),
        options.model or "",
        getattr(options, "resume", None) or "",
        getattr(options, "latest", False),
    )


def launch_for_work(options: Namespace) -> Launch:
    """For the commands that work on tasks. What needs a seal is refused where there is none."""
    plan = replace(
        launch(options),
        trial=options.trial,
        draft=options.draft or options.attempts is not None,
        attempts=options.attempts or 1,
        waits_for_trials=options.command != "screen",
        test=options.test or "",
    )
    settings = plan.config.settings
    for written in options.add_dir:
        if not (folder := Path(os.path.expanduser(written))).is_dir():
            raise UsageProblem(f"--add-dir: {written} is not a folder.")
        plan.config.folders.append(str(folder.resolve()))
    if options.sandbox:
        settings.sandbox = "on"
    if plan.trial or plan.draft or settings.sandbox == "on":
        from workbench.sandbox.seal import Seal
        from workbench.workspace.paths import Workspace

        Seal(Workspace(plan.root), settings).probe()
    return plan

import json
from argparse import Namespace
from functools import partial

from workbench import cli
from workbench.cli import terminal
from workbench.cli.options import launch, workspace_root
from workbench.cli.server import with_server
from workbench.models.chat import Client
from workbench.models.ollama import Progress, same_name
from workbench.problem import Problem, UsageProblem
from workbench.review import render
from workbench.session import fit, scores
from workbench.session.history_fit import HistoryFit
from workbench.visible import listed


def run(options: Namespace) -> int:
    if options.show is not None:
        return _show(options)
    if not options.history and (options.test or options.json or options.again):
        raise UsageProblem("--test, --json and --again are for a comparison. Add --history N.")
    return with_server(options, _compare if options.history else _fit)


async def _fit(client: Client, options: Namespace) -> None:
    names = [(await client.show(name)).name for name in options.models]
    guide = terminal.TerminalGuide(options.run_code)
    terminal.note(fit.ABOUT)
    asked = options.run_code or terminal.attended()
    run_code = asked and await guide.confirm("Run the model's code, with your rights, to judge it?")
    for name in names:
        found = await guide.follow(f"Fitting {name}", partial(fit.fit, client, name, run_code))
        terminal.say(fit.report(name, found))


async def _compare(client: Client, options: Namespace) -> None:
    async def work(progress: Progress) -> list[scores.Score]:
        comparison, found = HistoryFit(launch(options), client, guide.tell, progress), []
        async for score in comparison.run(options.models, options.history, options.again):
            found.append(score)
            if options.json:
                names = "model", "commit", "seconds", "tokens_read", "tokens_written", "why_not"
                line = {name: getattr(score, name) for name in names}
                print(json.dumps(line | {"passed": not score.why_not}), flush=True)
        return found

    guide = terminal.TerminalGuide(False)
    found = await guide.follow("Looking for commits to try.", work)
    (terminal.note if options.json else terminal.say)(scores.report(found))
    terminal.note("`workbench fit MODEL --show COMMIT` prints an attempt and the real commit.")


def _show(options: Namespace) -> int:
    record = scores.load(workspace_root(options))
    wanted = [
        score
        for score in record.scores
        if score.commit.startswith(options.show)
        if any(same_name(name, score.model) for name in options.models)
    ]
    if not wanted:
        raise Problem(f"No attempt at {options.show} is stored. Make some with --history N.")
    if len({score.commit for score in wanted}) > 1:
        raise UsageProblem(f"Name one commit: {listed([score.commit[:8] for score in wanted])}.")
    real = record.exercise(wanted[0].commit)
    sides = [(f"{s.model}: {s.why_not or 'solved'}", s.changes) for s in wanted]
    for title, changes in [*sides, (f"The real commit: {real.message}", real.solution)]:
        terminal.say(f"== {title}")
        for change in changes:
            terminal.say(f"{render.heading(change)}\n{render.body(change)}")
    return cli.FINISHED

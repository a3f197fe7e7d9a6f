import argparse
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.stand_in import MODEL, Reply, StandIn

from .script import Step, steps

TOKENS_PER_CHARACTER = 0.27  # as the stand-in counts
_TASK = "Go through the modules and note where each handles empty input. Keep the tests passing."


class Model:
    """Takes the place of the stand-in's list of replies, and counts as a server's cache would."""

    def __init__(self, server: StandIn, script: Iterator[Step]) -> None:
        self._server, self._script = server, script
        self._cached, self._said, self._waiting = "", "<system>", None
        self.characters = self.results = self.steps = self.losses = self.summaries = (
            self.summarised
        ) = 0

    def pop(self, _: int) -> Reply:
        messages = self._server.chats.pop()["messages"]
        prompt = "".join(f"<{m['role']}>{m['content']}" for m in messages) + "<assistant>"
        cached = os.path.commonprefix([prompt, self._cached])  # noqa: RUF071 (they are no paths)
        self.characters += len(prompt) - len(cached)
        text = self._reply(prompt, messages[-1]["content"]).strip()
        self._cached = prompt + text
        return Reply(text)

    def _reply(self, prompt: str, last: str) -> str:
        if asked := re.search(r"Summarise the work so far in under (\d+) words", last):
            self.summaries += 1
            text = " ".join(f"n{self.summaries}x{n}" for n in range(int(asked[1]) * 3 // 4))
            self.summarised += len(text)
            return text
        if not self._waiting:  # what any program must have read: the first request, each result
            self.results += len(prompt.rpartition(self._said)[2].partition("As it is now, ")[0])
        step, was_lost = self._waiting or next(self._script, None), bool(self._waiting)
        if not step:
            return "Done."
        if step.needs not in prompt and not was_lost:
            self._waiting = step
            self.losses += 1
            return f"I can no longer see that file.\n{step.again}"
        self._waiting = None
        self.steps += 1
        self._said = (
            f"That is as I expected, so I go on with step {self.steps}.\n{step.text}".strip()
        )
        return self._said


def measure(program: str, source: Path, count: int, seed: int) -> str:
    server = StandIn()
    with TemporaryDirectory() as folder:
        root = Path(shutil.copytree(source, Path(folder, "click")))
        server.models[MODEL].parameters, server.letters_per_token = 30 * 10**9, 400
        model = server.replies = Model(server, steps(root, count, seed))
        env = {"OLLAMA_HOST": server.url, "WORKBENCH_HOME": f"{folder}/home", "PYTHONPATH": "src"}
        done = subprocess.run(
            [program, "run", _TASK, "--approve", "all", "--max-steps", str(2 * count)],
            cwd=root,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    server.stop()
    windows = {body["options"]["num_ctx"] for _, body, *_ in server.requests if "options" in body}
    if done.returncode or model.steps < count or "✗" in done.stderr or windows != {32768}:
        raise SystemExit(f"Step {model.steps} went wrong, at {windows}:\n{done.stderr[-2000:]}")
    return (
        f"{model.characters * TOKENS_PER_CHARACTER:,.0f} tokens read anew, of which "
        f"{model.results * TOKENS_PER_CHARACTER:,.0f} for the first time; a file was lost "
        f"{model.losses} times; room was made {done.stderr.count('The context was full')} times; "
        f"{model.summaries} summaries of {model.summarised * TOKENS_PER_CHARACTER:,.0f} tokens"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.long_task")
    parser.add_argument("click", type=Path, help="click's unpacked source distribution")
    parser.add_argument("--program", default="workbench")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    options = parser.parse_args()
    for seed in options.seeds:
        print(f"Seed {seed}: {measure(options.program, options.click, options.steps, seed)}")


main()

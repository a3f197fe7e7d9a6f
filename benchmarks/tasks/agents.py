"""The command line and environment of each agent."""

import json
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from .processes import clean_environment

AIDER_FLAGS = (
    "--yes-always",
    "--no-auto-commits",
    "--no-gitignore",
    "--no-analytics",
    "--no-check-update",
    "--no-show-model-warnings",
    "--no-show-release-notes",
    "--no-detect-urls",
    "--no-pretty",
    "--no-fancy-input",
)


@dataclass(frozen=True)
class Agent:
    name: str
    """`workbench`, `aider` or a command template."""
    program: str
    model: str
    dialect: str | None
    context: int
    attempts: int | None = None
    model_settings: tuple[str, ...] = ()
    """KEY=VALUE, as `workbench models set` takes them."""

    def prepare(self, host: str, home: Path, test: str = "") -> None:
        """Sets Workbench up as its user would have, before the clock starts."""
        if self.name != "workbench":
            return
        environment = self.environment(host, home)
        if test:  # in the settings, which every release reads
            settings = Path(environment["WORKBENCH_HOME"], "settings.toml")
            settings.parent.mkdir(exist_ok=True)
            settings.write_text(tomlkit.dumps({"test_command": test}), "utf-8")
        if self.model_settings:
            words = [self.program, "models", "set", self.model, *self.model_settings]
            done = subprocess.run(
                words, cwd=home, env=environment, input="", capture_output=True, text=True
            )
            if done.returncode:
                raise SystemExit(f"Workbench refused --set-model:\n{done.stdout}{done.stderr}")

    def environment(self, host: str, home: Path) -> dict[str, str]:
        environment = clean_environment(home) | {
            "WORKBENCH_HOME": str(home / "workbench"),
            "OLLAMA_HOST": host,
            "OLLAMA_API_BASE": host,
            "PYTHONUNBUFFERED": "1",  # keeps the output of an agent that is killed
        }
        if self.name == "aider":
            # It would wait for a price list and a tokenizer, and open help pages on errors.
            environment |= {
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
                "HF_HUB_OFFLINE": "1",
                "BROWSER": "true",
            }
        return environment

    def command(
        self, prompt: str, files: list[str], host: str, home: Path, test: str = ""
    ) -> list[str]:
        if self.name == "workbench":
            options = ["--model", self.model, "--approve", "all", "--json"]
            if self.dialect:
                options += ["--dialect", self.dialect]
            if self.attempts:
                options += ["--attempts", str(self.attempts)]
                if test:
                    options += ["--test", test]
            return [self.program, "run", prompt, *options]
        if self.name == "aider":
            options = self.aider_options(home) + ["--no-git"] * bool(files)
            if test:
                options += ["--test-cmd", test, "--auto-test"]
            return [self.program, *options, "--message", prompt, *files]
        values = {"prompt": prompt, "model": self.model, "host": host, "test": test}
        words = [self.program]
        for word in shlex.split(self.name)[1:]:
            # One pass, since a prompt may hold braces of its own.
            filled = re.sub(r"\{(prompt|model|host|test)\}", lambda found: values[found[1]], word)
            words += files if word == "{files}" else [filled]
        return words

    def aider_options(self, home: Path) -> list[str]:
        model = f"ollama_chat/{self.model}"
        extra = {"num_ctx": self.context}
        for setting, think in (("think=off", False), ("think=on", True)):
            if setting in self.model_settings:
                extra["think"] = think
        # Left alone, it sizes the context anew for each request, and each size reloads the model.
        # This entry adds to a model's built-in settings, where one by name would replace them.
        settings = [{"name": "aider/extra_params", "extra_params": extra}]
        metadata = {
            "max_tokens": self.context,
            "max_input_tokens": self.context,
            "max_output_tokens": self.context,
            "input_cost_per_token": 0,
            "output_cost_per_token": 0,
            "litellm_provider": "ollama_chat",
            "mode": "chat",
        }
        (home / "settings.yml").write_text(json.dumps(settings))
        (home / "metadata.json").write_text(json.dumps({model: metadata}))
        return [
            *("--model", model),
            *("--model-settings-file", str(home / "settings.yml")),
            *("--model-metadata-file", str(home / "metadata.json")),
            *("--chat-history-file", str(home / "chat.md")),
            *("--input-history-file", str(home / "input")),
            *AIDER_FLAGS,
        ]

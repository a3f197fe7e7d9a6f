"""The command line and environment of each agent."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from .processes import clean_environment

AIDER_FLAGS = (
    "--yes-always",
    "--no-git",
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

    def command(self, prompt: str, files: list[str], host: str, home: Path) -> list[str]:
        if self.name == "workbench":
            options = ["--model", self.model, "--approve", "all", "--json"]
            dialect = ["--dialect", self.dialect] if self.dialect else []
            return [self.program, "run", prompt, *options, *dialect]
        if self.name == "aider":
            return [self.program, *self.aider_options(home), "--message", prompt, *files]
        values = {"prompt": prompt, "model": self.model, "host": host}
        words = [self.program]
        for word in shlex.split(self.name)[1:]:
            # One pass, since a prompt may hold braces of its own.
            filled = re.sub(r"\{(prompt|model|host)\}", lambda found: values[found[1]], word)
            words += files if word == "{files}" else [filled]
        return words

    def aider_options(self, home: Path) -> list[str]:
        model = f"ollama_chat/{self.model}"
        # Left alone, it sizes the context anew for each request, and each size reloads the model.
        # This entry adds to a model's built-in settings, where one by name would replace them.
        settings = [{"name": "aider/extra_params", "extra_params": {"num_ctx": self.context}}]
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

"""The held-out tasks. Reading them, or their failures, while improving an agent spoils them."""

from .task import Task

TASKS: list[Task] = []

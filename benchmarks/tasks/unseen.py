"""The held-out tasks. Reading them, or their failures, while improving an agent spoils them."""

from . import unseen_failing, unseen_languages, unseen_packages

TASKS = [*unseen_languages.TASKS, *unseen_packages.TASKS, *unseen_failing.TASKS]

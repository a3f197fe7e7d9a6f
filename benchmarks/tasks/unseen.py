"""The held-out tasks. Reading them, or their failures, while improving an agent spoils them."""

from . import unseen_changing, unseen_fixing, unseen_writing

TASKS = [*unseen_writing.TASKS, *unseen_changing.TASKS, *unseen_fixing.TASKS]

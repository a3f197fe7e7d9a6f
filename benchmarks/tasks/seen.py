"""The tasks whose failures may be read while an agent is being improved."""

from . import seen_changing, seen_fixing, seen_long, seen_writing

TASKS = [*seen_writing.TASKS, *seen_changing.TASKS, *seen_long.TASKS, *seen_fixing.TASKS]

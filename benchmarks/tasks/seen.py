"""The tasks whose failures may be read while an agent is being improved."""

from . import (
    seen_changing,
    seen_changing_more,
    seen_failing,
    seen_failing_more,
    seen_fixing,
    seen_fixing_more,
    seen_languages,
    seen_long,
    seen_packages,
    seen_writing,
    seen_writing_more,
)

TASKS = [
    *seen_writing.TASKS, *seen_writing_more.TASKS,
    *seen_changing.TASKS, *seen_changing_more.TASKS, *seen_long.TASKS,
    *seen_fixing.TASKS, *seen_fixing_more.TASKS,
    *seen_languages.TASKS, *seen_packages.TASKS,
    *seen_failing.TASKS, *seen_failing_more.TASKS,
]  # fmt: skip

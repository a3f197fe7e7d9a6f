"""Telling of a background job that has ended by itself, such as a server that crashed."""

from workbench.events import Attachment, Notice
from workbench.shell.processes import Process, Processes
from workbench.tools.read_file import JOB_PREFIX
from workbench.visible import one_line

_LINES_FOR_THE_USER, _LINES_FOR_THE_MODEL = 6, 40


def notice(job: Process) -> Notice:
    if job.exit_code == 0:
        return Notice(f"{_heading(job)}.")
    return Notice(f"{_heading(job)}:\n{job.output.tail(_LINES_FOR_THE_USER)}".rstrip(), "error")


def report(job: Process) -> Attachment:
    job.is_known_to_have_ended = True
    return Attachment(_heading(job), job.output.tail(_LINES_FOR_THE_MODEL) or "(no output)")


def news(processes: Processes) -> list[Attachment]:
    """For the model, once, and only of its own jobs, since the user's output may be private."""
    ended = (j for j in processes.background.values() if not (j.running or j.was_stopped))
    return [report(job) for job in ended if job.by_model and not job.is_known_to_have_ended]


def _heading(job: Process) -> str:
    name = f"{JOB_PREFIX}{job.number} ({one_line(job.command, 80)})"
    return f"{name} has ended with exit code {job.exit_code}"

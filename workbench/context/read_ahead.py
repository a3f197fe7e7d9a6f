"""The start of the next request, for the server to read while the user types or reviews."""

from workbench.context.context import Context
from workbench.events import UserMessage
from workbench.models import templates
from workbench.models.chat import Request


def before_message(context: Context, is_loaded: bool) -> Request | None:
    request, history, model = context.request(), context.history, context.model
    if context.meter.of_request(request) > context.room:
        # A shorter prompt would cut the server's cache, which making room is about to use.
        return None if is_loaded else context.fixed_start()
    if history.entries and (model.thinks or model.dialect == "native"):
        # The last task is written in another way once a user message follows it.
        entries = [*history.entries, UserMessage("", "", "")]
        return context.prompt().request(entries, history.dropped)
    return request


def during_review(context: Context) -> Request | None:
    """Most templates write a reply otherwise than the model did, so the server reads it again."""
    model, history = context.model, context.history
    is_kept = model.dialect == "native" and model.thinks and templates.replays_exactly(model.info)
    if is_kept or not history.open_calls:
        return None
    entries = history.followed_by(open_result="")
    request = context.prompt().request(entries, history.dropped)
    return request if context.meter.of_request(request) <= context.room else None

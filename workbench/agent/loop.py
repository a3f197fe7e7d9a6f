"""A task, from the user's words to its end: ask the model, carry out its calls, and again."""

import asyncio
import traceback
from contextlib import suppress

from workbench import storage
from workbench.agent import briefing, repository
from workbench.agent.calls import CallRun, TaskMemory
from workbench.agent.permissions import Unattended
from workbench.agent.recovery import Recovery
from workbench.agent.repetition import CallWatch
from workbench.aids import code_blocks
from workbench.aids.coaching import Coach
from workbench.events import FilesChanged, Notice, Nudge, TaskEnded, UserMessage, new_id
from workbench.problem import Problem, explain
from workbench.session.conversation import Conversation

MAX_CONTINUATIONS = 2
MAX_TEST_ROUNDS = 3
_GO_ON = "Your reply hit the length limit. What was finished is kept. Go on with the rest."


async def run_task(conversation: Conversation, message: UserMessage) -> TaskEnded:
    """Work on a message from `briefing.compose`. Cancel the awaiting task to interrupt."""
    conversation.emit(message)
    try:
        ending = await _Task(conversation, message).work()
    except asyncio.CancelledError:
        conversation.abandon_calls("The user interrupted.")
        conversation.emit(TaskEnded("interrupted", "Interrupted."))
        raise
    except Unattended:
        conversation.abandon_calls("Nobody was there to approve this.")
        ending = TaskEnded(
            "needs_approval", "A proposal needs approval, and there is no terminal to ask on."
        )
    except Exception as error:  # even a bug of ours should cost the task, and not the whole app
        conversation.abandon_calls("The task stopped.")
        ending = TaskEnded("failed", _reported(error))
    conversation.emit(ending)
    conversation.report_context()
    return ending


def _reported(error: Exception) -> str:
    if isinstance(error, Problem | OSError):
        return explain(error)
    log = storage.data_folder() / "fault.log"
    with suppress(OSError):
        log.write_text("".join(traceback.format_exception(error)), "utf-8", "replace")
    return f"A fault in Workbench stopped the task: {error!r}. Try again, and report it with {log}."


class _Task:
    def __init__(self, conversation: Conversation, message: UserMessage) -> None:
        self._conversation = conversation
        self._coach = Coach(conversation, message)
        self._watch = CallWatch()
        self._memory = TaskMemory()
        self._answer = ""  # the earlier parts of an answer that hit the length limit
        self._continuations = self._test_rounds = 0
        self._changed = self._wrote = False

    async def work(self) -> TaskEnded:
        conversation = self._conversation
        await repository.start_servers(conversation)
        for _ in range(conversation.settings.max_steps):
            await self._deliver_queued()
            ending = await self._step()
            if self._coached(ending):
                continue
            if ending and not conversation.queued and await self._passes_tests(ending):
                return ending
        raise Problem(
            f"Stopped at the limit of {conversation.settings.max_steps} steps. "
            "Tell the model to go on, or raise --max-steps."
        )

    async def _step(self) -> TaskEnded | None:
        conversation = self._conversation
        recovery = Recovery(conversation, warmer=self._coach.retries if not self._changed else 0)
        attempt = await recovery.reply()
        if recovery.compacted:
            self._watch.forget()
        reply = attempt.reply
        if not reply.calls and not self._memory.code:
            reply = await asyncio.to_thread(code_blocks.as_calls, conversation, reply)
        conversation.emit(reply)
        unfinished = attempt.cut == "limit" or attempt.problem is not None
        if not reply.calls:
            self._answer += reply.prose
            if not unfinished:
                return TaskEnded("finished", self._answer)
            self._continuations += 1
            if self._continuations > MAX_CONTINUATIONS:
                raise Problem("The reply keeps hitting the length limit. Ask for less at a time.")
        else:
            self._answer = ""
            if ending := await self._carry_out(CallRun(conversation, reply.calls, self._memory)):
                return ending
        if unfinished:
            conversation.emit(Notice("The reply was cut off. Asking for the rest."))
            conversation.emit(Nudge(new_id(), _GO_ON))
        return None

    async def _carry_out(self, run: CallRun) -> TaskEnded | None:
        conversation = self._conversation
        start = len(conversation.history.events)
        await run.run()
        changing = {
            e.call_id for e in conversation.history.events[start:] if isinstance(e, FilesChanged)
        }
        self._changed |= bool(changing)
        self._wrote = run.writes
        if run.ending:
            call, result = run.ending
            text = call.arguments.get("result") or call.arguments.get("question", "")
            return TaskEnded(result.ends or "finished", text)
        self._watch.observe(run.results, changing)
        if self._watch.verdict:
            raise Problem(
                f"{self._watch.verdict}\nTell it what to do instead, or try another model."
            )
        if self._watch.correction:
            conversation.emit(Notice("The model repeated itself, and was told so.", "warning"))
            conversation.emit(Nudge(new_id(), self._watch.correction))
        return None

    def _coached(self, ending: TaskEnded | None) -> bool:
        """After a write or an answer; a model that is reading or asking is left to it."""
        due = ending.outcome == "finished" if ending else self._wrote
        if hint := due and self._coach.next_hint(finished=bool(ending)):
            self._answer = ""
            self._conversation.emit(Nudge(new_id(), hint))
        return bool(hint)

    async def _passes_tests(self, ending: TaskEnded) -> bool:
        if ending.outcome != "finished" or not self._changed:
            return True
        failures = await repository.test_failures(self._conversation)
        if failures:
            self._answer = ""
            self._test_rounds += 1
            if self._test_rounds > MAX_TEST_ROUNDS:
                raise Problem(
                    f"The test command still fails after {MAX_TEST_ROUNDS} tries to fix it."
                )
            self._conversation.emit(Nudge(new_id(), failures))
        return not failures

    async def _deliver_queued(self) -> None:
        conversation = self._conversation
        while conversation.queued:
            message = await briefing.compose(conversation, conversation.queued[0], same_task=True)
            del conversation.queued[0]
            conversation.emit(message)
            self._answer = ""
            self._watch.forget()

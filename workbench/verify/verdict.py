"""The result of checking a change, as before against after, and its wording."""

import re
from dataclasses import dataclass, field
from typing import Literal

from workbench.verify.findings import Finding, Opening
from workbench.verify.test_runs import Case, TestRun
from workbench.visible import counted

Kind = Literal["fixed", "holds", "untested", "changed", "broken", "unknown"]

_MAX_LISTED = 20
_MAX_FOR_THE_MODEL = 5


@dataclass
class Judgement:
    """What the tests alone say of a change."""

    kind: Kind
    summary: str
    step: str = ""  # what the user can do about an unknown
    told: str = ""  # what the model hears of it, if it can do anything about it
    at_fault: list[Case] = field(default_factory=list)  # the failures behind a bad kind
    opening: Opening | None = None
    # Where the only doubt is an edit of tests: whether those were passing or failing before.
    edited_tests: Literal["passing", "failing", None] = None
    fixed: list[Case] = field(default_factory=list)
    broken: list[Case] = field(default_factory=list)
    lost: list[Case] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    run: TestRun | None = None  # of the change


@dataclass
class Verdict:
    """The verifier fills it in as its checks end."""

    test_command: str = ""
    findings: list[Finding] = field(default_factory=list)  # only the new ones
    unchecked: dict[str, str] = field(default_factory=dict)  # checkers that could not run, and why
    tests: Judgement | None = None  # None while they run, and if none were asked for
    so_far: str = ""  # what the nearest tests say, while the rest run

    @property
    def kind(self) -> Kind:
        kind = self.tests.kind if self.tests else "untested"
        if self.findings:
            return "broken"
        return "unknown" if kind == "untested" and self.unchecked else kind

    @property
    def ok(self) -> bool:
        """Whether a draft may land by a rule, and a task may end well."""
        return self.kind in ("fixed", "holds", "untested")

    @property
    def edited_tests(self) -> Literal["passing", "failing", None]:
        """Set if all that stands against the change is an edit that only a person can judge."""
        return self.tests.edited_tests if self.tests and not self.findings else None

    @property
    def model_can_mend(self) -> bool:
        return self.kind == "broken" or bool(self.tests and self.tests.told)

    @property
    def summary(self) -> str:
        parts = [counted(len(self.findings), "new problem")] if self.findings else []
        if self.tests:
            is_clean = self.kind == "untested" and not self.tests.run
            parts += [*["no new problems"] * is_clean, self.tests.summary]
        elif self.test_command:
            parts.append(self.so_far or "tests running…")
        parts += [f"{name} did not run" for name in self.unchecked]
        return " · ".join(parts) or "checking…"

    @property
    def notes(self) -> list[str]:
        notes = [self.tests.step, *self.tests.notes] if self.tests else []
        for name, why in self.unchecked.items():
            notes.append(f"{name} checked nothing: {why} Mend that, or turn it off in `checkers`.")
        return list(filter(None, notes))

    def for_the_model(self, limit: int) -> str:
        """Each fault once, in about `limit` bytes."""
        lines = list(map(str, self.findings[:_MAX_FOR_THE_MODEL]))
        tests = self.tests
        if not tests or tests.edited_tests or tests.kind not in ("broken", "unknown"):
            return "\n".join(lines) or self.summary
        if lines and (not tests.at_fault or all(case.whole for case in tests.at_fault)):
            return "\n".join(lines)  # The findings say why the tests could not start.
        lines.append(tests.told or tests.summary)
        if tests.run and (tests.at_fault or (tests.run.code != 0 and not tests.run.failing)):
            lines.append(tests.run.brief(limit, tests.at_fault))
        return "\n".join(lines)

    def in_full(self, limit: int) -> tuple[str, int]:
        """All that is behind the summary, and the number of the line of its first failure."""
        lines = [self.summary, *map(str, self.findings[:_MAX_LISTED]), *self.notes]
        if not (tests := self.tests) or not (run := tests.run):
            return "\n".join(lines), 0
        faults = tests.at_fault or [case for case in run.cases.values() if case.failed]
        head = "\n".join([*lines, *([run.brief(limit // 4, faults)] if faults else [])])
        head += f"\n\n$ {self.test_command}\n"
        output, at = run.output, _first_failure(run.output, faults[0]) if faults else None
        if len(output) > limit:
            start = output.rfind("\n", 0, max((at or 0) - limit // 8, 0)) + 1
            kept, rest = output[start : start + limit // 2], output[start + limit // 2 :]
            gap = "[…]\n" if start else ""
            output, at = f"{gap}{kept}\n[…]\n{rest[-limit // 2 :]}", at and at - start + len(gap)
        is_found = at is not None and not self.findings
        return head + output.rstrip(), (head + output[:at]).count("\n") if is_found else 0


def _first_failure(output: str, case: Case) -> int | None:
    """Where the runner tells of it: the last mention of its name before its reason."""
    reason = output.find(case.message.partition("\n")[0].rpartition("Error: ")[2][:60] or case.name)
    name = re.split(r"\[| #\d", case.name)[0]
    places = (output.rfind(name, 0, reason) if reason > 0 else -1, reason, output.rfind(name))
    return next((at for at in places if at >= 0), None)

"""What an editor shows of a call or a proposal."""

import os
import re
from pathlib import Path
from typing import Any

from acp import schema

from workbench.acp import markdown
from workbench.dialects.spec import Call
from workbench.edits import diffs
from workbench.events import Trial
from workbench.review import render
from workbench.review.proposals import (
    Command,
    Edit,
    FileChange,
    Move,
    Proposal,
    Removal,
    SecretRead,
)
from workbench.visible import one_line
from workbench.workspace import textfile
from workbench.workspace.paths import is_secret

Content = schema.ContentToolCallContent | schema.FileEditToolCallContent
Fields = dict[str, Any]  # of a tool call, which three of the protocol's messages share

_KINDS: dict[str, schema.ToolKind] = {
    "read_file": "read",
    "read_git": "read",
    "list_files": "search",
    "find_files": "search",
    "search_files": "search",
    "find_references": "search",
    "list_code_definition_names": "search",
    "write_to_file": "edit",
    "replace_in_file": "edit",
    "replace_definition": "edit",
    "move_file": "move",
    "delete_file": "delete",
    "execute_command": "execute",
    "run_subtask": "think",
    "update_todo_list": "think",
}
_READ_A_FILE = ("read_file", "list_code_definition_names", "search_files")
# Some clients approve a "read" unasked, so a secret's is "other".
_PROPOSAL_KINDS: dict[type, schema.ToolKind] = {
    Edit: "edit",
    FileChange: "edit",
    Move: "move",
    Removal: "delete",
    Command: "execute",
}


def block(content: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=content)


def text(content: str) -> Content:
    return schema.ContentToolCallContent(type="content", content=block(content))


def of_call(call: Call, root: Path) -> Fields:
    title = markdown.label(one_line(call.tool or "An unreadable call", 60))
    if subject := one_line(call.subject, 80):
        title += f" {markdown.span(subject)}"
    fields: Fields = {"title": title, "kind": _KINDS.get(call.tool, "other")}
    # An editor opens this place unasked, so it is never a secret or a file outside the project.
    path = Path(os.path.normpath(root / call.arguments.get("path", "")))
    is_ours = root in path.parents and not is_secret(path.relative_to(root).as_posix())
    if call.tool in _READ_A_FILE and is_ours and os.path.isfile(path):
        start = call.arguments.get("start_line", "").strip()
        line = int(start) if re.fullmatch(r"[0-9]{1,9}", start) else None
        fields["locations"] = [schema.ToolCallLocation(path=str(path), line=line)]
    return fields


def of_proposal(proposal: Proposal, root: Path) -> Fields:
    fields: Fields = {
        "title": markdown.label(render.heading(proposal)),
        "kind": _PROPOSAL_KINDS.get(type(proposal), "other"),
        "content": _content(proposal, root),
    }
    if isinstance(proposal, Command):
        # Some editors show only the title, so it holds the whole command.
        fields["title"] = markdown.label(render.name(proposal.command))
        fields["raw_input"] = {"command": proposal.command}
    elif isinstance(proposal, Edit | Move | Removal | FileChange | SecretRead):
        fields["locations"] = [schema.ToolCallLocation(path=str(root / proposal.path))]
    return fields


def _content(proposal: Proposal, root: Path) -> list[Content]:
    content = [text(markdown.literal(f"Warning: {w}")) for w in render.warnings(proposal)]
    if isinstance(proposal, Edit):
        path = str(root / proposal.path)
        content.append(
            schema.FileEditToolCallContent(
                type="diff", path=path, old_text=proposal.before, new_text=proposal.after
            )
        )
        diff = diffs.compare(proposal.before, proposal.after).as_text()
        lines = textfile.plain(diff).split("\n")
        if any(render.line(line) != line for line in lines):
            spelled = markdown.fenced(render.body(proposal), "diff")
            content.append(text(f"With its hidden characters spelled out:\n\n{spelled}"))
    else:
        heading = markdown.literal(render.heading(proposal))
        content.append(text(f"{heading}\n\n{markdown.fenced(render.body(proposal))}"))
    return content


def of_trial(trial: Trial) -> Content:
    details = [trial.output] if not trial.ok and trial.output else map(str, trial.findings)
    said = markdown.fenced("\n".join([trial.summary, *trial.notes, *details]))
    return text(f"Verdict: {trial.verdict}\n\n{said}" if trial.verdict else said)

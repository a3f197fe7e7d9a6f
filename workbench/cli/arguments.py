"""The command line. Each command is the module of the same name in this package."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter

from workbench import __version__

COMMANDS = {
    "run": "do one task without the screen",
    "queue": "hand over tasks, and come back to tested reviews",
    "undo": "take back the file changes of the last task",
    "redo": "put back what undo took",
    "sessions": "list this workspace's conversations",
    "permissions": "list or revoke what is allowed in this project",
    "models": "list, pull, import, unload, delete, configure or serve models",
    "setup": "get Ollama and a model ready",
    "doctor": "check the server, model, settings and terminal",
    "tune": "derive a model with more context and tool calling",
    "fit": "compare models on your own commits, or find one's best dialect",
    "acp": "work inside an editor, through the Agent Client Protocol",
}
_QUEUE_ACTIONS = {
    "add": "add a task, and print its ID",
    "list": "list each task with its verdict, evidence, size and time",
    "run": "work on the waiting tasks, each in a draft; nothing lands",
    "land": "merge a task's draft, verify it again, review it and land it",
    "reply": "answer a task's question, or send it back with more to do",
    "drop": "stop a task, and delete its draft",
    "undo": "take back the file changes of one task that has landed",
}


def parse(argv: list[str]) -> Namespace:
    command = argv[0] if argv and argv[0] in COMMANDS else "screen"
    if command == "screen":
        listing = "\n".join(f"  {name:<13}{about}" for name, about in COMMANDS.items())
        parser = ArgumentParser(
            "workbench",
            description="Pair programming with a model on your own machine.",
            epilog=f"commands (each has its own --help):\n{listing}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        parser.add_argument("--version", action="version", version=f"workbench {__version__}")
    else:
        parser, argv = (
            ArgumentParser(f"workbench {command}", description=COMMANDS[command]),
            argv[1:],
        )
    if command == "queue":
        actions = parser.add_subparsers(dest="action", required=True)
        for name, about in _QUEUE_ACTIONS.items():
            actions.add_parser(name, help=about, description=about)
        action = parser.parse_args(argv[:1] or ["list"]).action
        parser, argv = actions.choices[action], argv[1:]
        parser.set_defaults(action=action)
        _add_queue_arguments(parser, action)
    else:
        _add_arguments(parser, command)
    parser.set_defaults(
        command=command, folder=".", host=None, model=None, dialect=None, max_steps=None
    )
    return parser.parse_intermixed_args(argv)


def _add_queue_arguments(parser: ArgumentParser, action: str) -> None:
    add = parser.add_argument
    if action == "add":
        add("task", metavar="TASK", help="what to do")
        add("--after", metavar="ID", default="", help="build on the work of this task")
    elif action == "land":
        add("id", metavar="ID|all", help="from `workbench queue list`; all is each that is ready")
        add("--commit", action="store_true", help="make one commit for each task")
    elif action not in ("list", "run"):
        add("id", metavar="ID", help="from `workbench queue list`")
    if action == "reply":
        add("text", metavar="TEXT", help="for the model")
    if action == "undo":
        add("--yes", "-y", action="store_true", help="do not show the files first")
    if action == "list":
        add("--json", action="store_true", help="print one task a line")
    _add_arguments(parser, "queue work" if action in ("run", "land") else "sessions")


def _add_arguments(parser: ArgumentParser, command: str) -> None:
    add = parser.add_argument
    if command == "run":
        add("task", metavar="TASK", help="what to do; piped input is attached to it")
    if command in ("run", "queue work"):
        add(
            "--approve",
            choices=["ask", "writes", "all"],
            default="ask",
            help="what needs no review (default: ask)",
        )
        add("--json", action="store_true", help="print one event a line")
    if command == "acp":
        add("--setup", action="store_true", help="run `workbench setup`, as an editor asks to")
    if command in ("run", "queue work", "acp"):
        add("--max-steps", type=_positive, metavar="N", help="give up after so many replies")
    if command == "redo":
        add("paths", nargs="*", metavar="PATH", help="only these files; a folder is the workspace")
    elif command not in ("models", "setup", "tune", "fit", "acp"):
        add("folder", nargs="?", default=".", metavar="DIR", help="the workspace (default: here)")
    if command in ("screen", "run", "queue work", "acp"):
        add(
            "--dialect",
            choices=["auto", "native", "cline", "source"],
            help="how calls are asked for",
        )
        add("--test", metavar="COMMAND", help="the test command, for this run")
        add(
            "--trial",
            action="store_true",
            help="test each change in a sandbox before it is approved",
        )
        add(
            "--draft",
            action="store_true",
            help="let the model work in a sandbox, then review it all",
        )
        how_often = "N times, and pick the best" if "queue" in command else "until the checks pass"
        add("--attempts", type=_positive, metavar="N", help=f"draft afresh {how_often}")
        add("--add-dir", action="append", default=[], metavar="DIR", help="let the model read it")
        add("--sandbox", action="store_true", help="confine approved commands to the workspace")
    if command in ("screen", "run"):
        add(
            "--continue",
            dest="latest",
            action="store_true",
            help="go on with the last conversation",
        )
        add("--resume", metavar="ID", help="go on with one from `workbench sessions`")
    if command in ("screen", "run", "queue work", "doctor", "acp"):
        add("--model", metavar="M", help="default: the one used last")
    if command == "permissions":
        add("--revoke", type=_positive, metavar="N", help="revoke the rule with this number")
    if command == "models":
        add(
            "action",
            nargs="?",
            default="list",
            choices=["list", "pull", "import", "unload", "delete", "set", "serve"],
        )
        add(
            "model",
            nargs="?",
            metavar="MODEL",
            help="a name; a filter for list; a source for import",
        )
        add("words", nargs="*", metavar="KEY=VALUE", help="for set, such as context=16384")
        add("--port", type=_port, default=8080, metavar="N", help="for serve (default: 8080)")
    if command == "setup":
        add("--sandbox", action="store_true", help="only get the sandbox ready")
        add(
            "--model",
            metavar="M",
            help="an Ollama name, a Hugging Face repository, a folder or a GGUF file",
        )
    if command == "tune":
        add("model", metavar="MODEL")
        add("--name", help="the new model's name (default: MODEL-workbench)")
        add("--context", type=_positive, metavar="N", help="its context size")
        add("--output", metavar="FILE", help="only write the Modelfile, for `ollama create -f`")
        add("--replace", action="store_true", help="replace a model or file of that name")
    if command == "fit":
        add("models", nargs="+", metavar="MODEL")
        add("--history", type=_positive, metavar="N", help="compare them on N of your commits")
        add("--test", metavar="COMMAND", help="the test command, for --history")
        add("--json", action="store_true", help="print one attempt a line")
        add("--again", action="store_true", help="do not reuse the attempts that are stored")
        add("--show", metavar="COMMIT", help="print a stored attempt, and the real commit")
        add("--run-code", action="store_true", help="judge the model's code by running it")
    if command == "undo":
        add("--rest", action="store_true", help="also take back what the last undo kept")
        add("--yes", "-y", action="store_true", help="do not show the files first")
    if command in ("models", "setup", "tune"):
        add("--yes", "-y", action="store_true", help="answer yes to each question")
    if command not in ("undo", "redo", "sessions", "permissions"):
        add(
            "--host", metavar="URL", help="an Ollama, or an OpenAI-compatible address ending in /v1"
        )
    add("--debug", action="store_true", help="log requests, retries and errors to debug.log")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _port(text: str) -> int:
    if _positive(text) > 65535:
        raise ArgumentTypeError(f"{text} is above the highest port, 65535")
    return int(text)

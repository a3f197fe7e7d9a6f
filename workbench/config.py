"""Settings: one TOML file for the user, and one for the project that can grant nothing."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta, Struct

from workbench import storage
from workbench.problem import UsageProblem, explain, nearest

Dialect = Literal["native", "cline", "source"]
DialectChoice = Literal["auto", "native", "cline", "source"]
Positive = Annotated[int, Meta(gt=0)]

FORMAT = 1
PROJECT_FOLDER = ".workbench"
# A repository must not pick the model, which may be a cloud one, nor rebind the keys that approve.
PROJECT_KEYS = {
    "version",
    "dialect",
    "encoding",
    "test_command",
    "checkers",
    "formatters",
    "mcpServers",
}


class McpServer(Struct):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""  # only "sse" matters: `command` or `url` tells the other transports
    timeout: Positive = 60
    disabled: bool = False


class Checker(Struct):
    command: str  # {files} stands for the changed files
    files: list[str] = msgspec.field(default_factory=lambda: ["*"])
    language_server: bool = False


class Formatter(Struct):
    command: str  # It gets the text on standard input, and {file} stands for the path.
    files: list[str] = msgspec.field(default_factory=lambda: ["*"])


class Settings(Struct):
    version: int = FORMAT
    host: str = ""
    model: str = ""
    plan_model: str = ""
    dialect: DialectChoice = "auto"
    encoding: str = "utf-8"
    max_steps: Positive = 100
    command_timeout: Positive = 300
    queue_minutes: Annotated[float, Meta(gt=0)] = 60
    test_command: str = ""
    checkers: dict[str, Checker] = {}
    formatters: dict[str, Formatter] = {}
    sandbox: Literal["off", "on"] = "off"
    sandbox_paths: list[str] = []
    sandbox_variables: list[str] = []
    sandbox_megabytes: Positive = 2000
    sandbox_memory: Annotated[int, Meta(ge=0)] = 0  # in megabytes; 0 is a quarter of the RAM
    sandbox_processes: Positive = 256
    warm: bool = True
    notify: bool = True
    theme: str = "dark"
    keys: dict[str, str] = {}
    mcp_servers: dict[str, McpServer] = msgspec.field(default={}, name="mcpServers")


class Config(Struct):
    """The settings in force, and which of them the repository chose and so need a yes."""

    settings: Settings
    project_test_command: bool = False
    project_servers: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()
    tests_must_pass: bool = False  # `run --test` makes passing tests the task's goal.
    project_formatters: frozenset[str] = frozenset()
    folders: list[str] = []  # outside the project, which the model may read


def settings_file() -> Path:
    return storage.config_folder() / "settings.toml"


def load(root: Path) -> Config:
    user = _read(settings_file(), storage.config_folder() / "mcp.json")
    project_file = root / PROJECT_FOLDER / "settings.toml"
    asked = _read(project_file, root / ".mcp.json")
    project = {key: value for key, value in asked.items() if key in PROJECT_KEYS}
    servers = project["mcpServers"] | user["mcpServers"]
    formatters = project.get("formatters", {}) | user.get("formatters", {})
    joined = {"mcpServers": servers, "formatters": formatters}
    return Config(
        msgspec.convert(user | project | joined, Settings),
        project_formatters=frozenset(formatters.keys() - user.get("formatters", {}).keys()),
        project_test_command="test_command" in project,
        project_servers=frozenset(servers.keys() - user["mcpServers"].keys()),
        warnings=tuple(
            f"{project_file}: '{key}' is ignored; it can be set only in {settings_file()}."
            for key in sorted(asked.keys() - PROJECT_KEYS)
        ),
    )


def remember(key: str, value: str) -> None:
    """Set one key in the user's file, and keep the rest of it as it was typed."""
    import tomlkit

    path = settings_file().resolve()
    if path.exists():
        raw, mode = path.read_bytes().decode(), path.stat().st_mode
    else:
        raw, mode = f"version = {FORMAT}\n", None
    document = tomlkit.parse(raw.removeprefix("\ufeff"))
    document[key] = value
    path.parent.mkdir(parents=True, exist_ok=True)
    storage.write_atomically(path, tomlkit.dumps(document).encode(), mode)


def read_table(path: Path) -> dict[str, Any]:
    """A TOML or JSON file that a person wrote."""
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix == ".json":
            return msgspec.json.decode(text.strip() or "{}", type=dict[str, Any])
        return tomllib.loads(text)
    except UnicodeError:
        raise UsageProblem(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, msgspec.DecodeError) as error:
        raise UsageProblem(f"{path}: {error}. Correct the file.") from None
    except OSError as error:
        raise UsageProblem(explain(error)) from None


T = TypeVar("T", bound=Struct)


def checked(table: dict[str, Any], shape: type[T], origin: object, prefix: str = "") -> T:
    """Convert a table, naming the file, the key and the nearest valid name on a mistake."""
    fields = {field.encode_name: field for field in msgspec.structs.fields(shape)}
    hints = get_type_hints(shape)
    for key, value in table.items():
        where = f"{origin}: '{prefix}{key}'"
        if key not in fields:
            raise UsageProblem(f"{where} is not a setting. {nearest(key, fields)}")
        hint = hints[fields[key].name]
        if get_origin(hint) is Literal and value not in get_args(hint):
            raise UsageProblem(
                f"{where} cannot be '{value}'. {nearest(str(value), get_args(hint))}"
            )
        if isinstance(value, dict) and isinstance(hint, type) and issubclass(hint, Struct):
            checked(value, hint, origin, f"{prefix}{key}.")
        try:
            msgspec.convert(value, fields[key].type)
        except msgspec.ValidationError as error:
            raise UsageProblem(f"{where}: {error}.") from None
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise UsageProblem(f"{origin}: {error}.") from None


def _read(toml: Path, servers_json: Path) -> dict[str, Any]:
    table = read_table(toml) if toml.exists() else {}
    if isinstance(version := table.get("version"), int):
        storage.check_version(toml, version, FORMAT)
    settings = checked(table, Settings, toml)
    try:
        "a".encode(settings.encoding)
    except (LookupError, ValueError):
        raise UsageProblem(
            f"{toml}: 'encoding' cannot be '{settings.encoding}'. "
            "Use a Python codec name, such as utf-8, cp932 or shift_jis."
        ) from None
    for name, server in table.get("mcpServers", {}).items():
        checked(server, McpServer, toml, f"mcpServers.{name}.")
    for name, checker in table.get("checkers", {}).items():
        checked(checker, Checker, toml, f"checkers.{name}.")
    for name, formatter in table.get("formatters", {}).items():
        checked(formatter, Formatter, toml, f"formatters.{name}.")
    shared = {}
    if servers_json.exists():
        # Other clients share this file and add keys of their own, so unknown ones pass.
        shared = read_table(servers_json).get("mcpServers", {})
        checked({"mcpServers": shared}, Settings, servers_json)
    return table | {"mcpServers": shared | table.get("mcpServers", {})}

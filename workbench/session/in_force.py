"""The settings and MCP servers that are in force, in words for /settings and /mcp."""

import json
from collections.abc import Mapping
from pathlib import Path

import msgspec

from workbench import config
from workbench.config import Config
from workbench.mcp.servers import Server
from workbench.visible import counted, listed


def settings(loaded: Config, root: Path) -> str:
    """A server's settings may hold keys, so only its name is given."""
    now, usual = msgspec.to_builtins(loaded.settings), msgspec.to_builtins(config.Settings())
    now["mcpServers"], usual["mcpServers"] = sorted(now["mcpServers"]), []
    lines = [
        f"{key} = {json.dumps(value, ensure_ascii=False)}{'' if value == usual[key] else '  (set)'}"
        for key, value in now.items()
        if key != "version"
    ]
    project = root / config.PROJECT_FOLDER
    files = f"Yours are in {config.settings_file()}, and the project's in {project}."
    folders = [f"The model may also read in {folder}." for folder in loaded.folders]
    return "\n".join([*lines, *folders, files])


def mcp_servers(loaded: Config, started: Mapping[str, Server]) -> str:
    lines = []
    for name, server in loaded.settings.mcp_servers.items():
        is_the_projects = name in loaded.project_servers
        if server.disabled:
            state = "turned off"
        elif name not in started:
            state = f"starts with a message{', after your yes' * is_the_projects}"
        elif started[name].listing:
            tools = list(started[name].tools)
            state = f"{counted(len(tools), 'tool')}: {listed(tools)}"
        else:
            state = "did not start"
        lines.append(f"{name} ({'the project' if is_the_projects else 'yours'}): {state}")
    return "\n".join(lines) or f"No MCP server is set up. Add one in {config.settings_file()}."

"""Where each client keeps its MCP servers and sub-agents, and in what shape."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from daypack.settings import DEFAULT_TOKENIZER
from daypack.tools.registry import TOOLS

SERVER = "daypack"
EXPLORER = "daypack-explorer"


class Places(NamedTuple):
    # The files that the client reads. A new entry goes in the first that exists, else in the first.
    configs: list[Path]
    agents: Path


class Client(Struct, frozen=True, kw_only=True):
    title: str
    project: Callable[[Path], Places]
    user: Callable[[], Places]
    # The key that holds the servers.
    section: str = "mcpServers"
    # The key inside `section` under which newer versions nest them.
    nested: str | None = None
    # Members of an entry that never vary.
    fixed: dict[str, str] = {}
    # The command and its arguments are one list.
    joined_command: bool = False
    environment: str = "env"
    # The estimate for Claude errs high for other models too, so it suits a client whose model is unknown.
    tokenizer: str = "claude"
    # Editors start a server in a folder of their choosing, and name the project with this variable.
    workspace: str | None = None
    agent_suffix: str = ".md"
    # What makes a sub-agent read-only.
    agent_settings: dict[str, Any]
    next_step: str


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def _within(folder: Path, config: str) -> Places:
    return Places([folder / config], folder / "agents")


def _vscode_profile() -> Path:
    import platformdirs

    return platformdirs.user_config_path("Code", appauthor=False, roaming=True) / "User"


def _opencode(*folders: Path) -> Places:
    configs = [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]
    return Places(configs, folders[-1] / "agents")


CLIENTS = {
    "claude-code": Client(
        title="Claude Code",
        project=lambda root: Places([root / ".mcp.json"], root / ".claude" / "agents"),
        user=lambda: Places(
            [_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"], _folder("CLAUDE_CONFIG_DIR", ".claude") / "agents"
        ),
        fixed={"type": "stdio"},
        agent_settings={"tools": ", ".join(f"mcp__{SERVER}__{tool}" for tool in TOOLS)},
        next_step="start a new session and approve the server; /mcp lists it",
    ),
    "codex": Client(
        title="Codex",
        project=lambda root: _within(root / ".codex", "config.toml"),
        user=lambda: _within(_folder("CODEX_HOME", ".codex"), "config.toml"),
        section="mcp_servers",
        tokenizer=DEFAULT_TOKENIZER,
        agent_suffix=".toml",
        agent_settings={"sandbox_mode": "read-only"},
        next_step="start a new session; a project's configuration is read only once the project is trusted",
    ),
    "cursor": Client(
        title="Cursor",
        project=lambda root: _within(root / ".cursor", "mcp.json"),
        user=lambda: _within(Path.home() / ".cursor", "mcp.json"),
        fixed={"type": "stdio"},
        workspace="${workspaceFolder}",
        agent_settings={"readonly": True},
        next_step="switch the server on in the MCP settings",
    ),
    "vscode": Client(
        title="VS Code",
        project=lambda root: Places([root / ".vscode" / "mcp.json"], root / ".github" / "agents"),
        user=lambda: Places([_vscode_profile() / "mcp.json"], Path.home() / ".copilot" / "agents"),
        section="servers",
        fixed={"type": "stdio"},
        workspace="${workspaceFolder}",
        agent_suffix=".agent.md",
        agent_settings={"tools": [f"{SERVER}/*"]},
        next_step="start the server from the command MCP: List Servers",
    ),
    "gemini": Client(
        title="Gemini CLI",
        project=lambda root: _within(root / ".gemini", "settings.json"),
        user=lambda: _within(_folder("GEMINI_CLI_HOME", "") / ".gemini", "settings.json"),
        agent_settings={"tools": [f"mcp_{SERVER}_*"]},
        next_step="start a new session; /mcp lists the server",
    ),
    "opencode": Client(
        title="opencode",
        project=lambda root: _opencode(root, root / ".opencode"),
        user=lambda: _opencode(_folder("XDG_CONFIG_HOME", ".config") / "opencode"),
        # Version 2 also reads version 1's shapes, here and for agents, so those are the ones written anew.
        section="mcp",
        nested="servers",
        fixed={"type": "local"},
        joined_command=True,
        environment="environment",
        agent_settings={"mode": "subagent", "permission": {"*": "deny", f"{SERVER}_*": "allow"}},
        next_step="start a new session; `opencode mcp list` shows the server",
    ),
}

import json
import os
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from daypack.api.cli import main

COMMAND = [sys.executable, "-P", "-m", "daypack", "mcp"]
# Client: project file, user file, section.
CONFIGS = {
    "claude-code": (".mcp.json", ".claude.json", "mcpServers"),
    "codex": (".codex/config.toml", ".codex/config.toml", "mcp_servers"),
    "cursor": (".cursor/mcp.json", ".cursor/mcp.json", "mcpServers"),
    "vscode": (".vscode/mcp.json", ".config/Code/User/mcp.json", "servers"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json", "mcpServers"),
    "opencode": ("opencode.json", ".config/opencode/opencode.json", "mcp"),
}
VSCODE = """\
// Servers for this team
{
\t"inputs": [{"id": "key", "description": "see https://example.test/*/keys",},],
\t"servers": {
\t\t/* the tracker */
\t\t"tracker": {"url": "https://example.test/mcp", "timeout": 1e+5}, // größer
\t\t// "old": {"command": "old"},
\t},
}
"""
CODEX = """\
model = "x"   # chosen

[mcp_servers.tracker]
command = 'tracker'

# For reviews
[profiles.review]
model = "y"
"""


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A home folder of the test's own, whatever the developer's shell points at."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    return folder


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my project"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def install(*arguments):
    return main(["install", *map(str, arguments)])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def parse(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("client", CONFIGS)
def test_adds_once_and_removes_without_a_trace(client, scope, project, user, tmp_path):
    if (client, scope) == ("vscode", "user") and sys.platform != "linux":
        pytest.skip("the profile is elsewhere")
    in_project, in_home, section = CONFIGS[client]
    assert install(client, "--scope", scope, "--explorer") == 0
    entry = parse(project / in_project if scope == "project" else user / in_home)[section]["daypack"]
    command = entry["command"] if client == "opencode" else [entry["command"], *entry["args"]]
    assert command == COMMAND + ["${workspaceFolder}"] * (client in ("cursor", "vscode"))
    environment = entry["environment" if client == "opencode" else "env"]
    assert environment == {"DAYPACK_TOKENIZER": "o200k_base" if client == "codex" else "claude"}
    first = files(tmp_path)
    assert install(client, "--scope", scope, "--explorer") == 0
    assert files(tmp_path) == first
    assert install(client, "--scope", scope, "--remove") == 0
    assert files(tmp_path) == {}
    assert install(client, "--scope", scope, "--remove") == 0


@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(("client", "text"), [("vscode", VSCODE), ("codex", CODEX)])
def test_everything_else_stays_byte_for_byte(client, text, dress, project):
    config = write(project / CONFIGS[client][0], dress(text))
    config.chmod(0o664)
    before = config.read_bytes()
    assert install(client) == 0
    after = config.read_bytes()
    remaining = iter(after.splitlines(keepends=True))
    assert b"daypack" in after and all(line in remaining for line in before.splitlines(keepends=True))
    assert after.count(b"\r\n") in (0, after.count(b"\n"))
    assert config.stat().st_mode & 0o777 == 0o664
    assert install(client, "--remove") == 0
    assert config.read_bytes() == before


def test_a_member_nested_past_the_recursion_limit_stays(project):
    deep = '"deep": ' + "[" * 1_500 + "]" * 1_500
    config = write(project / ".mcp.json", f"{{{deep}}}")
    assert install("claude-code") == 0
    assert deep in config.read_text()


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { tracker = { command = "t" } }\n',
        'mcp_servers.tracker.command = "t"\n',
        '[mcp_servers]\ntracker = { command = "t" }',
        '[mcp_servers.tracker]\ncommand = "t"\n[other]\n[mcp_servers.tracker.env]\n',
    ],
)
def test_every_spelling_of_a_toml_table(text, project):
    config = write(project / ".codex/config.toml", text)
    assert install("codex") == 0
    assert install("codex", "--env", "A=b") == 0
    assert parse(config)["mcp_servers"]["daypack"]["env"]["A"] == "b"
    assert install("codex", "--remove") == 0
    assert parse(config) == tomllib.loads(text)


def test_removal_spares_the_comment_above_the_next_toml_table(project):
    ours = '[mcp_servers.daypack]\ncommand = "old"\n\n[mcp_servers.daypack.env]\nA = "b"\n\n'
    config = write(project / ".codex/config.toml", CODEX.replace("# For reviews", ours + "# For reviews"))
    assert install("codex", "--remove") == 0
    assert config.read_text() == CODEX


def test_a_source_keeps_the_name_that_it_was_given(project):
    assert install("gemini", "-C", f"wiki={project}") == 0
    assert parse(project / ".gemini/settings.json")["mcpServers"]["daypack"]["args"][-1] == f"wiki={project.resolve()}"


def test_an_update_keeps_what_the_user_added_to_the_entry(project):
    entry = {"command": "old", "timeout": 9, "env": {"DAYPACK_TOKENIZER": "mine", "A": "b"}}
    config = write(project / ".gemini/settings.json", json.dumps({"mcpServers": {"daypack": entry}}))
    assert install("gemini", "--launcher", "uv run daypack") == 0
    assert parse(config)["mcpServers"]["daypack"] == {**entry, "command": "uv", "args": ["run", "daypack", "mcp"]}
    assert install("gemini", "--tokenizer", "claude") == 0
    assert install("gemini", "--tokenizer", "no such counter") == 2
    assert parse(config)["mcpServers"]["daypack"]["env"] == {"DAYPACK_TOKENIZER": "claude", "A": "b"}


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {',
        "[]",
        '{"mcpServers": []}',
        '{"mcpServers": {"daypack": {"url": "http://127.0.0.1:1/mcp"}}}',
        '{"mcpServers": {"daypack": {"env": 1}}}',
        '{"a": 1} /* open',
        "{,}",
        "[" * 100_000,
        '{"a": "é"}'.encode("utf-16"),
    ],
    ids=range(9),
)
def test_one_unusable_config_stops_every_write(text, project, capsys):
    write(project / ".mcp.json", text)
    before = files(project)
    assert install("codex", "claude", "--explorer") == 2
    assert files(project) == before
    message = capsys.readouterr().err
    assert ".mcp.json" in message and message.count("\n") == 1 and "internal" not in message


def test_a_read_only_config_is_refused(project):
    config = write(project / ".mcp.json", "{}")
    config.chmod(0o444)
    assert install("claude") == 2
    assert config.read_text() == "{}"


def test_dry_run_writes_nothing_and_shows_no_other_key(project, capsys):
    write(project / ".mcp.json", '{"mcpServers": {"other": {"env": {"KEY": "hush"}}}}')
    before = files(project)
    assert install(*CONFIGS, "--explorer", "--dry-run") == 0
    output = capsys.readouterr().out
    assert files(project) == before
    assert output.count("Would add") == 12 and "hush" not in output


def test_a_users_link_is_followed_and_a_projects_may_not_leave(project, user):
    target = write(user / "dotfiles/claude.json", "{}\n")
    (project / ".mcp.json").symlink_to(target)
    assert install("claude") == 2
    assert target.read_text() == "{}\n"
    (user / ".claude.json").symlink_to(target)
    assert install("claude", "--scope", "user") == 0
    assert (user / ".claude.json").is_symlink() and "daypack" in parse(target)["mcpServers"]


def test_a_client_that_was_moved_is_followed(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "moved"))
    assert install("codex", "--scope", "user") == 0
    assert (tmp_path / "moved/config.toml").stat().st_mode & 0o777 == 0o600


def test_opencode_keeps_its_file_and_its_shape(project):
    config = write(project / ".opencode/opencode.jsonc", '{"mcp": {"servers": {"a": {"type": "local"}}}}')
    assert install("opencode") == 0
    assert list(parse(config)["mcp"]["servers"]) == ["a", "daypack"]
    assert list(files(project)) == [config]


def test_sources_are_made_absolute_and_stay_text(project):
    notes = project / 'my "notes" \\ ü'
    notes.mkdir()
    os.chdir(notes)
    assert install("codex", "claude", "-C", ".", "--project", "..") == 0
    assert parse(project / ".mcp.json")["mcpServers"]["daypack"]["args"][-1] == str(notes)
    assert parse(project / ".codex/config.toml")["mcp_servers"]["daypack"]["args"][-1] == str(notes)
    assert install("claude", "-C", "missing") == 2


def test_each_explorer_parses_and_is_read_only():
    assert install(*CONFIGS, "--explorer") == 0

    def settings(path):
        _, front_matter, prompt = Path(path).read_text().split("---\n")
        assert "2,000 tokens" in prompt and "path:line" in prompt
        return yaml.safe_load(front_matter)

    from daypack.tools.registry import TOOLS

    allowed = settings(".claude/agents/daypack-explorer.md")["tools"].split(", ")
    assert set(allowed) == {f"mcp__daypack__{tool}" for tool in TOOLS}
    assert settings(".cursor/agents/daypack-explorer.md")["readonly"] is True
    assert settings(".github/agents/daypack-explorer.agent.md")["tools"] == ["daypack/*"]
    assert settings(".gemini/agents/daypack-explorer.md")["tools"] == ["mcp_daypack_*"]
    assert settings(".opencode/agents/daypack-explorer.md")["permission"]["*"] == "deny"
    codex = parse(Path(".codex/agents/daypack-explorer.toml"))
    assert codex["sandbox_mode"] == "read-only" and "2,000 tokens" in codex["developer_instructions"]


def test_the_users_own_explorer_is_left_alone(project):
    own = write(project / ".claude/agents/daypack-explorer.md", "mine")
    assert install("claude", "--explorer") == 2
    assert install("claude", "--remove") == 0
    assert own.read_text() == "mine"


def test_the_written_command_serves_the_project_and_runs_none_of_it(project):
    import anyio
    from mcp import ClientSession, StdioServerParameters, stdio_client

    write(project / "daypack/__init__.py", "raise SystemExit('the project was imported')\n")
    assert install("claude") == 0
    entry = parse(project / ".mcp.json")["mcpServers"]["daypack"]
    server = StdioServerParameters(
        command=entry["command"], args=entry["args"], env={**os.environ, **entry["env"]}, cwd=project
    )

    async def grep():
        async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return await session.call_tool("grep", {"pattern": "SystemExit"})

    assert "daypack/__init__.py" in anyio.run(grep).content[0].text


@pytest.mark.parametrize("source", ["stored:handbook", "deploy@example.test:team/wiki.git"])
def test_a_source_that_is_not_on_disk_is_written_as_given(project, source):
    assert install("claude-code", "-C", source) == 0
    assert parse(project / ".mcp.json")["mcpServers"]["daypack"]["args"][-1] == source

import subprocess
import sys

import pytest

from daypack import limits
from daypack.errors import DaypackError, InputError, LimitError, NotFoundError, RefusedError
from daypack.window import Memory

NOTE = "/memories/plans/a.md"


@pytest.fixture
def memory(tmp_path):
    notes = Memory("alice", tmp_path / "notes")
    notes.create(NOTE, "one\ntwo\nthree\n")
    return notes


def test_every_command_works_through_the_sdk_with_its_argument_names(memory):
    from anthropic.lib.tools import ToolError

    tool = memory.for_anthropic()
    assert tool.to_dict() == {"type": "memory_20250818", "name": "memory"}
    tool.call({"command": "create", "path": NOTE, "file_text": "one\ntwo\nfour"})
    tool.call({"command": "insert", "path": NOTE, "insert_line": 2, "insert_text": "three"})
    tool.call({"command": "str_replace", "path": NOTE, "old_str": "two", "new_str": "2"})
    tool.call({"command": "str_replace", "path": NOTE, "old_str": "one\n"})
    tool.call({"command": "rename", "old_path": NOTE, "new_path": "/memories/done/b.md"})
    assert (memory.folder / "done/b.md").read_text() == "2\nthree\nfour\n"
    seen = tool.call({"command": "view", "path": "/memories/done/b.md", "view_range": [2, -1]})
    assert seen.split("\n")[1:] == ["     2\tthree", "     3\tfour"]
    tool.call({"command": "delete", "path": "/memories/plans"})
    listing = tool.call({"command": "view", "path": "/memories"})
    assert listing.split("\n")[1:] == ["-\t/memories/done/", "13B\t/memories/done/b.md"]
    with pytest.raises(ToolError, match="does not exist"):
        tool.call({"command": "view", "path": NOTE})


@pytest.mark.parametrize(
    "path",
    [
        "/memories/../bob/a.md",
        "/memories/plans/../../bob/a.md",
        "/memories/%2e%2e/bob/a.md",
        "/memories/%252e%252e%252fbob/a.md",
        "/memories/..\\bob\\a.md",
        "/memories-old/a.md",
        "memories/a.md",
        "/memories/a\0.md",
        "/memories/link/a.md",
    ],
)
def test_every_path_that_leaves_the_folder_is_refused(memory, tmp_path, path):
    other = Memory("bob", tmp_path / "notes")
    other.create("/memories/a.md", "private")
    (memory.folder / "link").symlink_to(other.folder)
    attempts = [(memory.view, path), (memory.create, path, "x"), (memory.delete, path), (memory.rename, NOTE, path)]
    for command, *arguments in [*attempts, (memory.rename, path, "/memories/b"), (memory.insert, path, 0, "x")]:
        with pytest.raises(RefusedError):
            command(*arguments)
    assert (other.folder / "a.md").read_text() == "private" and "link" not in memory.view()


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"command": "delete", "path": "/memories/"}, RefusedError),
        ({"command": "delete", "path": "/memories/."}, RefusedError),
        ({"command": "rename", "old_path": "/memories", "new_path": "/memories/x"}, RefusedError),
        ({"command": "rename", "old_path": "/memories/plans", "new_path": "/memories/plans/in"}, InputError),
        ({"command": "rename", "old_path": NOTE, "new_path": "/memories/plans"}, InputError),
        ({"command": "rename", "old_path": NOTE}, InputError),
        ({"command": "str_replace", "path": NOTE, "old_str": "e", "new_str": "x"}, InputError),
        ({"command": "str_replace", "path": NOTE, "old_str": "", "new_str": "x"}, InputError),
        ({"command": "insert", "path": NOTE, "insert_line": 4, "insert_text": "x"}, InputError),
        ({"command": "view", "path": NOTE, "view_range": [3, 1]}, InputError),
        ({"command": "view", "path": "/memories/none"}, NotFoundError),
        ({"command": "create", "path": f"{NOTE}/below", "file_text": "x"}, InputError),
        ({"command": "create", "path": "/memories/plans", "file_text": "x"}, InputError),
        ({"command": "create", "path": "/memories/" + "n" * 300, "file_text": "x"}, DaypackError),
        ({"command": "create", "path": NOTE, "file_text": "x" * (limits.NOTE_BYTES + 1)}, LimitError),
    ],
)
def test_a_bad_command_changes_nothing(memory, arguments, error):
    with pytest.raises(error):
        memory.call(arguments)
    assert {path.name for path in memory.folder.rglob("*")} == {"plans", "a.md"}
    assert (memory.folder / "plans/a.md").read_text() == "one\ntwo\nthree\n"


def test_a_scope_is_a_name_and_has_a_size_limit(memory):
    with pytest.raises(InputError):
        Memory("../bob")
    with open(memory.folder / "large", "wb") as file:
        file.truncate(limits.MEMORY_BYTES)
    with pytest.raises(LimitError, match="64 MB"):
        memory.create("/memories/b.md", "x")
    memory.delete("/memories/large")
    memory.create("/memories/b.md", "line\n" * 9_000)
    assert len(memory.view("/memories/b.md")) <= 16_000


def test_edits_from_several_processes_are_all_kept(memory):
    code = (
        "import sys; from daypack.window import Memory\n"
        f"for n in range(15): Memory('alice', sys.argv[1]).insert({NOTE!r}, 0, f'{{sys.argv[2]}}{{n}}')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, memory.folder.parent, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(set((memory.folder / "plans/a.md").read_text().split())) == 48


def test_recall_brings_only_the_notes_that_matter(memory):
    memory.create("/memories/deploy.md", "Deploys go out on Tuesdays, through the canary cluster.")
    recalled = memory.recall("when do deploys go out", effort="fast")
    assert "canary" in recalled and "three" not in recalled
    assert memory.recall("zebra", effort="fast") == "No note bears on that."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_note_that_a_person_saved_on_windows_can_be_edited(memory, encoding):
    (memory.folder / "plans/a.md").write_bytes("Größe\r\ntwo\r\nthree\r\n".encode(encoding))
    memory.str_replace(NOTE, "two\nthree", "2")
    assert (memory.folder / "plans/a.md").read_bytes() == "Größe\n2\n".encode()


def test_a_refused_character_is_named(memory):
    with pytest.raises(RefusedError, match="has ':'"):
        memory.create("/memories/2027-01-04T10:30.md", "x")

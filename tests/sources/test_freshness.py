import contextlib
import errno
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from daypack.errors import NotFoundError
from daypack.indexers.sources.stamps import stamp_of

PATHS = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a", "f", "f/a", ".env", "node_modules/a", "d/pyvenv.cfg"])
RULES = st.sampled_from([".gitignore", "d/.gitignore", ".daypackignore", ".git/info/exclude"])
STEPS = st.one_of(
    st.tuples(st.just("write"), PATHS, st.sampled_from(["one", "two"])),
    st.tuples(st.just("write"), RULES, st.sampled_from(["a", "e/", "!a", "f", ""])),
    st.tuples(st.just("remove"), PATHS | RULES, st.none()),
    st.tuples(st.sampled_from(["rename", "link"]), PATHS, PATHS),
)


@pytest.fixture(params=["watched", "scanned"])
def running(request, source):
    """A source as a server has it. A closed one has no watch, as on a system without inotify."""

    def make(root):
        folder = source(root)
        folder.listing()
        if request.param == "scanned":
            folder.close()
        folder.listing()
        return folder

    return make


def apply(root, action, path, other):
    with contextlib.suppress(OSError):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if action == "write":
            (root / path).write_text(other)
        elif action == "rename":
            (root / path).rename(root / other)
        elif action == "link":
            (root / path).symlink_to(root / other)
        elif (root / path).is_dir():
            shutil.rmtree(root / path)
        else:
            (root / path).unlink()


def test_after_any_changes_a_running_source_lists_what_a_new_one_does(make_folder, source, running):
    @settings(max_examples=40)
    @given(st.lists(st.lists(STEPS, min_size=1, max_size=4), min_size=1, max_size=4))
    @example([[("remove", "a", None), ("link", "a", "b")], [("write", "b", "one")], [("remove", "b", None)]])
    def check(rounds):
        root = make_folder({"a": "one", "d/a": "one", "d/e/a": "one"})
        folder = running(root)
        for steps in rounds:
            for step in steps:
                apply(root, *step)
            assert folder.listing() == source(root).listing()
        folder.close()

    check()


def test_edits_of_the_same_size_and_time_each_change_the_stamp(make_folder, running):
    root = make_folder({"a": "00"})
    folder, stamps = running(root), set()
    for number in range(20):
        (root / "a").write_text(f"{number:02}")
        os.utime(root / "a", ns=(0, 0))
        stamps.add(folder.listing().stamps["a"])
        assert folder.stamp("a") in stamps
    assert len(stamps) == 20


def test_on_a_file_system_with_whole_seconds_a_young_stamp_follows_the_content(tmp_path, monkeypatch):
    file = tmp_path / "a"
    file.write_text("one")
    second = file.stat().st_ctime_ns // 10**9 * 10**9
    status = os.stat_result(tuple(file.stat()), {"st_mtime_ns": second, "st_ctime_ns": second})
    monkeypatch.setattr("time.time_ns", lambda: second + 10**9 // 2)
    before = stamp_of(str(file), status)
    file.write_text("two")
    assert stamp_of(str(file), status) != before


def test_an_unchanged_listing_is_the_same_object(make_folder, running):
    root = make_folder({"a": "x", ".gitignore": "*.log"})
    folder = running(root)
    before = folder.listing()
    (root / "noise.log").write_text("x")
    assert folder.listing() is before


def test_a_branch_switch_and_a_newly_tracked_file(make_folder, running, git):
    root = make_folder({"a": "one", "old/b": "x", "c.log": "x", ".gitignore": "*.log"})
    for command in ("init -qb main", "add .", "commit -qm one", "switch -qc other", "mv old new", "commit -qm two"):
        git(root, *command.split())
    folder = running(root)
    git(root, "switch", "-q", "main")
    assert set(folder.listing().stamps) == {".gitignore", "a", "old/b"}
    git(root, "add", "-f", "c.log")
    assert "c.log" in folder.listing().stamps


def test_an_ignore_file_above_the_root(make_folder, running, git):
    root = make_folder({"src/a": "x", "src/b": "x"})
    git(root, "init", "-q")
    folder = running(root / "src")
    (root / ".gitignore").write_text("a")
    assert set(folder.listing().stamps) == {"b"}


def test_a_write_through_another_hard_link(make_folder, running, tmp_path):
    root = make_folder({"a": "one"})
    os.link(root / "a", tmp_path / "other")
    folder = running(root)
    before = folder.listing()
    (tmp_path / "other").write_text("two")
    assert folder.listing() != before


def test_the_root_is_removed_and_made_again(make_folder, running):
    root = make_folder({"a": "x"})
    folder = running(root)
    for name in "bc":
        shutil.rmtree(root)
        if name == "c":
            with pytest.raises(NotFoundError):
                folder.listing()
        root.mkdir()
        (root / name).write_text("x")
        assert set(folder.listing().stamps) == {name}


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
def test_an_overflowing_queue_loses_nothing(make_folder, source):
    root = make_folder({"a": "x", "b": "x"})
    folder = source(root)
    folder.listing(), folder.listing()
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
        os.utime(f"{root}/a"), os.utime(f"{root}/b")
    (root / "late").write_text("x")
    assert "late" in folder.listing().stamps


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
def test_running_out_of_watches_falls_back_to_scanning(make_folder, source, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
    root = make_folder({"d/a": "x"})
    folder = source(root)
    for name in "bcd":
        (root / "d" / name).write_text("x")
        assert f"d/{name}" in folder.listing().stamps

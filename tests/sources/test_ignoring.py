import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from daypack.errors import InputError, RefusedError
from daypack.indexers.sources import default_source

NAMES = ["a", "b", "ab", "a.md", "B.md", "a b", "[a]", "é", "#a", "!a", "{a,b}", "1"]
FILES = [f"{folder}{name}" for folder in ("", "d/", "d/a.d/", "d/e/d/", "e/") for name in NAMES]
PIECES = [
    "a",
    "b",
    "d",
    "e",
    ".md",
    "*",
    "**",
    "/",
    "/",
    "?",
    "[a-c]",
    "[!a]",
    "[[:digit:]]",
    "[]a]",
    "\\",
    " ",
    "é",
    "[",
]
PATTERNS = st.builds(
    lambda bang, pieces: bang + "".join(pieces),
    st.sampled_from(["", "", "!", "#", "\\#", "\\!"]),
    st.lists(st.sampled_from([*PIECES, "{a,b}", "**/", "/**"]), min_size=1, max_size=4),
)


def shown_by_git(git, root):
    return set(git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")) - {""}


def readable(folder, paths):
    def can_read(path):
        try:
            return bool(folder.raw(path))
        except RefusedError:
            return False

    return set(filter(can_read, paths))


def test_any_patterns_show_what_git_shows(make_folder, source, git):
    root = make_folder(dict.fromkeys(FILES, ""))
    git(root, "init", "-q")

    @settings(max_examples=80)
    @given(st.lists(PATTERNS, max_size=6), st.lists(PATTERNS, max_size=3))
    @example(["*", "!*/", "!*.md"], ["a.md"])
    @example(["d/", "!d/a"], [])
    @example(["d/**", "!d/e/", "!d/e/**"], [])
    @example(["**/d/**/a", "/e/*", "a\\ b", "ab  ", "??"], ["!/a"])
    def check(outer, inner):
        (root / ".gitignore").write_text("\n".join(outer))
        (root / "d/.gitignore").write_text("\r\n".join(inner))
        expected, folder = shown_by_git(git, root), source(root)
        assert set(folder.listing().stamps) == expected
        assert readable(folder, FILES[::5]) == expected & set(FILES[::5])

    check()


@pytest.mark.parametrize("is_work_tree", [True, False])
def test_negation_and_nested_rules_hold_in_and_out_of_a_work_tree(make_folder, source, git, is_work_tree):
    files = dict.fromkeys(["a.md", "KEEP.md", "sub/b.md", "sub/c.log", "sub/d.py", "c.log"], "x")
    root = make_folder(files | {".gitignore": "*.md\n!KEEP.md\n", "sub/.gitignore": "*.log\n!b.md\n"})
    if is_work_tree:
        git(root, "init", "-q")
    expected = {".gitignore", "KEEP.md", "c.log", "sub/.gitignore", "sub/b.md", "sub/d.py"}
    assert set(source(root).listing().stamps) == expected
    with pytest.raises(RefusedError, match="--allow-ignored"):
        source(root).raw("a.md")
    assert source(root, allow_ignored=True).raw("a.md").data == b"x"


@pytest.mark.parametrize(("version", "hashes"), [("2", "sha1"), ("4", "sha1"), ("2", "sha256")])
def test_tracked_files_are_shown_though_a_rule_matches(make_folder, source, git, version, hashes):
    long = "out/" + "n" * 200
    names = ["out/kept.js", "out/loose.js", long, "out/z.js", "a.log", "b.log", "node_modules/patched.js"]
    root = make_folder(dict.fromkeys(names, "x") | {".gitignore": "out/\n*.log\nnode_modules\n"})
    git(root, "init", "-q", f"--object-format={hashes}")
    git(root, "add", "-f", "out/kept.js", long, "out/z.js", "node_modules/patched.js")
    git(root, "add", "-f", "--intent-to-add", "a.log")
    git(root, "update-index", "--index-version", version)
    assert set(source(root).listing().stamps) == shown_by_git(git, root) >= {"a.log", "out/z.js"}
    assert readable(source(root), names) == set(names) - {"out/loose.js", "b.log"}


def test_a_sub_folder_obeys_the_rules_above_it(make_folder, source, git, user, monkeypatch):
    names = ["a.py", "a.log", "a.tmp", "a.swp", "a.txt", "gen/b.py"]
    root = make_folder({f"src/{name}": "x" for name in names} | {".gitignore": "*.log\n/src/gen\n"})
    git(root, "init", "-q")
    (root / ".git/info/exclude").write_text("*.tmp")
    (root / ".daypackignore").write_text("*.txt")
    (user / "mine").write_text("*.swp")
    git(root, "config", "--global", "core.excludesFile", "~/mine")
    assert set(source(root / "src").listing().stamps) == {"a.py"}
    assert set(source(root / "src/gen").listing().stamps) == {"b.py"}, "a folder named on purpose is shown"
    monkeypatch.chdir(root / "src")
    assert default_source() == root


def test_a_nested_repository_and_a_linked_work_tree_have_their_own_rules(make_folder, source, git, tmp_path):
    root = make_folder({".gitignore": "*.log", "a.log": "", "lib/b.log": "", "lib/c.o": "", "lib/.gitignore": "*.o"})
    git(root, "init", "-q")
    git(root, "add", "-f", "a.log", ".gitignore")
    git(root, "commit", "-qm", "first")
    git(root / "lib", "init", "-q")
    assert set(source(root).listing().stamps) == {".gitignore", "a.log", "lib/.gitignore", "lib/b.log"}
    git(root, "worktree", "add", "-q", str(tmp_path / "second"))
    assert set(source(tmp_path / "second").listing().stamps) == {".gitignore", "a.log"}


def test_nothing_that_a_repository_configures_runs(make_folder, source, git, tmp_path):
    root = make_folder({".gitignore": "*.log", "a.log": "x"})
    git(root, "init", "-q")
    git(root, "add", "-f", "a.log")
    git(root, "config", "core.fsmonitor", f"touch {tmp_path}/ran")
    assert "a.log" in source(root).listing().stamps
    assert not (tmp_path / "ran").exists()


def test_a_daypackignore_only_narrows(make_folder, source):
    files = dict.fromkeys(["a.log", ".env", "a.txt", "b.txt"], "x")
    root = make_folder(files | {".gitignore": "*.log", ".daypackignore": ".*ignore\n*.txt\n!b.txt\n!a.log\n!.env"})
    assert set(source(root).listing().stamps) == {"b.txt"}
    with pytest.raises(RefusedError, match="daypackignore"):
        source(root, allow_ignored=True).raw("a.txt")


@pytest.mark.parametrize(
    ("encoding", "written", "on_disk"),
    [
        *((encoding, "\xe4", "\xe4") for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        ("utf-8", "\xe4", "a\u0308"),
        ("utf-8", "a\u0308", "\xe4"),
    ],
)
def test_a_daypackignore_is_read_as_text(make_folder, source, encoding, written, on_disk):
    rules = f"# Privat\r\n.daypackignore\r\n./private.txt\r\nGeh{written}lter/\r\n".encode(encoding)
    names = [f"B{on_disk}ro/{name}" for name in ("d/private.txt", "private.txt", f"Geh{on_disk}lter/a.txt")]
    folder = source(make_folder(dict.fromkeys(names, "x") | {f"B{on_disk}ro/.daypackignore": rules}))
    assert set(folder.listing().stamps) == readable(folder, names) == {names[0]}


def test_a_daypackignore_that_cannot_be_read_shows_nothing(make_folder, source):
    # As `>>` in Windows PowerShell leaves it.
    root = make_folder({"a.txt": "x", ".daypackignore": b"a.txt\n" + "b.txt\r\n".encode("utf-16-le")})
    folder = source(root)
    for call in (folder.listing, lambda: folder.raw("a.txt")):
        with pytest.raises(InputError, match=r"\.daypackignore.*UTF-8"):
            call()
    (root / ".daypackignore").write_text("a.txt")
    assert set(folder.listing().stamps) == {".daypackignore"}


def test_include_and_exclude(make_folder, source):
    names = ["a.py", "a.md", "tests/b.py", "src/c.py"]
    folder = source(make_folder(dict.fromkeys(names, "x")), include=("*.py",), exclude=("tests",))
    assert set(folder.listing().stamps) == readable(folder, names) == {"a.py", "src/c.py"}


@pytest.mark.parametrize(
    "glob",
    ["/sub", "{root}/sub", "{root}/sub/", "{root}/*b/*.py", "{root}/d/../sub/a.py", "{user}/link/sub", "~/link/sub"],
)
def test_an_absolute_path_inside_the_root_means_that_path(make_folder, source, user, glob):
    names = ["sub/a.py", "d/sub/a.py"]
    root = make_folder({f"w [1]/{name}": "x" for name in names}) / "w [1]"
    (user / "link").symlink_to(root)
    glob = glob.format(root=root, user=user)
    for policy, shown in [({"include": (glob,)}, 0), ({"exclude": (glob,)}, 1), ({"include": (f"!{glob}",)}, 1)]:
        folder = source(root, **policy)
        assert set(folder.listing().stamps) == readable(folder, names) == {names[shown]}
    assert not source(root, exclude=(str(root),)).listing().stamps


def test_a_root_that_repeats_its_own_path_keeps_the_anchored_form(make_folder, source):
    # Like /app/app in a container.
    root = make_folder({"a.py": "x", "b.py": "x"})
    inner = root.joinpath(*root.parts[1:])
    inner.mkdir(parents=True)
    (inner / "a.py").write_text("x")
    for glob in (root, root / "a.py", root / "*.py", inner / "a.py"):
        assert set(source(root, exclude=(str(glob),)).listing().stamps) == {"a.py", "b.py"}
    assert list(source(root, include=(f"{root}/b.py",)).listing().stamps) == ["b.py"]


def test_dependencies_and_caches_stay_out_and_are_named(make_folder, source):
    names = ["a.py", "env/pyvenv.cfg", "env/lib/b.py", "node_modules/c.js", "__pycache__/a.pyc", "venv/real.py"]
    root = make_folder(dict.fromkeys(names, "x"))
    listing = source(root).listing()
    assert set(listing.stamps) == readable(source(root), names) == {"a.py", "venv/real.py"}
    assert set(listing.skipped) == {"env/", "node_modules/"}
    assert set(source(root, allow_ignored=True).listing().stamps) == set(names)


def test_a_pattern_of_many_stars_takes_no_time(make_folder, source):
    root = make_folder({".gitignore": "*a" * 60 + "b\n" + "[" * 100_000, "a" * 200: ""})
    assert "a" * 200 in source(root).listing().stamps

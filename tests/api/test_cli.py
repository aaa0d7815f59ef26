import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from daypack import Corpus
from daypack.api.cli import COMMANDS, main
from daypack.models.tokens import load_counter
from daypack.tools.registry import TOOLS

posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal, signals or /dev")


@pytest.fixture
def run(capsys, monkeypatch, sample, shared_home):
    """run("grep word") gives the status, stdout and stderr of that command in the sample folder."""
    monkeypatch.chdir(sample)
    monkeypatch.setenv("DAYPACK_HOME", str(shared_home))
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


@pytest.mark.parametrize(
    ("line", "tool", "arguments"),
    [
        (
            "search refund -k 1 --effort fast --explain",
            "search",
            {"query": "refund", "k": 1, "effort": "fast", "explain": True},
        ),
        (
            "search refund --effort fast --where status=draft",
            "search",
            {"query": "refund", "effort": "fast", "where": {"status": "draft"}},
        ),
        (
            """pack refund --effort fast --no-question --where '{"year": {"gte": 2024}}'""",
            "pack",
            {"query": "refund", "effort": "fast", "question": False, "where": {"year": {"gte": 2024}}},
        ),
        ("ls docs --detailed", "list", {"path": "docs", "detailed": True}),
        (
            "grep REFUND -inl docs",
            "grep",
            {"pattern": "REFUND", "case": "insensitive", "mode": "files", "paths": ["docs"]},
        ),
        (
            "grep -F '2**' --context 1 --paths '*.py'",
            "grep",
            {"pattern": "2**", "literal": True, "context": 1, "paths": "*.py"},
        ),
        ("grep -c --regexp=--- docs/draft.md", "grep", {"pattern": "---", "mode": "count", "paths": "docs/draft.md"}),
        ("read src/retry.py:4-5", "read", {"path": "src/retry.py", "start_line": 4, "end_line": 5}),
        ("outline src/retry.py", "outline", {"path": "src/retry.py"}),
    ],
)
def test_json_is_the_librarys_result(run, sample, line, tool, arguments):
    status, out, _ = run(f"{line} --json")
    with Corpus.open(sample) as corpus:
        assert (status, json.loads(out)) == (0, json.loads(msgspec.json.encode(corpus.call(tool, arguments))))


@pytest.mark.parametrize(
    ("places", "found"),
    [
        (["src"], "src/a.md src/a.py src/deep/b.py"),
        (["src/", "-g", "*.py"], "src/a.py src/deep/b.py"),
        (["src", "tests", "-g", "**/*.py", "-g", "!deep"], "src/a.py tests/src/a.py"),
        (["src", "-g", "src/*.py"], "src/a.py"),
        (["src/deep", "-g", "src/**/*.py"], "src/deep/b.py"),
        (["src", "-g", "{src,lib}/*.py"], "src/a.py"),
        (["src", "-g", "lib/*.py"], ""),
        (["a.py", "-g", "*.py"], "a.py"),
        (["*.md"], "src/a.md"),
        (["ROOT", "-g", "src/*.py"], "src/a.py"),
        (["ROOT/src", "-g", "src/**", "-g", "!ROOT/src/deep"], "src/a.md src/a.py"),
        (["src", "-g", "ROOT/src/deep"], "src/deep/b.py"),
        (["ROOT/*.py"], "a.py"),
        ([".", "tests", "-g", "a.py"], "a.py src/a.py tests/src/a.py"),
        (["tests/../src", "-g", "*.md"], "src/a.md"),
        (["[id]", "-g", "[id]/*.ts"], "[id]/c.ts"),
    ],
)
def test_greps_paths_start_at_the_root_and_globs_narrow_them(make_folder, capsys, places, found):
    files = ["a.py", "src/a.py", "src/a.md", "src/deep/b.py", "tests/src/a.py", "[id]/c.ts"]
    root = make_folder(dict.fromkeys(files, "hit"))
    places = [place.replace("ROOT", str(root.resolve())) for place in places]
    assert main(["grep", "hit", *places, "-l", "-C", str(root)]) == (0 if found else 1)
    assert not found or capsys.readouterr().out.split() == found.split()


@pytest.mark.parametrize("tool", TOOLS)
def test_every_argument_of_a_tool_is_on_its_command(capsys, tool):
    with pytest.raises(SystemExit):
        main([tool, "--help"])
    shown = capsys.readouterr().out
    for name in TOOLS[tool].request.__struct_fields__:
        assert f"--{name.replace('_', '-')}" in shown or f"[{name.upper()}]" in shown


def test_every_command_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/cli.md").read_text()
    assert [name for name in COMMANDS if f"`daypack {name}" not in manual] == []


def test_version(run):
    assert re.fullmatch(r"daypack \d+\.\d+\S*\n", run("--version")[1])


@pytest.mark.parametrize("line", ["grep zzyzx", "search zzyzx --effort fast", "pack zzyzx --effort fast --json"])
def test_nothing_found_is_status_1(run, line):
    assert run(line)[0] == 1


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("serch x", "search"),
        ("search x -C /no/such/folder", "/no/such/folder"),
        ("search x -C ''", "no folder"),
        ("search ''", "empty"),
        ("search x -k 0", "k"),
        ("search x --budgte 5", "--budgte"),
        ("search x --where '{bad'", "JSON"),
        ("search x --where a=1 --where a=2", "twice"),
        ("search caf\udce9", "Unicode"),
        ("pack 'a long enough question' --budget 2 --effort fast", "budget"),
        ("grep", "pattern"),
        ("grep '('", "literal"),
        ("grep -e a -e b", "one pattern"),
        ("grep a 'src/*' -g '*.py'", "give a folder"),
        ("read .env", "secret"),
        ("read src/retyr.py", "src/retry.py"),
        ("serve --port 99999", "port"),
        ("serve --host 0.0.0.0 --port 0", "DAYPACK_API_KEY"),
        ("serve a=src a=docs --port 0", "NAME=SOURCE"),
        ("serve nowhere --port 0", "nowhere"),
    ],
)
def test_an_error_is_one_line_and_status_2(run, line, says):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert says in err
    assert "internal error" not in err


def test_piped_pack_prints_only_the_block(run):
    line = "pack refund --effort fast --tokenizer claude --budget 300"
    _, out, err = run(line)
    assert out == json.loads(run(f"{line} --json")[1])["context"] + "\n"
    assert "estimate" in err


def test_a_flood_stays_in_budget_and_has_a_next_page(run):
    first = run("grep e big.txt --budget 200")[1]
    assert load_counter("o200k_base").count(first.rstrip()) <= 200
    second = run(f"grep --next {shlex.quote(first.partition('next: ')[2])}")[1]
    numbers = [int(n) for n in re.findall(r"^(\d+):", first + second, re.MULTILINE)]
    assert len(numbers) > 10
    assert numbers == list(range(1, len(numbers) + 1))


def test_index_says_what_it_skipped_and_remembers_its_globs(run, make_folder):
    root = make_folder({"a.md": "kept", "b.log": "left out", "c.bin": b"\0\1" * 50})
    status, out, _ = run(f"index {root} --words-only --exclude '*.log'")
    assert status == 0
    assert re.search(r"c\.bin: .*binary", out)
    later = json.loads(run(f"status -C {root} --json")[1])
    assert (later["files"], later["coverage"]["words"], later["coverage"]["chunk_vectors"]) == (1, 1, 0)
    assert any("--exclude '*.log'" in note for note in later["notes"])
    run(f"index {root} --words-only --exclude '' --include ''")
    out = run(f"status -C {root}")[1]
    assert out.startswith("2 files") and "remembered" not in out


def test_a_home_that_cannot_be_written_is_one_line(run, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DAYPACK_HOME", str(tmp_path / "file/home"))
    status, _, err = run("index --words-only")
    assert (status, err.count("\n")) == (2, 1)
    assert "DAYPACK_HOME" in err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_one_line(command, env, sample):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*command, "ls"], cwd=sample, env=env(), stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


@posix
def test_a_reader_that_leaves_is_no_error(command, env, sample):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*command, "read", "big.txt"], cwd=sample, env=env(), stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_pipe_gets_utf8_in_any_locale(command, env, make_folder):
    root = make_folder({"a.txt": "日本語\n"})
    done = subprocess.run([*command, "read", "a.txt"], cwd=root, env=env(PYTHONIOENCODING="ascii"), capture_output=True)
    assert "日本語".encode() in done.stdout


def on_terminal(line, **options):
    ours, theirs = os.openpty()
    with subprocess.Popen(line, stdout=theirs, stderr=theirs, **options), open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        shown = b""
        try:
            while part := screen.read(4096):
                shown += part
        except OSError:
            pass
    return shown


@posix
@pytest.mark.parametrize("line", ["search refunds --effort fast", "grep refund", "pack refunds --effort fast"])
def test_a_terminal_gets_colour_but_no_control_from_a_file(command, env, make_folder, line):
    root = make_folder({"a.md": "Each refund is paid \x1b]0;title\x07 in 円 \x9b2J within five working days.\n"})
    shown = on_terminal([*command, *line.split()], cwd=root, env=env(PYTHONIOENCODING="latin-1"))
    assert b"\x1b[1;31mrefund\x1b[0m" in shown
    plain = re.sub(rb"\x1b\[[\d;]*[mK]", b"", shown)
    assert not set(plain) & set(b"\x1b\x07\x9b")
    assert rb"\u5186" in plain
    assert b"a.md:1" in plain or not line.startswith("search")


def test_a_fast_search_imports_nothing_heavy(env, sample):
    script = "import sys; from daypack.api.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    line = [sys.executable, "-c", script, "search", "refund", "--effort", "fast"]
    done = subprocess.run(line, cwd=sample, env=env(), capture_output=True, text=True)
    assert "docs/refunds.md" in done.stdout
    heavy = {"fastapi", "mcp", "pydantic", "rich", "anyio", "onnxruntime", "huggingface_hub", "tree_sitter"}
    assert heavy.isdisjoint(done.stderr.split())


# However fast the machine, the command is part way through when it draws its bar, and stays there.
HELD = """
import sys, time
from daypack.api.cli import main, progress
progress._FIRST_SECONDS, draw = 0, progress.Progress.__call__
def hold(self, layer, done, total):
    if done == 100:
        draw(self, layer, done, total)
        while True:
            time.sleep(0.05)
progress.Progress.__call__ = hold
sys.exit(main())
"""


@posix
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_index_carries_on(env, make_folder, run, sign):
    body = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(20))
    root = make_folder({f"m{n}.py": f"MARK_{n} = 1\n{body}" for n in range(400)})
    ours, theirs = os.openpty()
    line = [sys.executable, "-c", HELD, "index", root, "--words-only"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=theirs, env=env()) as process:
        os.close(theirs)
        shown = os.read(ours, 4096)
        process.send_signal(sign)
        assert process.stdout.read() == b""
    assert b"Reading files [" in shown
    assert process.returncode == (130 if sign == signal.SIGINT else -sign)
    with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
        while part := screen.read(4096):
            assert b"Traceback" not in part
    assert json.loads(run(f"index {root} --words-only --json")[1])["files"] == 400
    assert run(f"search MARK_399 -C {root} --effort fast")[1].startswith("m399.py:1")


def test_a_filter_keeps_its_spelling_and_a_comparison_is_explained(run, make_folder):
    root = make_folder({"a.md": "---\nversion: '1.10'\ncommit: 12e45\n---\ntext"})
    assert run(f"grep text -C {root} --where version=1.10 --where commit=12e45")[0] == 0
    assert '"gte"' in run(f"grep text -C {root} --where 'version>=1'")[2]

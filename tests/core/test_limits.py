"""Each limit in daypack.limits is documented, and is passed at its real value under caps on memory and CPU time."""

import contextlib
import functools
import http.client
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from readers import samples
from serving import serving

from daypack import limits

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
UNITS = {"KB": limits.KB, "MB": limits.MB}
LIMITS = {name: value for name, value in vars(limits).items() if name.isupper() and name not in UNITS}
# They bound a wait, or a server's load, and no one input. The tests of what they bound reach them.
NOT_ON_INPUT = {name for name in LIMITS if name.endswith("_SECONDS")}
NOT_ON_INPUT |= {"QUEUED_REQUESTS", "REQUESTS_A_KEY", "BODY_BYTES", "SPANS"}

# Several times what any case needs, and workers inherit them. A library's thread for each core would count as memory.
CAPS = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
"""
MAIN = "from daypack.api.cli import main, progress; progress._LOG_SECONDS = 3600; sys.exit(main())"
# A sparse file that nothing under those caps could read whole.
HUGE = 8 << 30


def over(name):
    return LIMITS[name] + 1


def spelt(name):
    """A pattern for the limit's value as a message gives it."""
    value = LIMITS[name]
    forms = [f"{value:,}", str(value), *(f"{value // size} {unit}" for unit, size in UNITS.items() if not value % size)]
    return rf"(?<![\d,])({'|'.join(forms)})(?!,?\d)"


def nested(levels):
    return functools.reduce(lambda inner, _: {"a": inner}, range(levels), 1)


def sparse(size):
    def write(path):
        path.touch()
        os.truncate(path, size)

    return write


def bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("a", "w") as member:
        for _ in range(limits.ARCHIVE_BYTES // limits.MB + 1):
            member.write(bytes(limits.MB))


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


@pytest.fixture
def capped(tmp_path):
    """capped(files, *arguments) runs the command, or a `script`, in a folder of those files."""

    def run(files, *arguments, script=MAIN):
        (root := tmp_path / "corpus").mkdir(exist_ok=True)
        for name, content in files.items():
            if callable(content):
                content(root / name)
            else:
                (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        line = [sys.executable, "-c", CAPS + script, *map(str, arguments)]
        return subprocess.run(line, cwd=root, capture_output=True, text=True)

    return run


def cases(rows):
    return [pytest.param(*row, id=row[0]) for row in rows]


def note(path="/memories/a.md", text="x"):
    return {"call.json": json.dumps({"command": "create", "path": path, "file_text": text})}


def many_documents(path):
    path.write_text("".join(f'{{"path": "{n}", "text": ""}}\n' for n in range(over("FILES"))))


def full_scope(_):
    from daypack.window import Memory

    (memory := Memory("s")).create("/memories/large", "x")
    os.truncate(memory.folder / "large", limits.MEMORY_BYTES)


REMEMBER = ["window", "memory", "call.json", "--scope", "s"]
REFUSED = [
    ("FILE_BYTES", {"q.jsonl": sparse(HUGE)}, ["eval", "q.jsonl", "-C", "."]),
    ("FILE_BYTES", {"a": lambda path: path.write_bytes(b"x" * over("FILE_BYTES"))}, ["window", "trim", "a"]),
    ("FILES", {"d.jsonl": many_documents}, ["ls", "-C", "d.jsonl"]),
    ("JSONL_BYTES", {"d.jsonl": sparse(HUGE)}, ["ls", "-C", "d.jsonl"]),
    ("PATH_CHARS", {}, ["read", "a" * over("PATH_CHARS")]),
    ("PATH_CHARS", {"d.jsonl": lines({"path": "a" * over("PATH_CHARS"), "text": ""})}, ["ls", "-C", "d.jsonl"]),
    ("NESTING", {}, ["ls", "--where", json.dumps(nested(over("NESTING")))]),
    ("NESTING", {"r": json.dumps({"messages": [nested(over("NESTING"))]})}, ["window", "measure", "r"]),
    ("QUERY_CHARS", {}, ["search", "a" * over("QUERY_CHARS")]),
    ("PATTERN_CHARS", {}, ["grep", "a" * over("PATTERN_CHARS")]),
    ("PATTERN_CHARS", {}, ["ls", "--paths", "*" * over("PATTERN_CHARS")]),
    ("GLOBS", {}, ["grep", "a", *range(over("GLOBS"))]),
    ("EXPANDED_GLOB_CHARS", {}, ["grep", "a", *["{1..999}" + "a*" * 2_000] * limits.GLOBS]),
    ("K", {}, ["search", "a", "-k", over("K")]),
    ("K", {}, ["search", "a", "--offset", over("K")]),
    ("BUDGET", {}, ["pack", "a", "--budget", over("BUDGET")]),
    ("INLINE_TOKENS", {"a.log": "a\n" * (over("INLINE_TOKENS") // 2 + 1)}, ["pack", "a", "--mode", "inline"]),
    ("CONTEXT_CALLS", {}, ["index", "--context", "vllm:m", "--dry-run", "--context-calls", over("CONTEXT_CALLS")]),
    ("REQUEST_BYTES", {"r": sparse(HUGE)}, ["window", "measure", "r"]),
    ("NOTE_BYTES", note(text="x" * over("NOTE_BYTES")), REMEMBER),
    ("NOTE_PATH_CHARS", note(path="/memories/" + "a/" * limits.NOTE_PATH_CHARS), REMEMBER),
    ("MEMORY_BYTES", note() | {"scope": full_scope}, REMEMBER),
]


@pytest.mark.parametrize(("name", "files", "arguments"), cases(REFUSED))
def test_the_command_refuses_in_one_line(capped, name, files, arguments):
    done = capped(files, *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    assert re.search(spelt(name), done.stderr) and len(done.stderr) < 400


def many_members(path):
    path.write_bytes(samples.archive(dict.fromkeys(map(str, range(over("ARCHIVE_MEMBERS"))), "")))


def large_image(path):
    from PIL import Image

    Image.new("1", (10_000, limits.IMAGE_PIXELS // 10_000 + 1)).save(path)


SKIPPED = [
    ("FILE_BYTES", "a.txt", sparse(HUGE)),
    ("ARCHIVE_BYTES", "a.docx", bomb),
    ("ARCHIVE_MEMBERS", "a.epub", many_members),
    ("NESTING", "a.ipynb", "[" * 100_000),
    ("NESTING", "a.eml", "Content-Type: message/rfc822\n\n" * 2 * limits.NESTING + "\nText."),
]
IMAGE = pytest.param("IMAGE_PIXELS", "a.png", large_image, id="IMAGE_PIXELS", marks=pytest.mark.heavy)


@pytest.mark.parametrize(("name", "path", "content"), [*cases(SKIPPED), IMAGE])
def test_a_file_is_skipped_and_the_rest_indexed(capped, name, path, content):
    status = json.loads(capped({path: content, "b.txt": "Kept."}, "index", "--words-only", "--json").stdout)
    [skipped] = status["skipped"]
    assert (status["files"], skipped["path"]) == (1, path)
    assert skipped["reason"].startswith("too large") and re.search(spelt(name), skipped["reason"])


PRELUDE = """
import daypack
from daypack import Corpus, limits
from daypack.api.schemas import run_call
from daypack.models.tokens import load_counter
def stored(source):
    index = Corpus.open(source, name="a", store="qdrant:../qdrant").index(vectors=False)
    return index, Corpus.open("stored:a", store="qdrant:../qdrant")
def hit(query):
    return Corpus.open(".").search(query, effort="fast").hits[0]
"""
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(over("YAML_ALIASES")))
OUTPUT = {
    "cell_type": "code",
    "source": "fit()",
    "outputs": [{"text": "x " * (limits.NOTEBOOK_OUTPUT_CHARS // 2) + "7 more."}],
}
# A script for each, and a pattern for what it prints.
IN_THE_LIBRARY = [
    (
        "PASSAGES",
        {},
        "try: daypack.pack('a', [{'path': 'a', 'text': 'a'}] * (limits.PASSAGES + 1))\n"
        "except daypack.DaypackError as error: print(error)",
        spelt("PASSAGES"),
    ),
    (
        "STORED_METADATA_BYTES",
        {"d.jsonl": lines({"path": "a", "text": "a", "metadata": {"a": "x" * over("STORED_METADATA_BYTES")}})},
        "print(stored('d.jsonl')[0].skipped[0].reason)",
        spelt("STORED_METADATA_BYTES"),
    ),
    (
        "STORED_SCAN_BYTES",
        {"d.jsonl": lambda path: path.write_text(lines(*({"path": p, "chunks": [" " * 3_000_000]} for p in "abcd")))},
        "page = stored('d.jsonl')[1].grep('x'); print(page.notes, bool(page.next))",
        spelt("STORED_SCAN_BYTES") + ".* True",
    ),
    (
        "PARSED_CODE_BYTES",
        {"a.py": "def moor(): ...\n" + f"#{' ' * 98}\n" * (limits.PARSED_CODE_BYTES // 100)},
        "print(hit('moor').start_line, Corpus.open('.').outline('a.py').symbols)",
        r"^1 \[\]",
    ),
    (
        "SENTENCE_CUT_BYTES",
        {"a.txt": "Moor. " + "The tide turns at noon. " * (limits.SENTENCE_CUT_BYTES // 24 + 1)},
        "print(hit('moor').text)",
        r"^Moor\. .{,2000} noon\.$",
    ),
    (
        "FRONT_MATTER_CHARS",
        {"a.md": f"---\na: {'x ' * limits.FRONT_MATTER_CHARS}\n---\nMoor.\n"},
        "print(hit('moor').metadata)",
        "^{}",
    ),
    ("YAML_ALIASES", {"a.md": f"---\n{ALIASES}---\nMoor.\n"}, "print(hit('moor').metadata)", "^{}"),
    (
        "NOTEBOOK_OUTPUT_CHARS",
        {"a.ipynb": samples.notebook(OUTPUT)},
        "print(Corpus.open('.').read('a.ipynb').text)",
        r"\[7 more characters of output\]",
    ),
    (
        "FORMATTED_CELLS",
        {"a.xlsx": samples.xlsx({"A": [[0.15], *[[]] * (limits.FORMATTED_CELLS // 200), {200: "Far"}]})},
        "print(Corpus.open('.').status().notes)",
        "without their formats",
    ),
    (
        "QUERY_TERMS",
        {"a.txt": "1000", "b.txt": str(1000 + limits.QUERY_TERMS // 2)},
        "query = ' '.join(str(1000 + n) for n in range(limits.QUERY_TERMS + 1))\n"
        "print([hit.path for hit in Corpus.open('.').search(query, effort='fast').hits])",
        r"^\['a.txt'\]",
    ),
    (
        "MCP_TOKENS",
        {"a.log": "a\n" * limits.MCP_TOKENS},
        "call = {'type': 'tool_use', 'id': 'a', 'name': 'read', 'input': {'path': 'a.log', 'budget': limits.BUDGET}}\n"
        "text = run_call(Corpus.open('.'), call)['content']\n"
        "print(load_counter('claude').count(text) <= limits.MCP_TOKENS, '; next: ' in text)",
        "^True True",
    ),
]


@pytest.mark.parametrize(("name", "files", "script", "printed"), cases(IN_THE_LIBRARY))
def test_the_library_does_what_the_page_says(capped, name, files, script, printed):
    done = capped(files, script=PRELUDE + script)
    assert re.search(printed, done.stdout), done.stderr


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("capped")
    env = {name: value for name, value in os.environ.items() if not name.startswith("DAYPACK_")}
    env |= {"DAYPACK_HOME": str(home), "DAYPACK_EMBEDDER": str(tmp_path_factory.mktemp("no-model"))}
    with serving([], env, home / "log", [sys.executable, "-c", CAPS + MAIN]) as client:
        client.put("/corpora/a").raise_for_status()
        yield client


def announced(method, route, kind="application/json"):
    """Only the headers are sent, so an answer shows that the body was not waited for."""

    def send(server):
        with contextlib.closing(http.client.HTTPConnection(server.base_url.host, server.base_url.port)) as connection:
            connection.request(method, route, headers={"Content-Length": str(HUGE), "Content-Type": kind})
            return (response := connection.getresponse()).status, response.read().decode()

    return send


def posted(route, **options):
    return lambda server: ((response := server.post(route, **options)).status_code, response.text)


def one_corpus_too_many(server):
    *made, refused = (server.put(f"/corpora/c{n}") for n in range(limits.CORPORA))
    assert all(response.is_success for response in made)
    return refused.status_code, refused.text


UPLOAD, BATCH = "/corpora/a/documents", [str(n) for n in range(over("BATCH_DOCUMENTS"))]
OVER_HTTP = [
    ("CALL_BYTES", announced("POST", "/search"), 413),
    ("CALL_BYTES", announced("POST", "/mcp"), 413),
    ("CALL_BYTES", posted("/search", content=iter([b" " * over("CALL_BYTES")])), 413),
    ("REQUEST_BYTES", announced("POST", UPLOAD), 413),
    ("REQUEST_BYTES", announced("POST", UPLOAD, "multipart/form-data; boundary=b"), 413),
    ("REQUEST_BYTES", announced("POST", "/window/measure"), 413),
    ("FILE_BYTES", announced("PUT", f"{UPLOAD}/a.txt"), 413),
    ("NESTING", posted("/search", content=b'{"query": "a", "where": ' + b"[" * 100_000), 400),
    ("BATCH_DOCUMENTS", posted(UPLOAD, json={"documents": [{"path": n, "text": ""} for n in BATCH]}), 413),
    ("BATCH_DOCUMENTS", posted(UPLOAD, files=[("files", (n, b"")) for n in BATCH]), 413),
    ("UPLOAD_PATH_CHARS", posted(UPLOAD, json={"path": "a" * over("UPLOAD_PATH_CHARS"), "text": "a"}), 422),
    (
        "UPLOAD_METADATA_BYTES",
        posted(UPLOAD, json={"path": "a", "text": "a", "metadata": {"a": "x" * over("UPLOAD_METADATA_BYTES")}}),
        422,
    ),
    ("CORPORA", one_corpus_too_many, 413),
]


@pytest.mark.parametrize(("name", "send", "expected"), cases(OVER_HTTP))
def test_a_server_refuses_and_goes_on(server, name, send, expected):
    status, text = send(server)
    assert status == expected and re.search(spelt(name), text), text
    assert server.post("/list", json={"corpus": "a"}).json()["files"] == 0


def test_every_limit_on_input_has_a_case():
    tried = {row[0] for row in (*REFUSED, *SKIPPED, IMAGE.values, *IN_THE_LIBRARY, *OVER_HTTP)}
    assert tried == LIMITS.keys() - NOT_ON_INPUT


def test_the_page_gives_every_limit_with_its_value():
    rows = re.findall(r"\(`(\w+)`\) \| ([\d,]+) ?(\w*) \| \S", PAGE.read_text("utf-8"))
    documented = {name: int(number.replace(",", "")) * UNITS.get(unit, 1) for name, number, unit in rows}
    assert documented == LIMITS

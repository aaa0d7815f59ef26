import base64
import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest
from reportlab.pdfgen.canvas import Canvas

from daypack.errors import UnavailableError
from daypack.service.keys import Keys
from daypack.service.library import Library
from daypack.settings import Settings

FORMAT_1 = Path(__file__).parent / "format-1"
PRIVATE_KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "A" * 64 + "\n-----END PRIVATE KEY-----\n"


def pdf(text):
    canvas = Canvas(buffer := io.BytesIO())
    canvas.drawString(72, 720, text)
    canvas.save()
    return buffer.getvalue()


def test_files_go_from_upload_to_pack_and_come_back_unchanged(corpus):
    original = pdf("A refund is paid within five working days.")
    files = [("files", ("policy/refunds.pdf", original)), ("files", ("app.py", b"def ship():\n    pass\n"))]
    done = corpus.send("POST", "/documents", files=files, data={"metadata": '{"team": "shop"}'}).json()
    assert [each["path"] for each in done["stored"]] == ["policy/refunds.pdf", "app.py"]
    [passage] = corpus.call("pack", query="refund", mode="retrieve", where={"team": "shop"}).json()["passages"]
    assert (passage["path"], passage["page"]) == ("policy/refunds.pdf", 1)
    back = corpus.send("GET", "/documents/policy/refunds.pdf")
    assert (back.content, back.headers["content-disposition"]) == (original, "attachment")


def test_every_way_to_send_one_can_be_fetched_and_sent_again(corpus, server, create):
    assert corpus.send("POST", "/documents", json={"path": "cut.md", "chunks": ["één\r\n", "", "two"]}).is_success
    assert corpus.send("PUT", "/documents/a/raw.json", content=b'{"k": 1}', params={"metadata": '{"n": 1}'}).is_success
    corpus.post({"path": "b.txt", "base64": base64.b64encode(b"three").decode()}, {"path": "t.pdf", "text": "a\0 four"})
    assert corpus.call("search", query="two").json()["hits"][0]["chunk"] == 2
    kept = corpus.send("GET", "/documents?content=true").json()["documents"]
    copy = create(server)
    assert len(copy.post(*kept).json()["stored"]) == 4
    again = copy.send("GET", "/documents?content=true").json()["documents"]
    assert [each | {"modified": 0} for each in again] == [each | {"modified": 0} for each in kept]
    [one] = corpus.send("GET", "/documents?path=a/raw.json&path=absent").json()["documents"]
    assert (one["metadata"], "base64" in one) == ({"n": 1}, False)


def test_text_and_metadata_are_replaced_together_on_every_replica(corpus, replica):
    other = corpus.on(replica)
    corpus.put({"a.md": "apples"}, version=1)
    assert other.found("apples", where={"version": 1}) == {"a.md"}
    other.put({"a.md": "pears"}, version=2)
    assert corpus.found("apples") == corpus.found("pears", where={"version": 1}) == set()
    for name in "bcd":
        other.put({f"{name}.md": "pears"})
    assert corpus.send("POST", "/delete", json={"paths": ["b.md", "z.md"]}).json()["missing"] == ["z.md"]
    assert corpus.found("pears") == other.found("pears") == {"a.md", "c.md", "d.md"}
    assert other.send("DELETE").is_success
    assert corpus.call("list").status_code == 404
    assert (other.send("PUT").status_code, corpus.send("PUT").status_code) == (201, 200)
    assert corpus.call("list").json()["files"] == 0


def test_two_replicas_write_at_once(corpus, replica):
    def write(number):
        side = corpus.on(replica) if number % 2 else corpus
        side.put({f"{number}.md": f"word{number} own", "shared.md": f"common {number}"}, writer=number)
        assert f"{number}.md" in side.found(f"word{number}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    [hit] = corpus.call("search", query="common").json()["hits"]
    assert hit["text"] == f"common {hit['metadata']['writer']}"
    assert len(corpus.on(replica).found("own")) == 6


def test_what_cannot_be_kept_is_named_with_its_reason_and_replaces_nothing(corpus, holders):
    corpus.put({"a.pdf": "the good version"})
    broken = base64.b64encode(b"%PDF-1.7 torn").decode()
    refused = {
        "a.pdf": ({"base64": broken}, "damaged"),
        "conf/.env": ({"text": "DB_PASSWORD=hunter2"}, "secret"),
        "notes.txt": ({"text": PRIVATE_KEY}, "private key"),
        "../out.md": ({"text": "x"}, "outside"),
        "/abs.md": ({"text": "x"}, "absolute"),
        "proj/.Git/config": ({"text": "[core]"}, "version control"),
        "all.zip": ({"base64": base64.b64encode(b"PK\5\6" + bytes(18)).decode()}, "unpack"),
        "a\nb": ({"text": "x"}, "control"),
        "": ({"text": "x"}, "empty"),
        "d/" * 200 + "x": ({"text": "x"}, "levels"),
        "big.md": ({"text": "x", "metadata": {"a": "x" * 70_000}}, "KB"),
        "huge.md": ({"text": "x", "metadata": {"a": 10**30}}, "64 bits"),
    }
    documents = [{"path": path, **content} for path, (content, _) in refused.items()]
    done = corpus.post(*documents, {"path": ".env.example", "text": "DB_PASSWORD="}).json()
    assert [each["path"] for each in done["stored"]] == [".env.example"]
    assert [each["path"] for each in done["rejected"] if refused[each["path"]][1] in each["reason"]] == list(refused)
    assert corpus.post(*documents).status_code == 422
    assert corpus.send("PUT", "/documents/b.pdf", content=b"%PDF-1.7 torn").status_code == 422
    assert corpus.found("good") == {"a.pdf"}
    assert not holders(corpus.client.home, "hunter2")


@pytest.mark.parametrize("empty", ["", " \n", "\ufeff"])
def test_an_empty_file_is_stored_but_replaces_no_content(corpus, empty):
    corpus.put({"keep.md": "precious", "__init__.py": "\n"})
    assert corpus.send("PUT", "/documents/keep.md", content=empty.encode()).status_code == 422
    files = [("files", (path, empty.encode())) for path in ("keep.md", "__init__.py")]
    for _ in range(2):
        done = corpus.send("POST", "/documents", files=files).json()
        assert [[each["path"] for each in done[kind]] for kind in ("rejected", "stored")] == [
            ["keep.md"],
            ["__init__.py"],
        ]
    assert corpus.send("GET", "/documents/keep.md").text == "precious"


def test_a_file_that_is_json_is_not_taken_for_a_wrapper(corpus):
    for path, body in {"a.json": {"text": "x", "metadata": {}}, ".babelrc": {"text": "x", "presets": []}}.items():
        assert corpus.send("PUT", f"/documents/{path}", json=body).is_success
        assert corpus.send("GET", f"/documents/{path}").json() == body


def test_paths_that_a_file_system_would_confuse_stay_apart(corpus):
    paths = [
        "Café.md",
        "Cafe\u0301.md",
        "café.md",
        "CON",
        "a",
        "a/b",
        "a\\..\\b",
        "x.md ",
        "%2e%2e/y",
        "n" * 900,
        "q?#",
    ]
    corpus.put({path: f"mine is {number}" for number, path in enumerate(paths)})
    for number, path in enumerate(paths):
        assert corpus.send("GET", f"/documents/{quote(path)}").text == f"mine is {number}"
        assert corpus.call("read", path=path).json()["text"] == f"mine is {number}"
    assert corpus.call("list").json()["files"] == len(paths)


def test_names_of_corpora(server, create):
    create(server, "Twin").put({"a.md": "upper"})
    assert create(server, "twin").found("upper") == set()
    for name in (".hidden", "%2e%2e", "a%20b", "caf%C3%A9", "a%00", "a%0A", "n" * 65, "a%5Cb"):
        assert server.put(f"/corpora/{name}").status_code in (400, 404), name
    assert {"name": "folder", "uploaded": False} in server.get("/corpora").json()["corpora"]
    for method, route in (("PUT", ""), ("DELETE", ""), ("PUT", "/documents/a"), ("GET", "/documents/note.md")):
        assert server.request(method, f"/corpora/folder{route}").status_code == 403


def test_a_caller_cannot_name_a_place_to_read(corpus, tmp_path):
    (tmp_path / "own.md").write_text("private")
    assert corpus.send("PUT", json={"source": str(tmp_path)}).status_code == 400
    assert corpus.post({"path": "a.md", "file": str(tmp_path / "own.md")}).status_code == 400
    assert corpus.post({"path": str(tmp_path / "own.md")}).status_code == 400
    assert corpus.send("GET", f"/documents/{tmp_path}/own.md").status_code == 403


@pytest.mark.parametrize(
    "options",
    [
        {"content": b"{"},
        {"content": b'{"path": "a", "text": "\\ud800"}'},
        {"content": b'{"path": "a", "text": "a", "metadata": %s' % (b'{"a":' * 100_000)},
        {"json": {"path": "a", "text": "a", "metdata": {}}},
        {"json": {"path": "a", "text": "a", "chunks": []}},
        {"json": {"documents": []}},
        {"files": {"files": ("a.md", b"a")}, "data": {"metdata": "{}"}},
        {"files": {"files": ("a.md", b"a")}, "data": {"metadata": "[]"}},
    ],
    ids=lambda options: ascii(options)[:50],
)
def test_a_malformed_upload_is_a_400(server, create, options):
    assert create(server, "malformed").send("POST", "/documents", **options).status_code == 400


def test_an_upload_is_searchable_at_once_during_a_reindex_and_survives_a_kill(start, home, create, wait_until):
    with start(home) as first:
        assert "PUT /corpora" in first.post("/list").json()["error"]
        corpus = create(first, "kept")
        corpus.put({f"{n}.md": f"# Part {n}\n\n" + "Some filler here. " * 100 for n in range(150)})
        assert corpus.send("POST", "/reindex").status_code == 202
        corpus.put({"0.md": "zebra crossing"}, n=1)
        assert corpus.found("zebra") == {"0.md"}
        first.process.kill()
    shutil.rmtree(home / "indexes")
    with start(home) as second:
        corpus = corpus.on(second)
        assert corpus.send("GET", "/reindex").json()["state"] in ("interrupted", "failed")
        wait_until(lambda: corpus.call("status").json()["files"] == 150)
        assert corpus.found("zebra", corpus=None, where={"n": 1}) == {"0.md"}


def test_data_of_format_1_is_opened(home):
    shutil.copytree(FORMAT_1, home, dirs_exist_ok=True)
    library = Library(Settings.load())
    with library.open("handbook", library.folders()["handbook"]) as corpus:
        [hit] = corpus.search("refund", effort="fast", where={"audience": "public"}).hits
        assert (hit.path, hit.text) == ("refunds.md", "# Refunds\n\nA refund takes five days.")
        assert corpus.search("zwei", effort="fast").hits[0].chunk == 1
    key = Keys(home).find(b"an-example-and-no-secret")
    assert (key.name, key.write, key.corpora, key.where) == ("site", False, ("handbook",), {"audience": "public"})


def test_newer_or_damaged_data_is_reported_and_left_alone(home):
    shutil.copytree(FORMAT_1, home, dirs_exist_ok=True)
    library = Library(Settings.load())
    first, second = sorted(home.glob("uploads/*/*.doc"))
    first.write_bytes(first.read_bytes().replace(b'"format":1', b'"format":2'))
    second.write_bytes(second.read_bytes()[:-2])
    with library.open("handbook", library.folders()["handbook"]) as corpus:
        assert ["damaged" in file.reason for file in corpus.status().skipped] == [True, True]
    (home / "uploads/corpora.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(UnavailableError, match="newer"):
        library.create("another")


def test_uploads_without_their_list_of_names_are_not_passed_over(home):
    shutil.copytree(FORMAT_1, home, dirs_exist_ok=True)
    (home / "uploads/corpora.json").unlink()
    for call in (Library.folders, lambda library: library.create("handbook")):
        with pytest.raises(UnavailableError, match="restore it"):
            call(Library(Settings.load()))
    assert not (home / "uploads/corpora.json").exists()


@pytest.mark.parametrize("ending", [b"", b"zz"])
def test_an_upload_damaged_after_indexing_is_named_and_the_rest_can_be_fetched(corpus, holders, ending):
    corpus.put({"a.md": f"only in {corpus.name}!!", "b.md": "whole"})
    assert corpus.call("status").json()["skipped"] == []
    (file,) = (name for name in holders(corpus.client.home, f"only in {corpus.name}") if name.endswith(".doc"))
    (corpus.client.home / file).write_bytes((corpus.client.home / file).read_bytes()[:-2] + ending)
    page = corpus.send("GET", "/documents?content=true").json()["documents"]
    assert [(each.get("damaged"), each.get("text")) for each in page] == [(True, None), (None, "whole")]
    assert [each["path"] for each in corpus.call("status").json()["skipped"]] == ["a.md"]
    corpus.put({"a.md": "mended"})
    assert corpus.call("status").json()["skipped"] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it_is_read(corpus, home, encoding):
    body = json.dumps({"path": "a.md", "text": "Größe"}, ensure_ascii=False).encode(encoding)
    assert corpus.send("POST", "/documents", content=body).is_success
    assert corpus.found("Größe") == {"a.md"}
    shutil.copytree(FORMAT_1, home, dirs_exist_ok=True)
    (names := home / "uploads/corpora.json").write_text(names.read_text(), encoding)
    assert "handbook" in Library(Settings.load()).folders()


def test_half_of_a_character_is_named(corpus):
    answer = corpus.send("POST", "/documents", content=rb'{"path": "a.md", "text": "\ud83d\ude00 cut \ud83d"}')
    assert answer.status_code == 400 and "half of a character" in answer.text


FILE = ("files", ("a.md", b"new"))


@pytest.mark.parametrize(
    ("method", "route", "options"),
    [
        ("DELETE", "?path=a.md", {}),
        ("DELETE", "", {"json": {"paths": ["a.md"]}}),
        ("GET", "/documents?content=yes", {}),
        ("PUT", "/documents/a.md", {"files": [FILE]}),
        ("PUT", "/documents/a.md", {"json": {"text": "new", "metadata": {"for": "staff"}}}),
        ("PUT", "/documents/a.md", {"json": {"content": "new", "metadata": {"for": "staff"}}}),
        ("PUT", "/documents/a.md", {"content": b'{"path": "a.md", "chunks": ["new"]}'}),
        ("PUT", "/documents/a.md", {"json": {"documents": [{"path": "a.md", "text": "new"}]}}),
        ("PUT", '/documents/a.md?metadata={"for":"staff"}&metadata={}', {"content": b"new"}),
        ("POST", "/documents", {"files": [FILE], "data": {"metadata": ['{"for": "staff"}', '{"for": "all"}']}}),
    ],
)
def test_a_request_that_would_be_misread_is_refused_and_changes_nothing(corpus, method, route, options):
    corpus.put({"a.md": "old"})
    assert corpus.send(method, route, **options).status_code == 400
    assert corpus.send("GET", "/documents/a.md").text == "old"


def test_a_tools_argument_in_the_url_is_refused(corpus, server):
    assert "no parameter 'corpus'" in server.post(f"/list?corpus={corpus.name}", json={}).json()["error"]

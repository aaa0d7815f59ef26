"""Several machines and one Qdrant, through Corpus and the command."""

import json
import os
import subprocess
import sys

import msgspec
import pytest
from readers import samples
from store.entries import entry
from store.server import READS, Refusal

from daypack import Corpus
from daypack.errors import InputError, NotFoundError, RefusedError, UnavailableError, UnreadableError

FILES = {
    "src/retry.py": "class Retrier:\n    def backoff(self, attempt):\n        return min(2**attempt, 60) && 1\n",
    "docs/refunds.md": "---\nstatus: final\n---\n# Refunds\n\nA refund is paid within five working days.\n",
    "docs/draft.md": "---\nstatus: draft\n---\n# Draft\n\nA refund may one day be instant. 退款很快。\n",
    "site.html": "<html>\n<body>\n<h1>Moorings</h1>\n\n<p>Berths are <b>let</b>\nby the night.</p>\n</body>\n</html>\n",
    "tides.pdf": samples.pdf(["High water at noon."], ["Low water at dusk."]),
    "fees.xlsx": samples.xlsx({"Fees": [["Berth", "Euros"], ["North", 40]], "Dues": [["Light", 5]]}),
    "blank.txt": " \n\n",
    "empty.txt": "",
    "logo.bin": b"\0\1\2" * 100,
    ".env": "DB_PASSWORD=hunter2\n",
}
NOTES = {f"note{n}.md": f"Note {n} is about the tide.\n" for n in range(12)}


def paths(corpus, query="tide", **arguments):
    return sorted({hit.path for hit in corpus.search(query, k=50, effort="fast", **arguments).hits})


def writes(server):
    return [route for route, *_ in server.requests if route not in READS]


def test_a_replica_without_the_source_answers_all_six_tools_as_the_source_does(qdrant, machine, make_folder, name):
    root = make_folder(FILES)
    indexer, replica = machine(root), machine(f"stored:{name}")
    assert indexer.index().coverage.chunk_vectors == 1
    calls = [
        ("search", {"query": "when do I get my money back", "effort": "balanced"}),
        ("search", {"query": "refund", "effort": "fast", "where": {"status": "draft"}}),
        ("search", {"query": "&&", "effort": "fast"}),
        ("search", {"like": "docs/refunds.md:5", "effort": "fast"}),
        ("pack", {"query": "low water", "budget": 120, "effort": "fast"}),
        ("pack", {"query": "anything", "mode": "inline"}),
        ("list", {"path": "docs"}),
        ("grep", {"pattern": "water|<b>|refund|North|PASSWORD", "context": 1}),
        ("outline", {}),
        *(
            ("read", {"path": path})
            for path in ("src/retry.py#Retrier.backoff", "site.html:5-6", "blank.txt", "empty.txt")
        ),
        ("read", {"path": "tides.pdf", "page": 2}),
        ("read", {"path": "fees.xlsx", "sheet": "Dues"}),
    ]
    expected = [msgspec.to_builtins(indexer.call(*call)) for call in calls]
    root.rename(root.with_name("gone"))
    assert [msgspec.to_builtins(replica.call(*call)) for call in calls] == expected
    assert replica.read("tides.pdf", page=2).text.strip() == "Low water at dusk."
    assert replica.read("site.html", 5, 5).text == "<p>Berths are <b>let</b>\n"
    assert replica.status().coverage.chunk_vectors == 1
    with pytest.raises(NotFoundError):
        replica.read(".env")
    with pytest.raises(UnreadableError):
        replica.read("logo.bin")
    with pytest.raises(RefusedError):
        replica.read("../x")
    with pytest.raises(NotFoundError):
        replica.call("read", {"path": "docs/draft.md"}, scope={"status": "final"})


def test_a_replica_follows_changes_and_never_writes(server, machine, make_folder, name, settle):
    root = make_folder({"a.md": "The tide is high.", "b.md": "A secret tide."})
    indexer, replica = machine(root, store=server.url), machine("stored:", store=server.url)
    with pytest.raises(NotFoundError, match=f"daypack index SOURCE --name {name}"):
        replica.list()
    indexer.index(vectors=False)
    settle()
    assert "high" in replica.grep("tide").matches[0].text
    (root / "a.md").write_text("The tide is low.")
    (root / "b.md").unlink()
    indexer.index(vectors=False)
    assert not any(word in server.contents() for word in ("secret", "b.md", "high"))
    server.requests.clear()
    replica.start()
    assert [match.text for match in replica.grep("tide").matches] == [replica.read("a.md").text] == ["The tide is low."]
    assert replica.search("ebb", effort="balanced").stages == ["words", "embeddings"]
    with pytest.raises(RefusedError):
        replica.index()
    settle()
    assert writes(server) == []


def test_a_replica_shows_nothing_of_a_first_index_that_died(server, machine, make_folder, name):
    def cut_off(route, collection):
        if route == "PUT points" and collection.endswith("chunks"):
            raise Refusal(500, "cut off")

    server.before_write = cut_off
    with pytest.raises(UnavailableError):
        machine(make_folder(NOTES), store=server.url).index(vectors=False)
    status = machine(f"stored:{name}", store=server.url).status()
    assert (status.files, status.skipped, status.coverage.words) == (0, [], 0)


def test_grep_on_a_replica_stops_at_its_bound_and_says_how_to_go_on(server, machine, make_folder, name):
    machine(make_folder(NOTES), store=server.url).index(vectors=False)
    replica = machine(f"stored:{name}", store=server.url)
    replica.source.scan_bytes = 100
    server.requests.clear()
    pages = [replica.grep("tide")]
    while pages[-1].next:
        pages.append(replica.call("grep", pages[-1].next))
    assert len(pages) > 2 and pages[0].notes == ["this store scans 100 bytes a call"]
    assert [match.path for page in pages for match in page.matches] == sorted(NOTES)
    assert [request[:2] for request in server.requests].count(("POST points", f"daypack-{name}-chunks")) in (1, 2)


def test_shards_of_separate_copies_make_one_corpus(qdrant, machine, make_folder, name, settle):
    roots = [make_folder(NOTES), make_folder(NOTES)]
    first, second, replica = machine(roots[0]), machine(roots[1]), machine(f"stored:{name}")
    first.index(vectors=False, shard="1/2")
    part = paths(replica)
    assert 0 < len(part) < len(NOTES)
    assert replica.status().coverage.words == pytest.approx(len(part) / len(NOTES), abs=0.001)
    assert replica.search("zebra", effort="fast").match == "weak"
    # The other machine's files are not this one's to delete, whatever its copy holds.
    (roots[1] / part[0]).unlink()
    second.index(vectors=False, shard="2/2", adopt=True)
    settle()
    assert paths(replica) == sorted(NOTES) and replica.status().coverage.words == 1
    for shard in ("0/2", "3/2", "1", "a/b"):
        with pytest.raises(InputError):
            second.index(shard=shard)


def test_another_folder_of_the_same_name_is_refused_until_it_is_adopted(server, machine, make_folder, name):
    root, other = make_folder({"a.md": "tide", "b.md": "tide"}), make_folder({"a.md": "tide", "c.md": "tide"})
    machine(root, store=server.url).index(vectors=False)
    server.requests.clear()
    for stranger in (machine(other, store=server.url), machine(root, store=server.url, allow_secrets=True)):
        for call in (stranger.index, stranger.status, stranger.drop):
            with pytest.raises(InputError, match="another source"):
                call()
    assert writes(server) == []
    machine(other, store=server.url).index(vectors=False, adopt=True)
    assert paths(machine(f"stored:{name}", store=server.url)) == ["a.md", "c.md"]
    written = [
        body for route, collection, _, body in server.requests if route == "PUT points" and "chunks" in collection
    ]
    assert sum(len(body["points"]) for body in written) == 1


def test_machines_that_stamp_the_same_files_differently_do_not_take_turns_rewriting(server, connect, settle):
    one, two = connect(server.url), connect(server.url)
    one.write([entry("a", "text", stamp="one")], [], [])
    two.write([entry("a", "text", stamp="two")], [], [])
    two.write_vectors("file_vectors", {two.catalog().by_path["a"].id: []})
    settle()
    assert [store.catalog().by_path["a"].stamp for store in (one, two)] == ["one", "two"]
    assert one.catalog().by_id.keys() == two.catalog().by_id.keys() == one.embedded("file_vectors")


def test_a_joined_corpus_reads_its_members_and_stores_nothing(server, machine, make_folder, name, stack):
    machine(make_folder({"tides.pdf": FILES["tides.pdf"]}), store=server.url).index()
    root = make_folder({"a.md": "Fresh water is on the quay.", "b.md": "No water here."})
    members = {"far": machine(f"stored:{name}", store=server.url), "near": machine(root, name="Near", store=server.url)}
    both = stack.enter_context(Corpus.join(members))
    assert paths(both, "water") == ["far/tides.pdf", "near/a.md", "near/b.md"]
    (root / "b.md").unlink()
    assert paths(both, "water", paths="near") == ["near/a.md"]
    assert both.index().coverage.chunk_vectors == 1
    assert both.search("somewhere to drink", effort="balanced").hits[0].path == "near/a.md"
    assert both.read("far/tides.pdf", page=2).text.strip() == "Low water at dusk."
    assert len(server.collections()) == 6


def test_the_command_indexes_reads_and_drops_in_local_mode(make_folder, tmp_path, machine):
    store, root = f"qdrant:{tmp_path / 'qdrant'}", make_folder(NOTES)

    def run(*arguments):
        command = [sys.executable, "-m", "daypack", *map(str, arguments)]
        return subprocess.run(command, env={**os.environ, "DAYPACK_STORE": store}, capture_output=True, text=True)

    indexed = run("index", root, "--name", "Team notes/2", "--words-only", "--json")
    assert (json.loads(indexed.stdout)["files"], indexed.returncode) == (12, 0)
    with Corpus.open("stored:Team notes/2", store=store) as replica:
        assert paths(replica) == sorted(NOTES)
        refused = run("ls", "-C", "stored:Team notes/2")
        assert refused.returncode == 2 and "local mode admits one" in refused.stderr
    assert run("drop", "Team notes/2").returncode == 0
    assert not list((tmp_path / "qdrant").glob("collection/*"))
    with pytest.raises(NotFoundError):
        machine("stored:Team notes/2", store=store).drop()


def test_a_stored_corpus_needs_qdrant_a_name_and_no_policy(server):
    with pytest.raises(InputError, match="DAYPACK_STORE"):
        Corpus.open("stored:docs")
    with pytest.raises(InputError, match="stored:NAME"):
        Corpus.open("stored:", store=server.url)
    with pytest.raises(InputError, match="paths"):
        Corpus.open("stored:docs", store=server.url, exclude="private")

"""Crashes, rivals, outages and limits, on a Qdrant whose every request a test can fail."""

import datetime
import ipaddress
import itertools
import socket
import ssl
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
from store.entries import entry, texts
from store.server import Refusal, Server

from daypack import Corpus
from daypack.errors import InputError, UnavailableError
from daypack.settings import Settings
from daypack.store import FORMAT_VERSION, open_store, open_stored
from daypack.store.qdrant.store import QdrantStore


def fail_after(server, writes):
    """Every write past that many is refused, as if its sender had died."""
    seen = itertools.count()

    def before(route, collection):
        if next(seen) >= writes:
            raise Refusal(500, "cut off")

    server.before_write = before


def bring_in_line(store, wanted):
    """What the indexer does."""
    known = store.catalog().by_path
    stale = [e for e in wanted if e.record.path not in known or known[e.record.path].stamp != e.record.stamp]
    gone = known.keys() - {e.record.path for e in wanted}
    if stale or gone:
        store.write(stale, [], sorted(gone))


@pytest.mark.parametrize("then", ["same", "reverted"])
def test_after_a_crash_at_any_write_no_file_is_half_replaced_and_a_rerun_converges(server, connect, monkeypatch, then):
    monkeypatch.setattr("daypack.store.qdrant.writing.FRESH_SECONDS", 0)
    monkeypatch.setattr("daypack.store.qdrant.mirror.FRESH_SECONDS", 0)
    before = [entry("edited", "old1", "old2"), entry("deleted", "doomed")]
    after = [entry("edited", "new1", "new2", "new3", stamp="2"), entry("added", "fresh")]
    wanted, unwanted = (
        (after, ("old1", "doomed", "deleted")) if then == "same" else (before, ("new1", "fresh", "added"))
    )
    for writes in itertools.count():
        fail_after(server, 10**6)
        watcher = connect(server.url)
        bring_in_line(watcher, before)
        fail_after(server, writes)
        try:
            bring_in_line(connect(server.url), after)
            break
        except UnavailableError:
            fail_after(server, 10**6)
        assert texts(watcher)["edited"] in (["old1", "old2"], ["new1", "new2", "new3"])
        bring_in_line(connect(server.url), wanted)
        assert texts(watcher) == {e.record.path: [chunk.text for chunk in e.cut.chunks] for e in wanted}, writes
        assert not [word for word in unwanted if word in server.contents()], writes
        assert len(watcher.match("text", {"old1": 1, "new1": 1}, None, 9)) == 1, writes
    assert writes > 10


def test_a_crash_while_the_collections_or_vectors_are_made_is_mended(server, connect):
    for writes in itertools.count():
        store = connect(server.url)
        for allowed in (writes, 10**6):
            fail_after(server, allowed)
            try:
                bring_in_line(store, [entry("a", "text")])
                store.write_vectors("chunk_vectors", {store.catalog().by_path["a"].id: np.ones((1, 2), np.float32)})
            except UnavailableError:
                assert allowed == writes
            else:
                if allowed == writes:
                    assert writes > 20
                    return
        assert len(store.nearest("chunk_vectors", np.ones(2, np.float32), None, 5)) == 1
        assert len(store.embedded("chunk_vectors")) == 1
        store.reset()


def test_a_writer_whose_path_is_taken_over_still_returns_with_it_searchable(server, connect):
    slow, quick = connect(server.url), connect(server.url)
    slow.write([entry("a", "first")], [], [])

    def overtake(route, collection):
        if collection.endswith("chunks"):
            server.before_write = lambda *_: None
            quick.write([entry("a", "second")], [], [])

    server.before_write = overtake
    slow.write([entry("a", "second")], [], [])
    assert texts(slow) == {"a": ["second"]} and slow.catalog().by_id.keys() == quick.catalog().by_id.keys()
    assert server.contents().count("second") == 1


def test_the_second_of_two_removals_also_returns_with_the_text_gone(server, connect):
    first, second, left = connect(server.url), connect(server.url), []
    first.write([entry("a", "doomed")], [], [])

    def overtake(route, collection):
        if route == "POST points/delete":
            server.before_write = lambda *_: None
            second.write([], [], ["a"])
            left.append("doomed" in server.contents())

    server.before_write = overtake
    first.write([], [], ["a"])
    assert left == [False]


def test_vectors_survive_a_file_being_replaced_while_they_are_written(server, connect):
    store, other = connect(server.url), connect(server.url)
    store.write([entry("a", "one"), entry("b", "two")], [], [])

    def replace_a(route, collection):
        if route == "PUT points/vectors":
            server.before_write = lambda *_: None
            other.write([entry("a", "three")], [], [])

    server.before_write = replace_a
    store.write_vectors("chunk_vectors", dict.fromkeys(store.catalog().by_id, np.ones((1, 2), np.float32)))
    assert store.embedded("chunk_vectors") == {store.catalog().by_path["b"].id}


def test_huge_chunks_and_many_files_fit_the_limits_on_requests_and_pages(server, connect, monkeypatch):
    monkeypatch.setattr("daypack.store.qdrant.collection._PAGE", 100)
    huge = 'tide "é"' + "\\" * 9_000_000
    many = [entry(f"f{n}") for n in range(300)]
    connect(server.url).write([entry("huge", huge), entry("odd", "x", metadata={"a": "x" * 2**21}), *many], [], [])
    store = connect(server.url)
    records = store.catalog().by_path
    assert len(records) == 302 and "metadata is over" in records["odd"].skipped
    assert [chunk.text == huge for chunk in store.chunks(records["huge"].chunk_keys).values()] == [True]


def test_an_unchanged_catalog_costs_one_small_request_and_a_change_only_what_changed(server, connect, settle):
    writer, reader = connect(server.url), connect(server.url)
    writer.write([entry(f"f{n}", "tide") for n in range(30)], [], [])
    reader.catalog(), reader.frequencies(["tide"])
    for _ in range(2):
        settle()
        server.requests.clear()
        reader.catalog(), reader.frequencies(["tide"])
        assert [(route, len(body["ids"])) for route, _, _, body in server.requests] == [("POST points", 1)]
    kept = reader.catalog().by_path["f1"]
    writer.write([entry("f0", "ebb")], [], [])
    settle()
    assert reader.catalog().by_path["f1"] is kept and texts(reader)["f0"] == ["ebb"]


def test_while_qdrant_is_down_calls_fail_and_afterwards_they_work_again(server, machine, make_folder, settle):
    root = make_folder({"a.md": "The tide turns at noon."})
    corpus = machine(root, store=server.url)
    assert corpus.search("tide", effort="fast").hits
    server.stop()
    settle()
    (root / "b.md").write_text("A second tide comes at midnight.")
    for _ in range(2):
        with pytest.raises(UnavailableError, match="Qdrant does not answer"):
            corpus.search("tide", effort="fast")
    server.start()
    settle(1)
    assert len(corpus.search("tide", effort="fast").hits) == 2


def test_when_qdrant_hangs_waiting_callers_share_one_timeout(connect, monkeypatch):
    monkeypatch.setattr("daypack.store.qdrant.layout._HEAD_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store, errors = connect(f"http://127.0.0.1:{silent.getsockname()[1]}"), []

        def call():
            with pytest.raises(UnavailableError) as error:
                store.catalog()
            errors.append(error)

        threads = [threading.Thread(target=call) for _ in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        silent.setblocking(False)
        silent.accept()[0].close()
        assert len(errors) == 8
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_another_embedder_or_format_is_an_error_and_nothing_is_deleted(server, connect, name):
    connect(server.url).write([entry("a", "text")], [], [])
    other = connect(server.url, embedder="other-model")
    for call in (other.catalog, lambda: other.write([entry("b", "text")], [], [])):
        with pytest.raises(InputError, match=f"embedded by model, not other-model.*daypack drop {name}"):
            call()
    with closing(QdrantStore(server.url, name, "model", FORMAT_VERSION + 1, None)) as newer:
        with pytest.raises(InputError, match=f"format {FORMAT_VERSION}, and this Daypack uses {FORMAT_VERSION + 1}"):
            newer.catalog()
        assert texts(connect(server.url)) == {"a": ["text"]}
        newer.reset()
    assert server.contents() == "[]"


@pytest.mark.parametrize("part", ["chunks", "files"])
def test_a_collection_that_lost_its_points_is_an_error_until_it_is_dropped(server, connect, name, part):
    connect(server.url).write([entry("a", "text")], [], [])
    collection = f"daypack-{name}-{part}"
    server.engine.delete(collection, [point.id for point in server.engine.scroll(collection)[0]])
    store = connect(server.url)
    with pytest.raises(InputError, match=f"lost a part.*daypack drop {name}"):
        store.catalog()
    store.reset()
    store.write([entry("a", "text")], [], [])
    assert texts(store) == {"a": ["text"]}


def test_shards_and_replicas_are_settings(server, connect, monkeypatch):
    monkeypatch.setenv("DAYPACK_STORE_SHARDS", "6")
    monkeypatch.setenv("DAYPACK_STORE_REPLICAS", "3")
    connect(server.url).write([entry("a", "text")], [], [])
    made = [body for route, _, _, body in server.requests if route == "PUT"]
    keys = ("shard_number", "replication_factor", "write_consistency_factor")
    assert [[body[key] for key in keys] for body in made] == [[1, 3, 2], [6, 3, 2], [6, 3, 2]]


@pytest.fixture
def secure_server(tmp_path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string("CN=qdrant"), datetime.timedelta(1)
    issuer, issuer_key = x509.Name.from_rfc4514_string("CN=team"), ec.generate_private_key(ec.SECP256R1())
    # With no key usage, as `openssl req -x509` makes one.
    authority = x509.CertificateBuilder(issuer, issuer, issuer_key.public_key(), 1, now - day, now + day)
    authority = authority.add_extension(x509.BasicConstraints(ca=True, path_length=None), True)
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 2, now - day, now + day)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    for name, unsigned in {"ca": authority, "certificate": builder.add_extension(loopback, False)}.items():
        (tmp_path / name).write_bytes(unsigned.sign(issuer_key, hashes.SHA256()).public_bytes(pem))
    (tmp_path / "key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    server = Server(key="sesame", read_only_key="look", tls=tls)
    yield server
    server.stop()


def test_tls_is_verified_a_key_is_sent_and_a_replica_needs_only_to_read(secure_server, tmp_path, monkeypatch):
    settings = Settings.load(store=secure_server.url)

    def write():
        with closing(open_store(settings, "docs", "model")) as store:
            store.write([entry("a", "text")], [], [])

    with pytest.raises(UnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
        write()
    monkeypatch.setenv("DAYPACK_STORE_CA", str(tmp_path / "ca"))
    with pytest.raises(UnavailableError, match="DAYPACK_STORE_KEY"):
        write()
    monkeypatch.setenv("DAYPACK_STORE_KEY", "sesame")
    write()
    monkeypatch.setenv("DAYPACK_STORE_KEY", "look")
    with closing(open_stored(settings, "docs", "model")) as replica:
        assert texts(replica) == {"a": ["text"]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"STORE": "redis://:hunter2@127.0.0.1"}, "unknown store"),
        ({"STORE": "http://me:hunter2@127.0.0.1:6333"}, "DAYPACK_STORE_KEY"),
        ({"STORE": "http://127.0.0.1:hunter2"}, "no valid URL"),
        ({"STORE": "qdrant://127.0.0.1:6333"}, "qdrant:FOLDER"),
        ({"STORE": "qdrant:"}, "qdrant:FOLDER"),
        ({"STORE_KEY": "hunter2\nx"}, "DAYPACK_STORE_KEY"),
        ({"STORE_CA": "no-such.pem"}, "DAYPACK_STORE_CA"),
        ({"STORE_SHARDS": "0"}, "DAYPACK_STORE_SHARDS"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_repeated(server, settings, message, monkeypatch, make_folder):
    for setting, value in {"STORE": server.url, **settings}.items():
        monkeypatch.setenv(f"DAYPACK_{setting}", value)
    with pytest.raises(InputError, match=message) as refusal:
        Corpus.open(make_folder({}))
    assert "hunter2" not in str(refusal.value)


def test_without_the_extra_the_error_says_how_to_get_it(server, monkeypatch, make_folder):
    monkeypatch.setitem(sys.modules, "qdrant_client", None)
    with pytest.raises(InputError, match=r"pip install '.\[qdrant\]'"):
        Corpus.open(make_folder({}), store=server.url)

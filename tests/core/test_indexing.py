import json
import os
import shutil
import time

import pytest

from daypack import Corpus, limits, store
from daypack.errors import DaypackError
from daypack.indexers.workers import CrashedError, Workers
from daypack.models.embedder import load_embedder

FILES = {f"notes/{n}.md": f"# Note {n}\n\nThe pump at station {n} is checked on day {n * 3}.\n" for n in range(20)}


@pytest.fixture
def embedded(home, monkeypatch):
    """The texts that the real embedder is given, other than queries."""
    embedder, texts = load_embedder(os.environ["DAYPACK_EMBEDDER"], home), []
    embed = type(embedder).embed

    def counting(self, batch, query=False):
        texts.extend([] if query else batch)
        return embed(self, batch, query)

    monkeypatch.setattr(type(embedder), "embed", counting)
    return texts


def test_the_layers_fill_in_order_and_report_progress(make_corpus):
    steps = []
    corpus = make_corpus(FILES, progress=lambda *step: steps.append(step))
    assert corpus.index(vectors=False).coverage.chunk_vectors == 0
    status = corpus.index()
    assert (status.files, status.coverage.file_vectors, status.coverage.chunk_vectors) == (20, 1, 1)
    finished = [layer for layer, done, total in steps if done == total]
    assert list(dict.fromkeys(finished)) == ["words", "file_vectors", "chunk_vectors"]


def test_a_second_copy_and_an_edit_embed_only_new_text(make_corpus, embedded):
    make_corpus(FILES).index()
    embedded.clear()
    second = make_corpus(FILES)
    assert second.index().coverage.chunk_vectors == 1
    assert embedded == []
    (second.root / "notes/3.md").write_text("The valve leaks.\n")
    assert second.search("dripping tap").coverage.chunk_vectors == 1
    assert embedded
    assert all("valve" in text for text in embedded)


def test_another_embedder_starts_from_no_vectors(make_corpus):
    corpus = make_corpus(FILES)
    corpus.index()
    with Corpus.open(corpus.root, embedder="ibm-granite/granite-embedding-small-english-r2") as other:
        assert other.status().coverage.chunk_vectors == 0


def test_an_interrupt_keeps_what_was_done(make_corpus):
    def interrupt(layer, done, total):
        if done == 8:
            raise KeyboardInterrupt

    corpus, steps = make_corpus(FILES, progress=interrupt), []
    with pytest.raises(KeyboardInterrupt):
        corpus.index()
    with Corpus.open(corpus.root, progress=lambda *step: steps.append(step)) as again:
        assert again.index(vectors=False).files == 20
    assert steps[-1] == ("words", 12, 12)


def test_files_without_text_are_listed_and_never_stop_a_run(make_corpus):
    corpus = make_corpus({"a.bin": bytes(range(256)) * 9, "broken.py": "def half(:\n  kept_word ((\n", "empty.txt": ""})
    os.mkfifo(corpus.root / "pipe")
    (corpus.root / "loop").symlink_to("loop")
    with open(corpus.root / "huge.txt", "wb") as huge:
        huge.truncate(limits.FILE_BYTES + 1)
    assert {file.path for file in corpus.index().skipped} == {"a.bin", "huge.txt", "loop", "pipe"}
    assert corpus.search("kept_word").hits[0].path == "broken.py"


def test_given_chunks_stay_as_they_are(tmp_path):
    chunks = ["  First part, on apples.\n\n", "Second part, on pears."]
    (tmp_path / "d.jsonl").write_text(json.dumps({"path": "a.txt", "chunks": chunks, "metadata": {"shop": 4}}))
    with Corpus.open(tmp_path / "d.jsonl") as corpus:
        hit = corpus.search("apples", effort="fast").hits[0]
    assert (hit.chunk, hit.text, hit.metadata) == (0, chunks[0], {"shop": 4})


def test_remembered_narrowing_holds_for_later_opens(make_corpus):
    corpus = make_corpus({"a.txt": "pump", "vendor/b.txt": "pump"}, exclude="vendor")
    corpus.remember()
    with Corpus.open(corpus.root) as later:
        assert [hit.path for hit in later.search("pump", effort="fast").hits] == ["a.txt"]


def test_remembered_narrowing_that_cannot_be_read_is_not_dropped(make_corpus, home):
    corpus = make_corpus({"a.txt": "pump", "private/b.txt": "pump"}, exclude="private")
    corpus.remember()
    [saved] = (home / "choices").iterdir()
    # A loop stops root too, which rights do not.
    saved.unlink()
    saved.symlink_to(saved)
    with pytest.raises(DaypackError, match="saved choices"):
        Corpus.open(corpus.root)


def test_an_index_of_another_format_is_rebuilt(make_corpus, home, monkeypatch):
    corpus = make_corpus(FILES)
    corpus.index(vectors=False)
    corpus.close()
    monkeypatch.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
    with Corpus.open(corpus.root) as newer:
        assert newer.search("station 7", effort="fast").hits[0].path == "notes/7.md"
    assert len(list(home.glob("indexes/*/*/tables.sqlite"))) == 1


@pytest.mark.parametrize("damage", ["truncate", "garble", "delete"])
def test_damage_to_any_file_of_an_index_ends_in_the_right_answer(make_corpus, home, tmp_path, damage):
    corpus = make_corpus(FILES)
    corpus.index()
    corpus.close()
    files = [p for folder in ("indexes", "vectors") for p in (home / folder).rglob("*") if p.is_file()]
    for number, file in enumerate(sorted(p.relative_to(home) for p in files if p.stat().st_size)):
        copy = shutil.copytree(home, tmp_path / str(number), symlinks=True)
        data = (copy / file).read_bytes()
        third = len(data) // 3
        damaged = {"truncate": data[:third], "garble": data[:third] + b"\xa5" * third + data[2 * third :]}
        (copy / file).write_bytes(damaged[damage]) if damage in damaged else (copy / file).unlink()
        with Corpus.open(corpus.root, home=copy) as opened:
            hit = opened.search("which day is the pump at station 7 checked", effort="balanced").hits[0]
        assert hit.text == FILES["notes/7.md"].rstrip(), file


def test_a_worker_that_crashes_or_hangs_costs_one_call(monkeypatch):
    import signal

    workers = Workers()
    for function, item in ((signal.raise_signal, signal.SIGSEGV), (time.sleep, 300)):
        with monkeypatch.context() as patch, pytest.raises(CrashedError):
            patch.setattr(limits, "PARSE_SECONDS", 1)
            workers.call(function, item)
        assert workers.call(len, "next") == 4
    workers.close()


def test_a_module_in_the_corpus_is_never_imported(make_corpus, monkeypatch):
    trap = "open('ran', 'w').close()\n"
    corpus = make_corpus({"pickle.py": trap, "msgspec.py": trap, "daypack/__init__.py": trap})
    monkeypatch.chdir(corpus.root)
    assert corpus.index(vectors=False).skipped == []
    assert not (corpus.root / "ran").exists()


def test_a_private_key_inside_an_encoded_document_is_not_shown(make_corpus):
    from email.message import EmailMessage

    mail = EmailMessage()
    mail.set_content(
        f"Deploy key:\n-----BEGIN PRIVATE KEY-----\n{'QUJD' * 16}\n-----END PRIVATE KEY-----\n", cte="base64"
    )
    corpus = make_corpus({"key.eml": bytes(mail)})
    assert corpus.grep("QUJD").matches == corpus.pack("deploy key").passages == []
    assert "private key" in corpus.status().skipped[0].reason

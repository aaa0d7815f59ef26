import re
import textwrap

import pytest

from daypack import Corpus
from daypack.errors import InputError, NotFoundError
from daypack.settings import DEFAULT_EMBEDDER

HANDBOOK = {
    "leave.md": "# Leave\n\nStaff get 28 days of paid holiday each year. Unused days expire in March.\n",
    "cars.md": "# Vehicles\n\nThe automobile must be serviced by a mechanic every 10,000 kilometres.\n",
    "food.md": "# Canteen\n\nLunch is served from noon. Soup and bread are free.\n",
    "src/retry.py": "def backoff_delay(attempt):\n    '''Seconds to wait before a retry.'''\n    return 2 ** attempt\n",
    "src/client.py": "from retry import backoff_delay\n\n\ndef send():\n    backoff_delay(1)\n    backoff_delay(2)\n",
    "tests/test_retry.py": "def test_backoff_delay():\n    '''Seconds to wait before a retry.'''\n",
}  # fmt: skip


def paths(result):
    return [hit.path for hit in result.hits]


@pytest.mark.parametrize(
    ("effort", "stages"),
    [
        ("fast", ["words"]),
        ("balanced", ["words", "embeddings"]),
        ("thorough", ["words", "embeddings", "rerank"]),
        ("auto", ["words", "embeddings", "rerank"]),
    ],
)
def test_each_effort_runs_its_stages(make_corpus, effort, stages):
    result = make_corpus(HANDBOOK).search("how many days of holiday do staff get", effort=effort)
    assert result.stages == stages
    hit = result.hits[0]
    assert (hit.path, hit.start_line, hit.end_line, hit.text) == ("leave.md", 1, 3, HANDBOOK["leave.md"].rstrip())


def test_embeddings_find_what_shares_no_word_on_a_folder_never_indexed(make_corpus):
    corpus = make_corpus(HANDBOOK)
    assert paths(corpus.search("garage repair interval", effort="fast")) == []
    assert paths(corpus.search("garage repair interval"))[0] == "cars.md"
    assert "mechanic" in corpus.pack("garage repair interval", mode="retrieve", effort="balanced").context


@pytest.mark.parametrize("query", ["backoff_delay", "backoffDelay", "retry.backoff_delay"])
def test_a_name_finds_its_definition_before_its_uses(make_corpus, query):
    assert paths(make_corpus(HANDBOOK).search(query, effort="fast"))[0] == "src/retry.py"


def test_tests_rank_lower_unless_asked_for(make_corpus):
    corpus = make_corpus(HANDBOOK)
    assert paths(corpus.search("seconds to wait before a retry", effort="fast"))[0] == "src/retry.py"
    assert paths(corpus.search("test of the wait before a retry", effort="fast"))[0] == "tests/test_retry.py"


def test_asking_for_an_example_does_not_ask_for_its_tests(make_corpus):
    corpus = make_corpus({"examples/client.py": "retry = 1\n", "examples/test_client.py": "retry = 1\n"})
    hits = corpus.search("retry example", effort="fast", explain=True).hits
    assert [hit.path for hit in hits if "penalty" in hit.signals] == ["examples/test_client.py"]


@pytest.mark.parametrize("effort", ["fast", "auto"])
@pytest.mark.parametrize("query", ["INC-0042", "3.11.7", "@acme/ui-kit", "C++", "a AND (b", '"', "=>", "x[0]"])
def test_odd_queries_find_the_file_with_that_exact_text(make_corpus, query, effort):
    near = "INC 0042 and INC-0043, version 3.11 or 7, the acme ui kit, plain C, a and b, x 0. " * 3
    files = {f"near{n}.txt": f"Page {n}. {near}" for n in range(25)}
    corpus = make_corpus(files | {"exact.txt": f"The notes mention {query} once, among many other things.\n"})
    assert paths(corpus.search(query, effort=effort))[0] == "exact.txt"


def test_a_filter_applies_before_the_top_is_cut(make_corpus):
    files = {f"big/{n}.txt": f"deploy deploy deploy {n}" for n in range(250)}
    corpus = make_corpus(files | {"small/note.txt": "A long note on many things, which names a deploy only once."})
    assert paths(corpus.search("deploy", paths="small", effort="fast")) == ["small/note.txt"]
    assert paths(corpus.search("deploy", paths=["*.txt", "!big/**"], effort="balanced")) == ["small/note.txt"]
    assert paths(corpus.search("deploy", paths="nowhere")) == []


def test_the_source_ranks_above_its_minified_copy(make_corpus):
    source = "export function debounceClicks(handler, wait) {\n  return setTimeout(handler, wait);\n}\n"
    corpus = make_corpus({"app.js": source, "bundle.js": " ".join(source.split()) * 4000})
    result = corpus.search("debounce clicks")
    assert paths(result)[0] == "app.js"
    assert all(len(hit.text) < 3000 for hit in result.hits)
    assert corpus.index().coverage.chunk_vectors == 1


def test_explained_shares_add_up_to_the_score(make_corpus):
    for hit in make_corpus(HANDBOOK).search("paid holiday", explain=True).hits:
        assert sum(hit.signals.values()) == pytest.approx(hit.score, abs=0.002)


def test_like_finds_similar_text_and_not_the_example(make_corpus):
    corpus = make_corpus(HANDBOOK | {"old.md": "# Time off\n\nStaff get 25 days of paid holiday.\n"})
    found = paths(corpus.search(like="leave.md:3"))
    assert found[0] == "old.md"
    assert "leave.md" not in found
    with pytest.raises(InputError, match="has 3 lines"):
        corpus.search(like="leave.md:90")


def test_pages_under_a_budget_neither_repeat_nor_skip(make_corpus):
    corpus = make_corpus({f"{n}.txt": f"Note {n} on the rollout. " + "It goes on. " * n for n in range(30)})
    arguments, seen = {"query": "rollout", "k": 25, "effort": "fast", "budget": 200}, []
    while arguments:
        result = corpus.call("search", arguments)
        seen += paths(result)
        arguments = result.next
    assert seen == paths(corpus.search("rollout", k=25, effort="fast"))


@pytest.mark.parametrize("effort", ["fast", "auto"])
def test_nonsense_is_not_a_confident_match(make_corpus, effort):
    corpus = make_corpus(HANDBOOK, embedder=DEFAULT_EMBEDDER)
    assert corpus.search("how many days of holiday do staff get", effort=effort).match == "good"
    assert corpus.search("which enzyme unwinds DNA each year", effort=effort).match != "good"
    assert corpus.search("xqzzy vlorp", effort=effort).match == "none"
    block = corpus.pack("xqzzy vlorp", mode="retrieve", effort=effort)
    assert block.passages == []


def test_a_model_that_cannot_be_had_leaves_an_answer_from_words(make_corpus, monkeypatch, tmp_path):
    from subprocess import run
    from sys import executable

    root = make_corpus(HANDBOOK).root
    for name, value in {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": tmp_path, "DAYPACK_HOME": tmp_path / "home"}.items():
        monkeypatch.setenv(name, str(value))
    done = run([executable, "-m", "daypack", "search", "paid holiday", "-C", root], capture_output=True, text=True)
    assert done.returncode == 0
    assert "leave.md:1" in done.stdout
    assert "words and structure alone" in done.stdout


def test_bad_input_names_its_cause(make_corpus, tmp_path):
    corpus = make_corpus(HANDBOOK)
    with pytest.raises(NotFoundError, match="no folder"):
        Corpus.open(tmp_path / "absent")
    with pytest.raises(InputError, match="empty"):
        corpus.search("  ")
    with pytest.raises(InputError, match="effort"):
        corpus.search("a", effort="great")
    with pytest.raises(InputError, match="no argument 'path'"):
        corpus.search("a", path="src")
    with pytest.raises(InputError, match="cannot hold the question"):
        corpus.pack("how many days of holiday do staff get", budget=3)


def test_an_empty_folder_is_an_empty_result(make_corpus):
    corpus = make_corpus({})
    assert (corpus.search("anything").hits, corpus.search("anything").match) == ([], "none")
    assert corpus.pack("anything").passages == []
    assert corpus.index().files == 0


def test_one_query_spans_joined_corpora(make_corpus):
    parts = {"hr": make_corpus({"a.md": "Holiday is 28 days."}), "ops": make_corpus({"a.md": "Holiday cover rota."})}
    with Corpus.join(parts) as both:
        assert sorted(paths(both.search("holiday", effort="fast"))) == ["hr/a.md", "ops/a.md"]


def test_a_filter_that_keeps_no_file_is_named(make_corpus):
    corpus = make_corpus({"src/a.md": "pump"})
    for result in (corpus.search("pump", paths="scr", effort="fast"), corpus.pack("pump", paths="scr", effort="fast")):
        assert [note.partition(";")[0] for note in result.notes] == ["no file passes the filters"]


def test_a_block_that_is_empty_for_want_of_room_says_so(make_corpus):
    result = make_corpus({"a.md": "The pump is primed first."}).pack("pump", budget=12, effort="fast")
    assert (result.passages, result.notes) == ([], ["no passage fits the budget; raise it"])


def test_a_wrong_choice_is_answered_with_the_right_ones(make_corpus):
    with pytest.raises(InputError, match="one of auto, balanced, fast, thorough"):
        make_corpus({}).search("pump", effort="quick")


def test_a_blank_file_is_never_a_hit(make_corpus):
    corpus = make_corpus({"pump.md": "\n\n", "a.md": "The pump."})
    assert [hit.path for hit in corpus.search("pump", effort="fast").hits] == ["a.md"]


def test_a_folder_that_ignores_all_of_itself_says_so(make_corpus):
    corpus = make_corpus({".gitignore": "/*\n", "a.txt": "The pump."})
    for result in (corpus.status(), corpus.search("pump"), corpus.pack("pump")):
        assert "ignore rules" in result.notes[0]


def test_a_name_that_only_a_test_defines_is_asked_of_that_test(make_corpus):
    helper = {"tests/support.py": "def frozen_clock():\n    return 0\n"}
    hits = make_corpus(HANDBOOK | helper).search("what does frozen_clock return", effort="fast", explain=True).hits
    assert hits[0].path == "tests/support.py"
    assert "penalty" not in hits[0].signals


def test_reformatted_copies_do_not_crowd_the_answer_out_of_the_reranker(make_corpus):
    mention = "The pump log lists pump checks by the pump team, who prime the pump and date each pump entry. " * 3
    copies = {f"log{width}.txt": textwrap.fill(f"Sheet {width}. {mention}", width) for width in range(40, 52)}
    corpus = make_corpus(copies | {"how.txt": "To prime it, fill the casing with water and open the valve."})
    hits = corpus.search("how do I prime the pump", k=20, explain=True).hits
    assert "rerank" in next(hit.signals for hit in hits if hit.path == "how.txt")


def test_a_depth_of_nothing_leaves_the_reranker_out(make_corpus):
    corpus = make_corpus(HANDBOOK, embedder=DEFAULT_EMBEDDER, weights={"rerank_depth": 0})
    result = corpus.search("xqzzy vlorp", effort="thorough")
    assert (result.stages, result.match) == (["words", "embeddings"], "none")


@pytest.mark.parametrize("share", [0.7, 0.2])
def test_a_file_below_the_list_of_the_best_gets_a_share_of_the_last_on_it(make_corpus, share):
    # The list has 50 places. The last file is too long to get one, though its opening is the best chunk.
    files = {f"{n}.md": "A pump stands here. " + "It is grey. " * (n % 2) for n in range(50)}
    files["long.md"] = "# One\n\n" + "pump " * 5 + "\n\n# Two\n\n" + "Lunch is served from noon. " * 2000
    corpus = make_corpus(files, weights={"unlisted": share, "text": 100, "neighbours": 0})
    points = {hit.path: hit.signals["file"] for hit in corpus.search("pump", k=50, effort="fast", explain=True).hits}
    assert points.pop("long.md") == pytest.approx(share * min(points.values()), abs=0.001)


def test_a_list_with_room_left_gives_nothing_to_what_it_lacks(make_corpus):
    hits = make_corpus(HANDBOOK).search("holiday", effort="balanced", explain=True).hits
    assert len(hits) > 1
    assert [hit.path for hit in hits if hit.signals.keys() & {"file", "text"}] == ["leave.md"]


def test_a_scope_does_not_reveal_that_a_hidden_document_holds_a_word(make_corpus):
    shown = {"pump.md": "---\naudience: all\n---\nPrime the pump.\n"}
    corpus = make_corpus(shown | {f"{n}.md": "The zebra.\n" for n in range(30)})
    held, absent = (
        corpus.call("search", {"query": f"pump {word}", "effort": "fast", "explain": True}, {"audience": "all"})
        for word in ("zebra", "okapi")
    )
    assert held.hits and held == absent


def test_a_block_says_so_when_a_partial_index_finds_nothing(make_corpus):
    corpus = make_corpus({f"{n}.md": f"Pump {n} is primed." for n in range(40)})
    block = corpus.pack("giraffe", mode="retrieve", effort="balanced")
    assert (block.match, block.passages) == ("weak", [])
    assert "Nothing was found" in block.context


@pytest.mark.parametrize("word", ["g", "is", "я"])
def test_a_very_short_word_is_not_found_inside_longer_ones(make_corpus, word):
    corpus = make_corpus({"alone.txt": f"Set {word} first.", "inside.txt": f"Set th{word}tle first."})
    assert paths(corpus.search(word, effort="fast")) == ["alone.txt"]


def test_a_near_miss_is_not_a_good_match(make_corpus):
    texts = {"a.md": "# Release v2.14.30\n\nWe start to fix INC-20931.", "b.md": "# Release v2.3.14\n\nAdded exports."}
    corpus = make_corpus(texts, embedder=DEFAULT_EMBEDDER)
    verdicts = [corpus.search(query).match for query in ("INC-20931", "2.14.30", "INC-20932", "v2.14.3", "art")]
    assert [verdict == "good" for verdict in verdicts] == [True, True, False, False, False]


def test_a_question_at_the_end_of_a_long_message_counts(make_corpus):
    corpus = make_corpus({"a.md": "Error 0x80070005 means that access was denied.", "b.md": "Roses are red."})
    message = " ".join(f"word{'abcdefghij'[n % 10]}{n}" for n in range(400)) + " What does 0x80070005 mean?"
    assert paths(corpus.search(message, effort="fast")) == ["a.md"]


def test_everyday_words_reach_the_page_that_answers(make_corpus):
    pages = {
        "sick.md": "# Sick leave\n\nTell your manager by 9am. A doctor's note is needed after three days.\n",
        "smoking.md": "# Smoking\n\nSmoking is allowed only in the rear courtyard.\n",
        "pay.md": "# Payroll\n\nSalaries are transferred on the 25th of each month.\n",
        "parking.md": "# Parking\n\nEmployees may park in the basement garage.\n",
        "login.md": "# Two-factor authentication\n\nEnrol a security key on your first day.\n",
    }
    packed = make_corpus(pages, embedder=DEFAULT_EMBEDDER).pack("vape", mode="retrieve")
    assert packed.match == "weak" and "courtyard" in packed.context


@pytest.mark.parametrize("path", ["a.csv", "a.md"])
@pytest.mark.parametrize(("columns", "end"), [(40, "quarter_total_39"), (200, "…")])
def test_a_wide_header_is_whole_or_says_where_it_is_cut(make_corpus, path, columns, end):
    rows = [[f"quarter_total_{n}" for n in range(columns)], *([f"site{n}", *"1" * (columns - 1)] for n in range(60))]
    lines = [",".join(row) for row in rows]
    if path == "a.md":
        lines = [f"|{'|'.join(row)}|" for row in (rows[0], ["-"] * columns, *rows[1:])]
    context = make_corpus({path: "\n".join(lines)}).pack("site50", 1200, mode="retrieve", effort="fast").context
    header = re.search("<under>(.*?)[|]?(\n|</under>)", context)[1]
    assert header.endswith(end) and set(re.findall(r"\w+", header)) <= set(rows[0])

import json
from xml.etree import ElementTree

import pytest

from daypack.api.cli import main
from daypack.evaluation.plot import recall_plot

FILES = {
    "tea.md": "# Tea\n\nGreen tea steeps for two minutes in water that is well under boiling.\n",
    "bread.md": "# Bread\n\nSourdough proves overnight in the refrigerator before it is baked.\n",
    "kettle.py": "DESCALER = 'vinegar'\n",
}
TEA = {"id": "tea", "query": "how long green tea steeps", "relevant": [{"path": "tea.md", "start_line": 3}]}
WRONG = {"id": "wrong", "query": "sourdough overnight", "relevant": ["kettle.py"]}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def evaluate(make_folder, capsys):
    def run(rows, *options):
        questions = make_folder({"q.jsonl": lines(rows)}) / "q.jsonl"
        status = main(["eval", str(questions), "-C", str(make_folder(FILES)), "--effort", "fast", *map(str, options)])
        return status, *capsys.readouterr()

    return run


def test_scores_ranking_and_evidence_from_labelled_lines(evaluate):
    status, output, _ = evaluate([TEA, WRONG], "-k", "1", "--budgets", "5,500", "--json")
    (run,) = json.loads(output)["runs"]
    assert status == 0
    assert run["means"] == {"ndcg@1": 0.5, "recall@1": 0.5, "mrr@1": 0.5, "evidence@5": 0, "evidence@500": 1}
    assert 0 < run["latency"]["search"]["median_ms"] <= run["latency"]["search"]["p95_ms"]


def test_the_worst_questions_show_what_came_back(evaluate):
    _, output, _ = evaluate([TEA, WRONG])
    worst = output[output.index("Worst") :]
    assert "wanted  kettle.py" in worst and "bread.md:" in worst and "green tea" not in worst


def test_a_floor_sets_the_exit_status(evaluate):
    assert evaluate([TEA, WRONG], "--fail-under", "recall@10=0.5")[0] == 0
    status, output, errors = evaluate([TEA, WRONG], "--fail-under", "recall@10=0.51")
    assert status == 1 and "recall@10" in output and "under the floor" in errors


def test_a_weight_reaches_the_ranking_and_gets_an_interval(evaluate):
    question = {"query": "kettle sourdough proves overnight", "relevant": ["kettle.py"]}
    options = ["-k", "1", "--set", "weights.named=0", "--compare", "order=relevance"]
    _, output, _ = evaluate([question] * 10, *options, "--json")
    same = json.loads(output)["differences"]["order=relevance"]["ndcg@1"]
    assert same == {"mean": 0, "low": 0, "high": 0}
    options[-1] = "weights.named=100"
    _, output, _ = evaluate([question] * 10, *options)
    assert "+1.000 [+1.000, +1.000] *" in output


def test_labels_that_do_not_fit_are_reported_and_count_as_misses(evaluate):
    gone = {"id": "gone", "query": "green tea", "relevant": [{"path": "drinks/tea.md", "start_line": 3}]}
    stale = {"id": "stale", "query": "green tea", "relevant": [{"path": "tea.md", "excerpt": "black tea takes five"}]}
    _, output, errors = evaluate([TEA, gone, stale, {"id": "open", "query": "x", "relevant": []}], "--json")
    report = json.loads(output)
    assert [label["question"] for label in report["bad_labels"]] == ["gone", "stale"]
    assert report["unlabelled"] == ["open"] and "drinks/tea.md" in errors
    assert report["runs"][0]["means"]["evidence@500"] == pytest.approx(1 / 3)
    _, _, errors = evaluate([TEA, {"id": "cut", "query": "green tea", "relevant": [{"path": "tea.md", "chunk": 0}]}])
    assert "not given in chunks" in errors
    status, _, errors = evaluate([gone])
    assert status == 2 and "-C" in errors


@pytest.mark.parametrize(
    "options",
    [
        ["-k", "0"],
        ["--budgets", "many"],
        ["--compare", "effort"],
        ["--compare", "efort=fast"],
        ["--compare", "weights.unknown=1"],
        ["--compare", "weights.path=nan"],
        ["--fail-under", "ndcg@5=0.5"],
        ["--fail-under", "ndcg@10=80"],
        ["--plot", "plot.png"],
        ["--limit", "0"],
    ],
    ids=" ".join,
)
def test_a_bad_option_is_one_line(evaluate, options):
    status, output, errors = evaluate([TEA], *options)
    assert (status, output, errors.count("\n")) == (2, "", 1) and "internal" not in errors


def test_a_beir_folder(make_folder, capsys):
    documents = [{"_id": "<db:a/b>", "title": "Tea", "text": "It steeps."}, {"_id": 2, "title": "", "text": "Bread."}]
    folder = make_folder(
        {
            "corpus.jsonl": lines(documents),
            "queries.jsonl": lines([{"_id": "q1", "text": "tea"}, {"_id": "other split", "text": "bread"}]),
            "qrels/test.tsv": "query-id\tcorpus-id\tscore\r\nq1\t<db:a/b>\t2\r\nq1\t2\t0\r\n",
        }
    )

    def recall():
        assert main(["eval", str(folder), "--effort", "fast", "--json"]) == 0
        return json.loads(capsys.readouterr().out)["runs"][0]["means"]["recall@10"]

    assert recall() == 1
    (folder / "corpus.jsonl").write_text(lines(documents).replace("Tea", "Soup"))
    assert recall() == 0
    assert main(["eval", str(folder), "--split", "dev"]) == 2
    assert "among test" in capsys.readouterr().err


def beir_files(corpus):
    return {"corpus.jsonl": corpus, "queries.jsonl": '{"_id": "q", "text": "tea"}', "qrels/test.tsv": "q\t1\t1"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_beir_corpus_saved_on_windows_is_copied_until_its_index_is_pruned(make_folder, home, encoding):
    folder = make_folder(beir_files('{"_id": 1, "text": "tea"}\r\n\r\n'.encode(encoding)))
    assert main(["eval", str(folder), "--effort", "fast", "--fail-under", "recall@10=1"]) == 0
    assert main(["prune"]) == 0 and len(list(home.glob("beir/*"))) == 1
    assert main(["prune", "--days", "0"]) == 0 and list(home.glob("beir/*")) == []


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (b'{"_id": 1, "text": "a"}\n\n{"_id": "1", "text": "b"}', "corpus.jsonl has the _id '1' on lines 1 and 3"),
        (b'{"_id": 1, "text": "caf\xe9"}', "save it as UTF-8"),
        (b'\n{"id": 1, "text": "a"}', "corpus.jsonl:2"),
    ],
)
def test_a_bad_beir_corpus_is_named(make_folder, capsys, corpus, message):
    assert main(["eval", str(make_folder(beir_files(corpus)))]) == 2
    assert message in capsys.readouterr().err


def test_a_label_may_name_lines_or_a_section_as_read_does(make_folder, capsys):
    corpus = make_folder({"a.md": "# Tea\n\nIt steeps.\nIt cools.\n# Bread\n\nIt proves.\n", "c#.md": "Tea."})
    row = {"query": "tea", "relevant": ["a.md:3-4", "a.md:3", "a.md#Bread", "c#.md"]}
    questions = make_folder({"q": lines([row])}) / "q"
    assert main(["eval", str(questions), "-C", str(corpus), "--effort", "fast", "--json"]) == 0
    items = json.loads(capsys.readouterr().out)["questions"][0]["relevant"]
    spans = [(item["path"], item.get("start_line"), item.get("end_line")) for item in items]
    assert spans == [("a.md", 3, 4), ("a.md", 3, 3), ("a.md", 5, 7), ("c#.md", None, None)]


def test_a_broken_source_is_not_blamed_on_the_labels(make_folder, capsys):
    folder = make_folder({"q": lines([TEA]), "documents.jsonl": "{"})
    assert main(["eval", str(folder / "q"), "-C", str(folder / "documents.jsonl")]) == 2
    errors = capsys.readouterr().err
    assert "documents.jsonl" in errors and "label" not in errors


def test_a_folder_is_refused_as_the_plot_before_the_run(evaluate, tmp_path):
    (tmp_path / "plot.svg").mkdir()
    assert evaluate([TEA], "--plot", tmp_path / "plot.svg")[:2] == (2, "")


def test_the_plot_has_a_line_for_each_column(evaluate, tmp_path):
    evaluate([TEA], "--compare", "order=relevance", "--plot", tmp_path / "plot.svg")
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}polyline")) == 2


def test_the_plot_rises_with_recall_and_names_stay_text():
    picture = ElementTree.fromstring(recall_plot({"<a> & \0": {1000: 1.0, 100: 0.0}, "one point": {500: 0.5}}))
    assert "<a> &  " in [text.text for text in picture.findall("{*}text")]
    corners = picture.findall("{*}polyline")[-1].get("points").split()
    (left, low), (right, high) = (map(float, corner.split(",")) for corner in corners)
    assert left < right and high < low


@pytest.mark.parametrize("scores", [(0.9, 0.1), (0.1, 0.9)])
def test_of_two_floors_for_one_measure_the_higher_stands(evaluate, scores):
    assert evaluate([TEA, WRONG], *(f"--fail-under=recall@10={score}" for score in scores))[0] == 1


def test_questions_inside_the_corpus_are_refused_with_a_remedy_that_works(make_folder, capsys):
    folder = make_folder({**FILES, "labels/q.jsonl": lines([TEA]), "other/q.jsonl": "{}"})
    command = ["eval", str(folder / "labels/q.jsonl"), "-C", str(folder), "--effort", "fast"]
    assert main(command) == 2 and "--exclude labels/q.jsonl" in capsys.readouterr().err
    assert main([*command, "--exclude", "labels/q.jsonl"]) == 0

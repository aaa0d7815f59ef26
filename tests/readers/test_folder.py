"""A team's folder, through the tools."""

import base64

import pytest
from readers import samples

from daypack import Corpus
from daypack.errors import UnreadableError


def best(corpus, query, **arguments):
    return corpus.search(query, effort="fast", **arguments).hits[0]


def test_two_chinese_characters_inside_a_longer_run(make_corpus):
    corpus = make_corpus({"说明.TXT": "请在每月五日之前提交发票和报销申请。".encode("gbk"), "b.txt": "今天天气很好。"})
    assert best(corpus, "发票").path == "说明.TXT"


def test_japanese_comments_saved_as_shift_jis(make_corpus):
    source = "int tax(int price) {\r\n    // 消費税を計算する\r\n    return price / 10;\r\n}\r\n"
    corpus = make_corpus({"tax.c": source.encode("shift_jis")})
    assert "// 消費税を計算する\n" in best(corpus, "消費税").text
    assert [(match.path, match.line) for match in corpus.grep("消費税").matches] == [("tax.c", 2)]


def test_a_notebook_with_one_line_of_code_and_a_large_plot(make_corpus):
    plot = {"output_type": "display_data", "data": {"image/png": base64.b64encode(bytes(range(256)) * 6000).decode()}}
    cell = {"cell_type": "code", "source": "plot_tides(harbour)", "outputs": [plot]}
    corpus = make_corpus({"tides.ipynb": samples.notebook(cell)})
    hit = best(corpus, "plot_tides")
    assert "plot_tides(harbour)" in hit.text and hit.cell == 1
    assert corpus.status().tokens < 50
    assert not corpus.grep("AAECAwQF").matches


def test_a_folder_of_pdfs_some_of_which_cannot_be_read(make_corpus, default_install):
    report = samples.pdf(["Introduction."], ["The channel was dredged in May."])
    files = {"scan.pdf": samples.pdf(samples.scanned("Paid")), "locked.pdf": samples.pdf(["x"], encrypt="pw")}
    corpus = make_corpus({"report.pdf": report, "cut.pdf": report[:200], **files})
    hit = best(corpus, "dredged channel")
    assert (hit.path, hit.page) == ("report.pdf", 2)
    assert [match.line for match in corpus.grep("dredged").matches] == [hit.start_line]
    reasons = {skipped.path: skipped.reason.split(":")[0] for skipped in corpus.status().skipped}
    assert reasons == {"scan.pdf": "no text", "locked.pdf": "encrypted", "cut.pdf": "damaged"}


def test_front_matter_filters_and_broken_front_matter_is_still_found(make_corpus):
    fronts = {"draft.md": "status: draft", "tagged.md": "tags: [a, b]", "broken.md": "status: [draft\n  x: : y"}
    corpus = make_corpus({path: f"---\n{front}\n---\nMooring rules in {path}.\n" for path, front in fronts.items()})

    def found(where):
        return {hit.path for hit in corpus.search("mooring", effort="fast", where=where).hits}

    assert (found({"status": "draft"}), found({"tags": "b"}), found(None)) == ({"draft.md"}, {"tagged.md"}, set(fronts))


def test_hits_name_their_slide_sheet_and_heading(make_corpus):
    deck = samples.pptx([("Welcome", ["Good morning."]), ("Cranes", ["Two gantries arrive in June."])])
    corpus = make_corpus(
        {"deck.pptx": deck, "fees.xlsx": samples.xlsx({"Fees": [["Kind", "Crowns"], ["Towage", 900]]})}
    )
    hit = best(corpus, "gantries")
    assert (hit.slide, hit.section) == (2, "Cranes")
    assert best(corpus, "towage").sheet == "Fees"


def test_a_page_is_searched_as_it_reads_and_grepped_as_it_is_written(make_corpus):
    corpus = make_corpus(
        {"a.html": "<nav>Sitemap</nav>\n<script>beacon()</script>\n<p>High <b>water</b> at noon.</p>\n"}
    )
    hit = best(corpus, "high water")
    assert (hit.text.strip(), hit.start_line, hit.end_line, hit.extracted) == ("High water at noon.", 3, 3, True)
    assert not corpus.search("sitemap beacon", effort="fast").hits
    assert [match.line for match in corpus.grep("<b>water").matches] == [3]


@pytest.mark.parametrize(("name", "separator"), [("a.xlsx", None), ("a.CSV", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_a_piece_of_a_long_table_keeps_its_header(make_corpus, name, separator):
    rows = [["Survey of 2024"], [], ["Quay", "Depth", "Keeper"], *([f"Q{n}", str(n), "Ada"] for n in range(400))]
    rows[300:300] = [[], ["Fjordside", "12", "Bo"]]
    text = separator and "".join(separator.join([*row, "", "", ""][:3]) + "\r\n" for row in rows).encode("utf-16")
    corpus = make_corpus({name: text or samples.xlsx({"Quays": rows})})
    context = corpus.pack("Fjordside", budget=400, effort="fast").context
    assert "Fjordside" in context and "Keeper" in context


def test_status_names_the_scanned_pages_of_a_pdf_with_text(make_corpus, default_install):
    corpus = make_corpus({"deed.pdf": samples.pdf(["The terms."], samples.scanned("Signed"))})
    assert "deed.pdf: no text was read from 1 page (2)" in corpus.status().notes


def test_read_takes_a_slide_or_a_sheet(make_corpus):
    deck = samples.pptx([("Welcome", ["Good morning."]), ("Cranes", ["Two gantries."])])
    corpus = make_corpus({"a.pptx": deck, "a.xlsx": samples.xlsx({"Fees": [["Towage"]], "2024": [["Pilotage"]]})})
    assert corpus.read("a.pptx", slide=2).text.split() == ["#", "Cranes", "Two", "gantries."]
    fees = corpus.read("a.xlsx", sheet="Fees").text
    assert "Towage" in fees and "Pilotage" not in fees


@pytest.mark.parametrize("wanted", [5, 300])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_any_piece_of_a_table_keeps_both_rows_of_its_header(make_corpus, name, wanted):
    rows = [["Quay", "Depth", "Fee"], ["", "fathoms", "crowns"], *([f"Q{n}", str(n), "900"] for n in range(400))]
    rows[wanted][0] = "Fjordside"
    content = samples.xlsx({"Quays": rows}) if name == "a.xlsx" else "".join(",".join(row) + "\n" for row in rows)
    context = make_corpus({name: content}).pack("Fjordside", budget=120, effort="fast").context
    assert all(word in context for word in ("Fjordside", "Depth", "fathoms"))


@pytest.mark.parametrize("alone", [False, True])
def test_a_private_key_in_a_document_is_hidden_unless_secrets_are_allowed(make_folder, alone):
    key = ["-----BEGIN PRIVATE KEY-----", "A1b2" * 16]
    source = make_folder({"keys.docx": samples.docx([("Harbour radio", key)])}) / ("keys.docx" * alone)
    # Allowed first, so that the extracted text is in the cache.
    with Corpus.open(source, allow_secrets=True) as corpus:
        assert key[1] in best(corpus, "radio").text and key[1] in corpus.read("keys.docx").text
        assert corpus.grep("A1b2").matches
    with Corpus.open(source) as corpus:
        assert not corpus.search("radio", effort="fast").hits and not corpus.grep("A1b2").matches
        assert "--allow-secrets" in corpus.status().skipped[0].reason
        with pytest.raises(UnreadableError, match="private key"):
            corpus.read("keys.docx")


def test_a_script_that_crashes_its_grammar_is_cut_on_lines_and_named(make_corpus, make_folder, monkeypatch):
    # Workers import from the parent's path.
    monkeypatch.syspath_prepend(make_folder({"tree_sitter_bash.py": "import os\nos._exit(139)\n"}))
    corpus = make_corpus({"deploy.sh": "launch() { echo harbour; }\n", "a.py": "def moor():\n    pass\n"})
    assert best(corpus, "harbour").path == "deploy.sh"
    notes = [note for note in corpus.status().notes if "cut on lines" in note]
    assert notes == ["deploy.sh: cut on lines, with no symbols: its grammar crashed or hung"]

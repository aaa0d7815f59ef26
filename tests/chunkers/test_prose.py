import pytest

from daypack.indexers.chunkers import cut
from daypack.text.documents import Document, Part, Place, Readable

SENTENCE = "The refund reaches the card within five working days. "


def cut_file(path, text, **fields):
    return cut(Document(path=path, text=text, **fields))


def outline(result):
    return [(" > ".join(symbol.trail), symbol.start_line, symbol.end_line) for symbol in result.symbols]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.md", "# Guide\n\nHi.\n\n## Install\n\n```sh\n# not this\n```\n\n## Use ##\nRun it.\n"),
        ("a.MD", "Guide\n=====\nHi.\n\nInstall\n---\n<!--\n# not this\n-->\n\n## Use\nRun it.\n"),
        ("a.mdx", "# Guide\n\n<Hi />\n\n## Install {#a}\n\n~~~~\n# not this\n~~~~\n\n## **Use**\nRun it.\n"),
        ("a.rst", "=====\nGuide\n=====\n\nInstall\n=======\n::\n\n  not this\n\n``Use``\n=======\n"),
        ("a.txt", "Guide\n=====\nHi.\n\nInstall\n-------\nA line\nnot this\n-------\n\nUse\n---\n"),
        ("a.adoc", "= Guide\n\nHi.\n\n== Install\n\n----\n== not this\n----\n\n== Use\nRun it.\n"),
        (
            "a.org",
            "* Guide\n\nHi.\n\n** TODO Install :tag:\n\n#+BEGIN_SRC c\n* not this\n#+END_SRC\n\n** Use\nRun it.\n",
        ),
        ("guide", "# Guide\n\nHi.\n\n## Install\n\n```\n# not this\n```\n\n## Use\nRun it.\n"),
    ],
)
def test_headings_nest_and_span_their_sections(path, text):
    result = cut_file(path, text)
    assert outline(result) == [("Guide", 1, 12), ("Guide > Install", 5, 9), ("Guide > Use", 11, 12)]
    assert (result.kind, result.title) == ("prose", "Guide")
    assert result.chunks[-1].prefix == f"{path}: Guide > Use"


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        (r'Low\-Level \.NET<a name="low"></a>', "Low-Level .NET"),
        ("[`List<T>`](list.md) &amp; friends ![badge](b.svg)", "List<T> & friends"),
        ("C# and __init__", "C# and __init__"),
    ],
)
def test_a_heading_is_named_as_it_reads(heading, name):
    assert cut_file("a.md", f"# {heading}\n\nText.\n").chunks[0].names == (name,)


def test_front_matter_gives_the_title_and_is_no_heading():
    result = cut_file("a.md", '---\ntitle: "Refunds"\nstatus: final\n---\n\n## Cards\n\nFive days.\n')
    assert outline(result) == [("Cards", 6, 8)]
    assert [chunk.prefix for chunk in result.chunks] == ["a.md: Refunds > Cards"]
    assert result.card == "a.md\nRefunds\nCards\nFive days."


def test_a_chunk_holds_one_section_and_an_empty_heading_joins_the_next():
    chunks = cut_file("a.md", "# A\n\n## B\n\nOne.\n\n## C\n\nTwo.\n").chunks
    assert [(chunk.section, chunk.names) for chunk in chunks] == [("A > B", ("A", "B")), ("A > C", ("C",))]


def test_paragraphs_and_code_blocks_that_fit_stay_whole():
    paragraph, block = SENTENCE * 7 + "\n\n", "```\n" + "step one\n\n" * 110 + "```\n"
    chunks = cut_file("a.md", paragraph * 5 + block + "\n" + paragraph * 5).chunks
    assert sum(chunk.text.count(paragraph) for chunk in chunks) == 10
    assert any(block in chunk.text for chunk in chunks)


@pytest.mark.parametrize("sentence", [SENTENCE, "退款将在五个工作日内到账。", "धनवापसी पाँच दिनों में होगी। "])
def test_a_long_paragraph_is_split_evenly_between_sentences(sentence):
    chunks = cut_file("a.txt", sentence * 100).chunks
    assert all(not chunk.text.replace(sentence, "") for chunk in chunks)
    assert all(600 < len(chunk.text.encode()) < 1000 for chunk in chunks)


def test_later_pieces_of_a_markdown_table_keep_its_header():
    rows = "".join(f"| city {n} | {n * 1000} |\n" for n in range(200))
    chunks = cut_file("a.md", f"# Cities\n\n| City   | People |\n|--------|-------:|\n{rows}\n{SENTENCE * 40}").chunks
    later = [chunk for chunk in chunks[1:] if chunk.text.startswith("| city")]
    assert len(later) > 2
    assert {(chunk.header, chunk.prefix) for chunk in later} == {
        ("| City | People |\n|---|---:|", "a.md: Cities\n| City | People |")
    }
    assert chunks[0].header == chunks[-1].header == ""


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("above", ["", "\n\n", "Sales, by city\n\n", "Sales__\n__\n"])
def test_csv_is_cut_between_records_under_its_header(separator, above):
    header = separator.join(["id", "city", "note"])
    rows = "".join(f'{n}_Köln_"two\nlines, ""quoted"""\n' for n in range(200))
    result = cut_file("a.CSV", f"{above}{header}\n{rows}".replace("_", separator))
    assert result.kind == "data"
    assert len(result.chunks) > 3
    assert all(chunk.text.endswith('"""\n') for chunk in result.chunks[1:])
    assert [chunk.header for chunk in result.chunks] == ["", *[header] * (len(result.chunks) - 1)]
    assert " ".join(header.split()) in result.chunks[-1].prefix


@pytest.mark.parametrize(
    ("header", "record"),
    [
        ("Port,Depth,Fee\n,m,EUR", "Oslo,11,900"),
        ("Port,Depth\n(name),(m)", "Oslo,11"),
        ("Port,Depth,Fee\nname,metres,euros", "Oslo,11,$900"),
        ("Port,2023,,2024,\n,Q1,Q2,Q1,Q2", "Oslo,1,2,3,4"),
        (",Ships,,,Tugs,,\nPort,In,Out,Lost,In,Out,Lost", "Oslo,1,2,3,4,5,6"),
        (",Ships,,Tugs,\nPort,2023,2024,2023,2024", "Oslo,1,2,3,4"),
        ("Port,Day,,Night,\n,Pilot,Tug,Pilot,Tug", "Oslo,Ada,Bo,Cy,Di"),
        ("Port,2023,,2024,\n,In,Out,In,Out\n,t,t,t,t", "Oslo,1,2,3,4"),
    ],
)
@pytest.mark.parametrize("above", ["", "Harbour survey\n"])
def test_a_header_of_several_rows_is_kept_whole(above, header, record):
    top, *pieces = cut_file("a.csv", f"{above}{header}\n" + f"{record}\n" * 300).chunks
    assert top.text == f"{above}{header}\n"
    assert {chunk.header for chunk in pieces} == {header}


@pytest.mark.parametrize(
    ("header", "first", "record"),
    [
        ("Port,Depth", "Bergen,n/a", "Oslo,11"),
        ("Port,Depth", "Bergen,", "Oslo,11"),
        ("Version,Status", "latest,testing", "3.11,stable"),
        ("Port,Depth,Fee", "Bergen,shallow,12", "Oslo,11,900"),
        ("Port,Opened", "Bergen,1998", "Oslo,2004"),
        ("Port,Keeper,", "Bergen,Bo,retired", "Oslo,Ada,"),
        ("Region,Port,Keeper", ",Bergen,Bo", "East,Oslo,Ada"),
        ("Port,Keeper,,", "Bergen,Bergen,Bergen,", "Oslo,Ada,,"),
    ],
)
def test_an_odd_first_record_is_not_taken_for_the_header(header, first, record):
    assert cut_file("a.csv", f"{header}\n{first}\n" + f"{record}\n" * 300).chunks[-1].header == header


def test_a_section_carries_over_a_page_break():
    parts = (Part(1, Place(page=1)), Part(3, Place(page=2)))
    chunks = cut_file("a.pdf", "# Terms\nOne.\nTwo.\n", syntax="markdown", parts=parts, title="Contract").chunks
    assert [(chunk.place.page, chunk.prefix) for chunk in chunks] == [(n, "a.pdf: Contract > Terms") for n in (1, 2)]


def test_readable_text_is_cut_and_cites_the_lines_it_came_from():
    readable = Readable("# A\nOne.\n# B\nTwo.\n", ((10, 10), (11, 14), (20, 20), (21, 30)))
    result = cut_file("a.html", "<p>\n" * 40, readable=readable)
    assert [(c.text, c.start_line, c.end_line, c.extracted) for c in result.chunks] == [
        ("# A\nOne.\n", 10, 14, True),
        ("# B\nTwo.\n", 20, 30, True),
    ]
    assert outline(result) == [("A", 10, 14), ("B", 20, 30)]


def test_an_empty_file_has_no_chunks():
    assert cut_file("a.md", "").chunks == ()

import pytest
from chunkers.code_samples import SAMPLES
from chunkers.invariants import check
from hypothesis import given, settings
from hypothesis import strategies as st

from daypack.indexers.chunkers import cut
from daypack.text.documents import Document, Part, Place

PROSE_AND_DATA = ["a.md", "a.mdx", "a.rst", "a.adoc", "a.org", "a.txt", "README", "a.csv", "a.json", "a.unknown"]
FRAGMENTS = [
    *("\n", "\n\n", " ", "\u3000", "\t", "# Title\n", "== Title\n", "* Title\n", "Title\n=====\n", "---\n", "```\n"),
    *("----\n", "#+begin_src\n", "<!--", "| a | b |\n|---|---|\n", 'a,"b\nc",d\n', '"', "{", "(", "/*", "- item\n"),
    *("One sentence. ", "这是一个句子。", "ภาษาไทย ", "यह वाक्य है। ", "😀", "\ud800", "\r"),
]


def texts(fragments):
    piece = st.one_of(st.sampled_from(fragments), st.text(max_size=12))
    repeated = st.builds(lambda text, times: text * times, piece, st.sampled_from([1, 1, 1, 2, 30, 400]))
    return st.lists(repeated, max_size=16).map("".join)


@pytest.mark.parametrize("path", PROSE_AND_DATA)
@given(text=texts(FRAGMENTS))
def test_any_text_is_tiled_by_bounded_chunks_with_exact_lines(path, text):
    document = Document(path=path, text=text)
    check(document, cut(document))


@pytest.mark.parametrize("path", SAMPLES)
@settings(max_examples=15)
@given(data=st.data())
def test_shuffled_and_broken_code_is_tiled_too(path, data):
    source = SAMPLES[path][0]
    pieces = [*source.splitlines(keepends=True), source * 8, "\n", "// 注释\n", "{", '"']
    document = Document(path=path, text="".join(data.draw(st.lists(st.sampled_from(pieces), max_size=60))))
    check(document, cut(document))


@given(pages=st.lists(texts(FRAGMENTS), min_size=1, max_size=4), syntax=st.sampled_from(["markdown", "text"]))
def test_no_chunk_holds_text_of_two_pages(pages, syntax):
    page_of_line = [number for number, page in enumerate(pages, 1) for _ in page.split("\n")]
    parts = tuple(Part(page_of_line.index(number) + 1, Place(page=number)) for number in range(1, len(pages) + 1))
    document = Document(path="a.pdf", text="\n".join(pages), syntax=syntax, parts=parts)
    result = cut(document)
    check(document, result)
    for chunk in result.chunks:
        lines = enumerate(chunk.text.split("\n"), chunk.start_line - 1)
        assert {page_of_line[index] for index, line in lines if line.strip()} <= {chunk.place.page}


@given(chunks=st.lists(texts(FRAGMENTS), max_size=5), path=st.sampled_from(["a.md", "a.py", "a.csv"]))
def test_given_chunks_stay_as_they_are(chunks, path):
    result = cut(Document(path=path, text="".join(chunks), chunks=tuple(chunks)))
    assert [chunk.text for chunk in result.chunks] == chunks

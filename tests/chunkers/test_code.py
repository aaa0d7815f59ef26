import subprocess
import sys

import pytest
from chunkers.code_samples import SAMPLES
from chunkers.invariants import check

from daypack.indexers.chunkers import code, cut
from daypack.text.documents import Document


def cut_file(path, text, **options):
    document = Document(path=path, text=text)
    result = cut(document, **options)
    check(document, result)
    return result


def function(name, statements, indent=""):
    lines = [f"def {name}(self, order):", *(f"    total_{n} = order.price({n}) * order.tax" for n in range(statements))]
    return "".join(f"{indent}{line}\n" for line in lines) + "\n"


@pytest.mark.parametrize("path", SAMPLES)
def test_definitions_have_their_trails_and_lines(path):
    text, expected = SAMPLES[path]
    result = cut_file(path, text)
    assert result.kind == "code"
    assert " ".join(f"{'.'.join(s.trail)}:{s.start_line}-{s.end_line}" for s in result.symbols) == expected


def test_a_definition_that_fits_stays_whole_with_its_comment_and_decorator():
    pieces = [f"# About f{n}.\n@cached\n{function(f'f{n}', size)}" for n, size in enumerate([3, 28, 12, 1, 27, 9, 20])]
    chunks = cut_file("a.py", "".join(pieces)).chunks
    assert len(chunks) > 3
    for number, piece in enumerate(pieces):
        assert any(piece in chunk.text and f"f{number}" in chunk.names for chunk in chunks)


@pytest.mark.parametrize(
    ("path", "head", "statement", "tail"),
    [
        ("a.scala", "/** Doc. */\ndef f{}() =\n", "  go()\n", "\n"),
        ("a.cpp", "export void f{}() {{\n", "  go();\n", "}\n"),
        ("a.kt", "context(log: Logger)\nfun f{}() {{\n", "  go()\n", "}\n"),
    ],
    ids=["scala", "cpp", "kotlin"],
)
def test_a_chunk_starts_with_all_that_leads_its_definition(path, head, statement, tail):
    pieces = [head.format(n) + statement * 100 + tail for n in range(4)]
    assert [chunk.text for chunk in cut_file(path, "".join(pieces)).chunks] == pieces


def test_tiny_definitions_share_chunks():
    chunks = cut_file("a.py", "".join(f"def f{n}(): ...\n" for n in range(200))).chunks
    assert len(chunks) <= 5


def test_a_big_method_is_split_between_statements_under_its_signature():
    statement = "        total = add(\n            order.price,\n            order.tax,\n        )\n"
    chunks = cut_file("shop/cart.py", f"class Cart:\n    def total(\n        self,\n    ):\n{statement * 60}").chunks
    assert chunks[0].names == ("Cart", "total")
    assert not chunks[0].header
    assert len(chunks) > 3
    for chunk in chunks[1:]:
        assert chunk.text.startswith(statement)
        assert chunk.header == "class Cart:\ndef total( self, ):"
        assert (chunk.section, chunk.prefix, chunk.names) == ("Cart > total", "shop/cart.py: Cart > total", ())


def test_a_chunk_of_several_methods_is_named_by_their_class():
    chunks = cut_file("a.py", "class Cart:\n" + "".join(function(f"m{n}", 4, "    ") for n in range(20))).chunks
    assert {chunk.section for chunk in chunks} == {"Cart"}


def test_given_chunks_are_placed_in_the_whole_text():
    given = ("class Cart:\n    def add(self):\n        a = 1\n", "        b = 2\n", "\n", "def other(): ...\n")
    chunks = cut(Document(path="a.py", text="".join(given), chunks=given)).chunks
    assert (chunks[1].start_line, chunks[1].section) == (4, "Cart > add")
    assert chunks[1].header == "class Cart:\ndef add(self):"
    assert (chunks[3].names, chunks[3].header) == (("other",), "")


def test_the_card_has_names_and_doc_sentences_but_no_licence():
    text = """/*
 * Copyright 2020 Acme. Licensed under the MIT License.
 */

/** Retries failed calls. Waits between them. */
class Retrier {
    /**
     * Runs the task once.
     * @param task what to run
     */
    void run(Runnable task) {}
}
"""
    assert (
        cut_file("Retrier.java", text).card == "Retrier.java\nRetries failed calls.\nRetrier, run\nRuns the task once."
    )


def test_the_card_reads_docstrings():
    text = '#!/usr/bin/env python\n"""Bills customers."""\ndef charge():\n    """Takes the money. Twice."""\n'
    assert cut_file("a.py", text).card == "a.py\nBills customers.\ncharge\nTakes the money."


def test_names_in_other_scripts_survive_in_a_long_file():
    result = cut_file("a.py", "".join(f"def 计算价格{n}(): return '退款'\n" for n in range(2000)))
    assert [(s.trail, s.start_line) for s in result.symbols] == [((f"计算价格{n}",), n + 1) for n in range(2000)]


def test_definitions_around_a_syntax_error_are_found():
    result = cut_file("a.py", "def before(): ...\n\nx = = 1 $\n\ndef after(): ...\n")
    assert {("before",), ("after",)} <= {symbol.trail for symbol in result.symbols}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.js", "x = " + "[\n" * 5000 + "]\n" * 5000),
        ("a.js", "function f() {\n" * 3000 + "}\n" * 3000),
        ("a.c", "int f() {\n" + "if (a) b(); else\n" * 3000 + ";}\n"),
        ("a.rb", "module A\n" * 2000 + "end\n" * 2000),
    ],
    ids=["arrays", "functions", "else-if", "modules"],
)
def test_deep_nesting_is_cut(path, text):
    assert len(cut_file(path, text).chunks) > 10


def test_minified_code_skips_the_parser_and_is_split_within_its_line():
    result = cut_file("a.min.js", "function f(a){return a+1};" * 4000)
    assert not result.symbols
    assert {(chunk.start_line, chunk.end_line) for chunk in result.chunks} == {(1, 1)}


def test_garbage_that_would_stall_the_parser_is_cut_on_lines(monkeypatch):
    # A fast processor gets through this much garbage in the time allowed, so the test has a thirtieth of it.
    for allowance in ("_PARSE_SECONDS", "_PARSE_SECONDS_A_BYTE"):
        monkeypatch.setattr(code, allowance, getattr(code, allowance) / 30)
    assert not cut_file("a.c", "int first() {}\n" + ("<!--" * 100 + "\n") * 500).symbols


def test_other_text_is_cut_between_lines_and_at_blank_lines_first():
    block = "service:\n" + "  option: some value here\n" * 9 + "\n"
    result = cut_file("a.yaml", block * 30)
    assert result.kind == "data"
    assert all(chunk.text.startswith("service:") for chunk in result.chunks)


def test_without_grammars_no_native_parser_is_loaded():
    script = """
import sys
from daypack.indexers.chunkers import cut
from daypack.text.documents import Document
assert len(cut(Document(path="a.sh", text="deploy() { :; }\\n" * 200), grammars=False).chunks) > 1
assert not [name for name in sys.modules if name.startswith("tree_sitter")]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_code_too_large_to_parse_says_so(monkeypatch):
    document = Document(path="a.py", text="def moor():\n    pass\n")
    assert not cut(document).note
    monkeypatch.setattr("daypack.limits.PARSED_CODE_BYTES", 10)
    assert cut(document).note == "cut on lines, with no symbols: it is too large to parse"

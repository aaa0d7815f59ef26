import shutil
import subprocess

import pytest

from daypack import Corpus
from daypack.errors import InputError
from daypack.indexers import files as files_module
from daypack.indexers.sources.folder import Folder
from daypack.indexers.sources.source import Policy
from daypack.settings import Settings

LINES = [
    "def größe(x):  # Größe, GRÖSSE",
    "naïve café and naive cafe",
    "",
    "Привет мир, ПРИВЕТМИР",
    "価格は１２３円 price ٣٤٥ 678",
    "tab\there\u00a0nbsp\u3000wide",
    "ΣΊΣΥΦΟΣ σίσυφος \u212aelvin",
    "  foo(bar) foo_bar foo-bar a.b*c <T>",
    "e\u0301tude x\u2028y \x0cfeed",
    "end foo",
    "bar start  ",
]
PATTERNS = r"""
    foo \bfoo\b \Bar \bcaf\b caf\w \bмир\b \w+ße\b \d{3} \s\S+\swide ^$ ^\s+ \s$ foo$ ^bar foo\s+bar
    [^a-z]{9} \W\W\W \p{Han}+ [[:upper:]]{2} (?i)σίσυφος (?i)kelvin (?i)привет x.y \btude a|ü z* \x{e9}
"""


def ripgrep(root, *arguments):
    found = subprocess.run(["rg", "--no-config", "-n", "--sort=path", *arguments, "."], cwd=root, capture_output=True)
    assert found.returncode < 2, found.stderr
    rows = [row.removeprefix("./").split(":", 2) for row in found.stdout.decode().split("\n")[:-1]]
    return [(path, int(line), text) for path, line, text in rows]


def found(result):
    return [(match.path, match.line, match.text) for match in result.matches]


@pytest.mark.skipif(not shutil.which("rg"), reason="needs ripgrep")
def test_it_finds_what_ripgrep_finds(make_corpus):
    text = "\n".join(LINES)
    corpus = make_corpus({"a.log": text, "b.log": (text + "\n") * 12, "c.log": "\n", "d.log": "", "e.bin": b"foo\0"})
    cases = [(pattern, [], {}) for pattern in PATTERNS.split()]
    cases += [(pattern, ["-F"], {"literal": True}) for pattern in ("a.b*c <T>", "(x):  # G", "foo-bar", "tab\th")]
    cases += [(pattern, ["-i"], {"case": "insensitive"}) for pattern in ("GRÖßE", "FOO")]
    cases += [(pattern, ["-S"], {"case": "smart"}) for pattern in (r"приветмир\S*", "Foo")]
    for pattern, flags, options in cases:
        expected = ripgrep(corpus.root, *flags, "-e", pattern)
        assert found(corpus.grep(pattern, budget=50_000, **options)) == expected, pattern
        paths = [path for path, _, _ in expected]
        counts = corpus.grep(pattern, mode="count", **options).files
        assert {file.path: file.count for file in counts} == {path: paths.count(path) for path in paths}, pattern
        assert [file.path for file in corpus.grep(pattern, mode="files", **options).files] == sorted(set(paths))


def test_each_match_names_its_definition_or_heading(make_corpus):
    code = "class Cart:\n    def add(self):\n        tax = 1\n\n    rate = 'tax'\n\n\nprint(tax)\n"
    corpus = make_corpus({"cart.py": code, "guide.md": "# Guide\n\n## Prices\n\nNo tax.\n"})
    result, text = corpus.show("grep", {"pattern": "tax"})
    assert [match.section for match in result.matches] == ["Cart > add", "Cart", "", "Guide > Prices"]
    assert text.startswith("cart.py\n@ Cart > add\n3:tax = 1\n@ Cart\n5:rate = 'tax'\n@ top level\n8:print(tax)\n")


def test_context_lines_are_given_once(make_corpus):
    corpus = make_corpus({"a.log": "1\n2\nhit\n4\nhit\n6\n7\n8\n9\nhit\n"})
    rows = corpus.show("grep", {"pattern": "hit", "context": 2})[1].split("\n")
    assert rows == ["a.log", "1-1", "2-2", "3:hit", "4-4", "5:hit", "6-6", "7-7", "8-8", "9-9", "10:hit"]


@pytest.mark.parametrize("budget", [None, 40])
def test_an_enormous_line_is_cut_around_the_match(make_corpus, budget):
    line = "needles é;" * 20_000 + " needle " + "b();" * 20_000
    (match,) = make_corpus({"app.min.log": line}).grep(r"\bneedle\b", budget=budget).matches
    assert " needle " in match.text and len(match.text) <= 300
    assert line[match.column - 1 :].startswith(match.text)


def test_it_sees_the_text_that_read_shows(make_corpus):
    comment = "# 設定ファイルを読み込んで、データベースに接続します。"
    notebook = '{"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": ["x = \\"設定\\""]}]}'
    files = {"a.log": f"x\r\n{comment}\r\n".encode("shift_jis"), "b.log": comment.encode("utf-16"), "c.ipynb": notebook}
    corpus = make_corpus(files)
    matches = corpus.grep("設定").matches
    assert [match.path for match in matches] == list(files)
    for match in matches:
        assert corpus.read(match.path, match.line, match.line).text.rstrip("\n") == match.text


def test_a_pattern_that_would_backtrack_forever(make_corpus):
    assert not make_corpus({"a.log": "a" * 100_000 + "!"}).grep("^(a+)+$").matches


@pytest.mark.parametrize("pattern", ["(", "a(?=b)", r"(a)\1", "(a{9999}){9999}", "a\nb", r"a\nb", ""])
def test_a_bad_pattern_is_one_line(make_corpus, pattern):
    with pytest.raises(InputError) as error:
        make_corpus({}).grep(pattern)
    assert "\n" not in str(error.value)


def test_filters(make_corpus):
    corpus = make_corpus({"a.md": "---\nstatus: final\n---\nhit", "b.md": "hit", "src/c.log": "hit"})
    assert [match.path for match in corpus.grep("hit", paths=["!*.md"]).matches] == ["src/c.log"]
    assert [match.path for match in corpus.grep("hit", where={"status": "final"}).matches] == ["a.md"]
    assert corpus.grep("hit", paths="*.go").notes[0].startswith("no file passes the filters; `paths` is a list")


def test_what_is_left_is_counted_up_to_a_point(make_corpus):
    corpus = make_corpus({"a.log": "few many\n" * 700, "b.log": "few many\n" * 300 + "many\n" * 20_000})
    result = corpus.grep("few", budget=100)
    assert (len(result.matches) + result.more, result.more_exact) == (1000, True)
    assert "at least" in corpus.show("grep", {"pattern": "many"})[1]


def test_a_corpus_larger_than_the_cache(make_corpus, monkeypatch):
    monkeypatch.setattr(files_module, "_SCAN_BYTES", 8)
    corpus = make_corpus({"a.log": "hit one", "b.log": "hit two", "c.log": "x\rhit three"})
    expected = [("a.log", 1, "hit one"), ("b.log", 1, "hit two"), ("c.log", 2, "hit three")]
    assert found(corpus.grep("hit")) == found(corpus.grep("hit")) == expected


def test_a_stray_carriage_return_starts_no_line(make_corpus):
    corpus = make_corpus({"a.log": "start\n10%\r50%\r100%\nhit\n", "b.py": "one\r\r\ntwo\r\r\nhit\r\r\n"})
    assert found(corpus.grep("hit")) == [("a.log", 3, "hit"), ("b.py", 3, "hit")]
    assert found(make_corpus({"a.csv": 'note\r"two\nlines"\rhit\r'}).grep("hit")) == [("a.csv", 4, "hit")]


def test_a_source_that_bounds_a_scan_is_paged(make_folder, home):
    source = Folder(make_folder({f"{n}.log": "miss\n" if n < 4 else "hit!\n" for n in range(6)}), Policy(), home)
    source.scan_bytes = 10
    with Corpus(source, Settings.load()) as corpus:
        first, text = corpus.show("grep", {"pattern": "hit"})
        assert not first.matches and not first.more_exact and "scans 10 bytes" in text
        last = corpus.grep(**corpus.grep(**first.next).next)
        assert ([match.path for match in last.matches], last.next) == (["4.log", "5.log"], None)


def test_line_numbers_deep_in_a_large_file(make_corpus):
    corpus = make_corpus({"a.log": ("filler é\n" * 99_999 + "hit\n") * 3})
    assert [match.line for match in corpus.grep(r"\bhit\b").matches] == [100_000, 200_000, 300_000]
    assert corpus.grep("filler", mode="count").files[0].count == 3 * 99_999

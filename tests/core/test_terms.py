import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rank_bm25 import BM25Okapi

from daypack.errors import InputError
from daypack.text.globs import path_filter
from daypack.text.languages import language_of
from daypack.text.terms import terms


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("parseHTTPResponse", "http responses"),
        ("parseHTTPResponse", "parse_http_response"),
        ("MAX_RETRIES", "maxRetries"),
        ("see INC-0042.", "inc-0042"),
        ("Straße", "STRASSE"),
        ("release v2.14.3 of numpy-1.26.4.tar", "2.14.3 1.26.4"),
        ("1,250,000 or 25.000", "1250000 25000"),
        ("nœuds", "noeuds"),
        ("ज़रूरी", "जरूरी"),
        ("می\u200cتواند", "میتواند"),
        ("ＡＢＣ", "abc"),
        ("Kranken\u00adkasse", "Krankenkasse"),
        ("שָׁלוֹם", "שלום"),
        ("Łódź, Đà Nẵng, Tromsø, Diyarbak\u0131r", "lodz da nang tromso diyarbakir"),
    ],
)
def test_a_text_has_the_terms_of_its_other_spellings(text, query):
    assert set(terms(query)) <= set(terms(text))


@given(st.text(st.characters(codec="utf-8")))
def test_any_text_has_a_language_and_terms_that_it_finds_itself_by(text):
    language = language_of(text)
    assert language.isalpha()
    assert set(terms(text, language)) <= set(terms(f"start {text} end", language))


def test_bm25_orders_files_as_the_reference_does(make_corpus):
    generator = random.Random(1)
    vocabulary = ["".join(generator.choices("bcdfgkmp", k=6)) for _ in range(400)]
    documents = [generator.choices(vocabulary, k=generator.randint(10, 35)) for _ in range(150)]
    only_bm25 = {"file": 0, "overlap": 0, "order": 0}
    corpus = make_corpus({f"{n}.txt": " ".join(words) for n, words in enumerate(documents)}, weights=only_bm25)
    reference = BM25Okapi([[str(n), "txt", *words] for n, words in enumerate(documents)], k1=1.2)
    for _ in range(30):
        query = generator.sample(vocabulary, 4)
        scores = reference.get_scores(query)
        best = corpus.search(" ".join(query), effort="fast").hits[0]
        # The two smooth their IDF differently.
        assert scores[int(best.path.removesuffix(".txt"))] >= 0.95 * max(scores)


@pytest.mark.parametrize(
    ("globs", "kept"),
    [
        ("*.py", ["a.py", "src/b.py"]),
        ("./*.py", ["a.py"]),
        ("src", ["src/b.py", "src/[id]/c.ts"]),
        ("src/**/*.{py,ts}", ["src/b.py", "src/[id]/c.ts"]),
        ("src/[id]", ["src/[id]/c.ts"]),
        (["!src"], ["a.py"]),
        ("*a" * 40 + "b", []),
    ],
)
def test_globs(globs, kept):
    paths = ["a.py", "src/b.py", "src/[id]/c.ts"]
    assert list(filter(path_filter(globs), paths)) == kept


@pytest.mark.parametrize("glob", ["{" * 9_000, "{a," * 2_000 + "}" * 2_000, "{1..99999}"], ids=["open", "deep", "wide"])
def test_braces_that_cannot_be_expanded_are_one_short_error(glob):
    with pytest.raises(InputError, match=r"^cannot read the globs .{,300}$"):
        path_filter(glob)


def test_an_exponent_or_a_fraction_joins_no_number():
    assert terms("10⁶ in 1½ m²") == terms("10^6 in 1 1/2 m2")


@pytest.mark.parametrize(
    ("language", "text", "query"),
    [
        ("iw", "המשכורת", "משכורת"),
        ("uk", "відпустки", "відпустка"),
        ("uk", "книги", "книга"),
        ("de", "Reisekostenabrechnung", "Reisekosten"),
        ("de", "Reisekostenabrechnung", "Abrechnungen"),
        ("de", "Kündigungsfrist", "Kündigung"),
        ("ja", "毎晩backupsを取ります", "backup"),
    ],
)
def test_a_word_is_found_in_its_other_forms(language, text, query):
    assert set(terms(query, language)) & set(terms(text, language))
    assert not set(terms("Urlaubsantrag зарплата חופשה", language)) & set(terms(text, language))

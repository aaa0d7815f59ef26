import pytest
from hypothesis import given
from hypothesis import strategies as st

from daypack.errors import InputError
from daypack.models.tokens import load_counter


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", 0),
        ("hello world", 2),
        ("tiktoken is great!", 6),
        ("antidisestablishmentarianism", 6),
        ("2 + 2 = 4", 7),
        ("お誕生日おめでとう", 8),
        ("<|endoftext|>", 7),
        # Composed and decomposed accents are different bytes, and are counted as such.
        ("é" * 10, 10),
        ("e\u0301" * 10, 20),
    ],
)
def test_known_o200k_counts(text, tokens):
    assert load_counter("o200k_base").count(text) == tokens


@pytest.mark.parametrize(("character", "tokens"), [("a", 125_000), ("\n", 62_500), (" ", 7_813), ("中", 1_000_000)])
def test_a_long_run_of_one_character(character, tokens):
    assert load_counter("o200k_base").count(character * 1_000_000) == tokens


@given(st.lists(st.sampled_from(["a b", "9\n", ". ", "x/\n/y ", "  z  ", "'s ", "中\n", "_\n\nA "]), max_size=60))
def test_a_text_counts_the_same_in_windows(pieces):
    text, count = "".join(pieces), load_counter("o200k_base").count
    whole = count(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("daypack.models.tokens._WINDOW_CHARS", 16)
        assert count(text) == whole


def test_a_lone_surrogate_counts_as_the_replacement_character():
    count = load_counter("o200k_base").count
    assert count("caf\udce9 \ud83d!") == count("caf\ufffd \ufffd!")


@given(st.text(st.characters(exclude_categories=())))
def test_the_claude_estimate_is_1_6_times_rounded_up(text):
    exact, claude = load_counter("o200k_base"), load_counter("claude")
    assert claude.estimate and not exact.estimate
    assert 0 <= claude.count(text) * 10 - exact.count(text) * 16 < 10


def test_a_hugging_face_tokenizer_neither_pads_nor_truncates():
    # This model's tokenizer.json asks for both, at 128 tokens.
    count = load_counter("sentence-transformers/all-MiniLM-L6-v2").count
    assert [count(""), count("hello world"), count("hello " * 50_000), count("hello \ud800")] == [0, 2, 50_000, 1]


def test_a_tokenizer_file_or_folder(tiny_model):
    assert load_counter(str(tiny_model / "tokenizer.json")).count("a b c") == 3
    assert load_counter(str(tiny_model)).count("a b") == 2


def test_an_unknown_tokenizer_names_the_choices(tmp_path):
    (tmp_path / "broken.json").write_text("{")
    for name in ("no such thing", "", str(tmp_path), str(tmp_path / "broken.json")):
        with pytest.raises(InputError, match="use o200k_base"):
            load_counter(name)

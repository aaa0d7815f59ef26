import pytest
from hypothesis import given
from hypothesis import strategies as st

from daypack.text.kinds import kind_of
from daypack.text.sentences import sentence_spans

THAI = "ร้านขายยาต้องเก็บรักษายาตามข้อกำหนดของกฎหมายและมีเภสัชกรประจำอยู่ตลอดเวลา"


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Smith paid 3.50 dollars, e.g. for tea. ¦He left! ¦Why?",
        "See Fig. 2 by J. R. Smith et al. in the U.S. edition. ¦It is v1.2.3 now.",
        '"Why?" she asked. ¦"Because." ¦They left.[1] ¦Then it rained.',
        "the rate was 4.5% . ¦it rose in 2019. ¦nobody knew why.",
        "This paragraph was wrapped by an editor at a width that suits\nLondon terminals. ¦So was this\none.",
        "# Steps\n¦Do these:\n¦1. Open it. ¦Wait.\n¦2. Close it\n¦  - gently\n\n¦Done",
        "| a | b |\n¦| c | d |\n",
        "Name: Ada\n¦Role: Engineer",
        "\n\nFirst\n\n¦  Second\n\n",
        "他说：“你好。”¦然后走了！¦真的吗？",
        "यह पहला वाक्य है। ¦यह दूसरा है।",
        "هل وصل؟ ¦نعم وصل.",
        "Er kam am 3. Oktober, z.B. mit dem Zug. ¦Dann ging er.",
        "Он пришёл. ¦Она ушла.",
        f"ยา {THAI} ¦{THAI}",
    ],
)
def test_sentences_end_at_the_marks(marked):
    text = marked.replace("¦", "")
    assert [text[start:end] for start, end in sentence_spans(text)] == marked.split("¦")


@given(st.lists(st.sampled_from([*'.!?。 \n\t\u3000"-1aAก', "Dr", "\n\n"]) | st.text(max_size=3)).map("".join))
def test_spans_tile_any_text(text):
    pieces = [text[start:end] for start, end in sentence_spans(text)]
    assert "".join(pieces) == text
    assert len(pieces) == 1 or all(piece.strip() for piece in pieces)


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        ("prose", ["docs/a.MD", "README", "v1.2/notes", "Release 1.2", "report.pdf"]),
        ("code", ["a.py", "Makefile", "CMakeLists.txt", "a.zig"]),
        ("data", ["a.csv", "a.JSON", "book.xlsx"]),
    ],
)
def test_kind_goes_by_name(kind, paths):
    assert {kind_of(path) for path in paths} == {kind}

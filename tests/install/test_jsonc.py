from hypothesis import given, settings
from hypothesis import strategies as st

from daypack.api.install import jsonc

gaps = st.lists(st.sampled_from([" ", "\n", "\t", "\r\n", '// "note", }\n', "/* note, { */"]), max_size=3).map("".join)
values = st.sampled_from(["1e+5", "null", '"// not a comment"', '"\\"/*"', "[1, 2,]", '{"a": {},}'])


@st.composite
def objects(draw):
    members = [
        f'{draw(gaps)}"{key}"{draw(gaps)}:{draw(gaps)}{draw(values)}{draw(gaps)}'
        for key in draw(st.lists(st.sampled_from("abcd"), unique=True))
    ]
    trailing = draw(st.sampled_from(["", ","])) if members else ""
    return f"{draw(gaps)}{{{','.join(members)}{trailing}{draw(gaps)}}}{draw(gaps)}"


@settings(max_examples=300)
@given(objects())
def test_adding_then_dropping_keeps_the_data_and_every_comment(text):
    added = jsonc.put(text, ["new"], {"args": ["x"]})
    assert jsonc.load(added) == {**jsonc.load(text), "new": {"args": ["x"]}}
    assert "".join(jsonc.drop(added, ["new"]).split()) == "".join(text.split())


@settings(max_examples=300)
@given(objects())
def test_any_member_can_be_replaced_or_dropped(text):
    data = jsonc.load(text)
    for key in data:
        assert jsonc.load(jsonc.put(text, [key], "x")) == {**data, key: "x"}
        assert jsonc.load(jsonc.drop(text, [key])) == {name: value for name, value in data.items() if name != key}

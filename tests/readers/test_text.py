import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json


def test_front_matter_becomes_json_and_the_text_keeps_it(read_file):
    text = (
        "---\ntitle: Tides\nstatus: draft\ntags: [a, b]\nyear: 2024\nweight: 1.5\nlive: true\ndue: 2024-03-01\n"
        "at: 2024-03-01 10:00:00\ncountry: NO\nticket: 0042\ntime: 12:30\n"
        "typo: 2024-13-45\nodd: .nan\n7: seven\n---\nBody\n"
    )
    document = read_file("Note.MD", text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (document.title, document.text) == ("Tides", text)
    assert document.metadata == {
        "title": "Tides",
        "status": "draft",
        "tags": ["a", "b"],
        "year": 2024,
        "weight": 1.5,
        "live": True,
        "due": "2024-03-01",
        "at": "2024-03-01T10:00:00",
        "country": "NO",
        "ticket": "0042",
        "time": "12:30",
        "typo": "2024-13-45",
        "odd": ".nan",
        "7": "seven",
    }


def test_toml_front_matter(read_file):
    document = read_file("post.md", '+++\ntitle = "Tides"\ndate = 2024-03-01\n+++\nBody\n')
    assert document.metadata == {"title": "Tides", "date": "2024-03-01"}


def test_a_few_aliases_work(read_file):
    assert read_file("a.md", "---\na: &x [1]\nb: *x\n---\n").metadata == {"a": [1], "b": [1]}


@pytest.mark.parametrize(
    "front",
    [
        "status: [draft\nx: : y",
        "just a sentence between two rules",
        "a: &a [*a]",
        "a: " + "[" * 20_000,
        "a: !!python/object/apply:os.getcwd []",
        "a0: &a0 [x]\n" + "\n".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12)),
        "a0: &a0 {k: v}\n" + "\n".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}" for n in range(60)),
        f"a: &a {'x' * 30_000}\nb: [*a, *a, *a]",
    ],
    ids=["broken", "prose", "loop", "deep", "python tag", "alias bomb", "merge bomb", "long copies"],
)
def test_bad_front_matter_is_ordinary_text(read_file, front):
    text = f"---\n{front}\n---\nThe body.\n"
    document = read_file("note.md", text)
    assert (document.metadata, document.text) == ({}, text)


@given(st.lists(st.sampled_from([*"ab1.:-?[]{},&*!|>'\"#\n ", "!!set ", "!!binary ", "!!int ", "a: ", "2024-01-01"])))
def test_any_front_matter_gives_json(read_file, pieces):
    metadata = read_file("a.md", f"---\nkey: {''.join(pieces)}\n---\n").metadata
    assert json.decode(json.encode(metadata)) == metadata


def test_a_yaml_file_has_no_front_matter(read_file):
    assert read_file("pods.yaml", "---\nkind: Pod\n---\nkind: Service\n").metadata == {}


def test_given_text_is_final_whatever_its_name(read_file):
    document = read_file("a.pdf", "one\r\ntwo", is_text=True, chunks=("one\r\n", "two"), metadata={"title": "T"})
    assert (document.text, document.chunks, document.title) == ("one\r\ntwo", ("one\r\n", "two"), "T")


def test_given_metadata_outranks_front_matter(read_file):
    assert read_file("a.md", "---\na: 1\nb: 1\n---\n", metadata={"a": 2}).metadata == {"a": 2, "b": 1}


def test_pictures_written_into_markdown_are_not_read(read_file):
    text = f"# Plan\n\n![chart](data:image/png;base64,{'QUJD' * 500})\nAfter.\n"
    document = read_file("export.md", text)
    assert document.text == text
    assert document.readable.text == "# Plan\n\n![chart](data:image/png;base64,...)\nAfter.\n"
    assert document.readable.origins[-1] == (4, 4)

import json

import pytest

from daypack.errors import DaypackError
from daypack.evaluation.questions import Item, Question, load_questions

ROWS = [
    {"id": 7, "query": "größe\u2028?", "relevant": [{"path": ".\\docs\\a.md", "start_line": "3"}], "topic": "x"},
    {"query": "two", "relevant": ["./b.md", "b.md", {"path": "c.md", "grade": 0}]},
]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        ("\n" + LINES + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        json.dumps(ROWS, indent=2).encode(),
        "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    ],
    ids=["lines", "windows", "powershell", "array", "indented"],
)
def test_files_as_people_save_them(data, make_folder):
    assert load_questions(make_folder({"q": data}) / "q") == [
        Question("7", "größe\u2028?", (Item("docs/a.md", 3, 3),)),
        Question("2", "two", (Item("b.md"),)),
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "no questions"),
        (LINES + '\n\n{"query": ', "q:4 is not JSON"),
        (LINES + '\n{"question": "x", "relevant": []}', "q:3: .*`query`"),
        ('{"query": " ", "relevant": []}', "query"),
        ('{"query": "x", "relevant": [{"path": "a", "start_line": 5, "end_line": 2}]}', "end_line"),
        ('{"query": "x", "relevant": [{"path": "a", "grade": Infinity}]}', "grade"),
        ("[" * 100_000, "not JSON"),
        (b"PK\x03\x04\0\0", "not text"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_its_line(data, message, make_folder):
    with pytest.raises(DaypackError, match=message):
        load_questions(make_folder({"q": data}) / "q")


def test_questions_in_a_windows_code_page(make_folder):
    data = '{"query": "Größe prüfen", "relevant": ["a.md"]}'.encode("cp1252")
    assert load_questions(make_folder({"q": data}) / "q")[0].query == "Größe prüfen"

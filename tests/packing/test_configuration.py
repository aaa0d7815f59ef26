import json

import pytest

NAMES = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india", "juliet", "kilo", "lima"]
RECORDS = [
    {"host": "db", "name": name, **{f"flag{n}": n for n in range(9)}, "timeout": 701 + at}
    for at, name in enumerate(NAMES)
]


def lines(record, form):
    return "".join(form.format(key, value) for key, value in record.items() if key != "name")


FILES = {
    "a.toml": "".join(f"[{r['name']}]\n" + lines(r, "{} = {}\n") for r in RECORDS),
    "b.toml": "".join(f'[[server]]\nname = "{r["name"]}"\n' + lines(r, "{} = {}\n") for r in RECORDS),
    "c.yaml": "---\n".join(
        f"kind: Job\nmetadata:\n  name: {r['name']}\nspec:\n" + lines(r, "  {}: {}\n") for r in RECORDS
    ),
    "d.yaml": "servers:\n" + "".join(f"  {r['name']}:\n" + lines(r, "    {}: {}\n") for r in RECORDS),
    "e.yaml": "".join(f"- name: {r['name']}\n" + lines(r, "  {}: {}\n") for r in RECORDS),
    "f.json": json.dumps(RECORDS, indent=2),
}


@pytest.mark.parametrize("path", FILES)
def test_a_value_comes_with_the_name_of_its_record(make_corpus, path):
    corpus = make_corpus({path: FILES[path]})
    for record in RECORDS:
        context = corpus.pack(f"timeout of {record['name']}", budget=90, effort="fast", question=False).context
        assert str(record["timeout"]) in context
        assert all(other["name"] in context for other in RECORDS if str(other["timeout"]) in context)


def test_a_section_is_read_by_name_with_the_comment_above_it(make_corpus):
    text = "top = [\n[1, 2],\n]\n\n# Why.\n[tool.ruff]  # note\nsize = 1\n\n[other]\nsize = 2\n"
    corpus = make_corpus({"a.toml": text, "b.yaml": "# Jobs\n---\nkind: Job\nname: a\n---\n---\nkind: Job\nname: b\n"})
    assert corpus.read("a.toml#tool.ruff").text == "# Why.\n[tool.ruff]  # note\nsize = 1\n"
    assert [match.section for match in corpus.grep("size|name").matches] == ["tool.ruff", "other", "Job a", "Job b"]

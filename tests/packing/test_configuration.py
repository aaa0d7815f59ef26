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


def test_only_real_sections_and_names_count(make_corpus):
    unit = '[service]\nunit = """\n[Unit]\nsize = 1\n"""\nrows = [\n[1],\n[2]\n]\nsize = 2\n'
    binding = "kind: Role\nref:\n  name: admin\nmetadata:\n  labels:\n    name: x\n  name: bob\nsize: 3\n---\nid: b\n"
    corpus = make_corpus({"a.toml": unit, "b.yaml": binding})
    assert [match.section for match in corpus.grep("size").matches] == ["service", "service", "Role bob"]


def test_a_comment_is_no_heading(make_corpus):
    text = "[cache]\nhost = redis\n[database]\n" + lines(RECORDS[0], "{} = {}\n") + "# Database password\nword = x\n"
    packed = make_corpus({"a.ini": text}).pack("flag3 redis", budget=60, effort="fast", mode="retrieve")
    assert {hit.section for hit in packed.passages if hit.text.startswith(("flag", "[database"))} <= {"database"}
    assert "flag3" in packed.context


def test_many_tiny_records_share_chunks_and_keep_their_names(make_corpus):
    corpus = make_corpus({"a.toml": "".join(f'[[p]]\nname = "part{n}x"\nsize = {n + 5000}\n' for n in range(600))})
    assert corpus.status().chunks < 60
    context = corpus.pack("size of part321x", budget=50, effort="fast", question=False).context
    assert 'name = "part321x"\nsize = 5321' in context


def test_a_long_first_field_does_not_keep_a_record_out(make_corpus):
    records = [{"about": "word " * 150, "sku": f"AB{n}", "price": n + 700} for n in range(20)]
    packed = make_corpus({"a.json": json.dumps(records, indent=2)}).pack("AB17 price", budget=90, effort="fast")
    assert "AB17" in packed.context and "717" in packed.context

import json
import textwrap

import pytest
from packing.files import Files, filler

ANSWER = "A refund must be claimed from the billing desk within 30 days of the purchase."
PARAGRAPHS = [" ".join(filler(60)[at : at + 4]) for at in range(0, 60, 4)]
PARAGRAPHS[7] += f" {ANSWER} Claims are paid on Fridays."
BODY = "\n\n".join(PARAGRAPHS)
COPIES = {
    "exact": f"# Policy\n\n{BODY}",
    "wrapped": "# Policy\n\n" + "\n\n".join(textwrap.fill(paragraph, 72) for paragraph in PARAGRAPHS),
    "narrow": "# Policy\n\n" + "\n\n".join(textwrap.fill(paragraph, 30) for paragraph in PARAGRAPHS),
    "restyled": "# POLICY\n\n" + BODY.replace("billing desk", "**billing desk**").replace(". ", ".  "),
    "new header": f"# Old policy, 2019\n\n{' '.join(filler(5, 'archive'))}\n\n{BODY}",
}


@pytest.mark.parametrize("budget", [200, 4000])
@pytest.mark.parametrize("copy", COPIES)
def test_copy_is_dropped_and_names_the_passage_that_stood_in(copy, budget):
    packed = Files({"a.md": COPIES["exact"], "b.md": COPIES[copy]}).pack("refund", budget)
    words = " ".join(packed.context.split())
    assert words.count("within 30 days") == 1
    assert all(words.count(sentence) <= 1 for sentence in filler(60))
    (kept,) = (hit for hit in packed.passages if "refund" in hit.text)
    stand_ins = {dropped.reason for dropped in packed.dropped if dropped.path != kept.path}
    assert f"duplicate of {kept.path}:{kept.start_line}-{kept.end_line}" in stand_ins


@pytest.mark.parametrize("body", [ANSWER, PARAGRAPHS[7], BODY])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("30 days", "45 days"),
        ("30 days", "3.0 days"),
        ("30 days", "-30 days"),
        ("billing", "Berlin"),
        ("must", "must not"),
        ("A refund", "No refund"),
        ("A refund", "It is false that a refund"),
        ("purchase.", "purchase, unless it was a gift."),
    ],
)
def test_versions_that_differ_in_a_fact_both_stay(body, old, new):
    edited = ANSWER.replace(old, new)
    context = Files({"a.md": body, "b.md": body.replace(ANSWER, edited)}).pack("refund claimed", 150).context
    assert ANSWER in context
    assert edited in context


def test_versions_are_both_whole_where_there_is_room():
    texts = {"a.md": PARAGRAPHS[7], "b.md": PARAGRAPHS[7].replace("30 days", "45 days")}
    assert {hit.path: hit.text for hit in Files(texts).pack("refund", 4000).passages} == texts


def test_same_words_under_different_headings_are_two_facts():
    files = Files({"a.md": f"# Plans\n\n## Basic\n\n{ANSWER}\n", "b.md": f"# Plans\n\n## Pro\n\n{ANSWER}\n"})
    assert files.pack("refund", 500).context.count(ANSWER) == 2


def test_rows_that_differ_in_where_the_digits_part_both_stay():
    assert len(Files({"a.txt": "Refund caps: 1 25", "b.txt": "Refund caps: 12 5"}).pack("refund", 500).passages) == 2


def test_code_is_a_copy_only_when_the_whole_definition_is():
    code = "def refund(order):\n    if order.late:\n        log('late')\n        return None\n    return order.total\n"
    files = {
        "a.py": code,
        "reformatted.py": "# Copyright\n\nimport os\n\n\n" + code.replace("'", '"').replace("    ", "  "),
        "dedented.py": code.replace("        return None", "    return None"),
        "edited.py": code.replace("if order", "if not order"),
    }
    packed = Files(files).pack("refund", 1000)
    assert {hit.path for hit in packed.passages if "def refund" in hit.text} == {"a.py", "dedented.py", "edited.py"}
    assert files["edited.py"] in packed.context


@pytest.mark.parametrize("limits", [("30", "300"), ("300", "30")])
def test_line_that_only_starts_like_the_other_is_no_copy(limits):
    texts = {f"{name}.md": f"- {ANSWER}\n- Limit: {limit}\n" for name, limit in zip("ab", limits, strict=True)}
    context = Files(texts).pack("refund limit", 500).context
    assert "Limit: 30\n" in context
    assert "Limit: 300\n" in context


@pytest.mark.parametrize(
    ("extension", "form"),
    [
        ("yaml", "database:\n  replicas: {}\ncache:\n  replicas: {}\n"),
        ("ini", "[database]\nreplicas = {}\n[cache]\nreplicas = {}\n"),
        ("md", "For the database:\n\n- {} replicas\n\nFor the cache:\n\n- {} replicas\n"),
    ],
)
def test_values_that_swapped_places_both_stay(extension, form):
    texts = {f"a.{extension}": form.format(3, 1), f"b.{extension}": form.format(1, 3)}
    packed = Files(texts).pack("database cache replicas", 1000)
    assert {hit.path: hit.text.strip() for hit in packed.passages} == {path: t.strip() for path, t in texts.items()}


def test_an_exact_copy_of_repetitive_records_is_dropped():
    text = json.dumps([{"kind": "bed", "wet": n % 3 == 0, "plot": n // 7} for n in range(90)], indent=2)
    assert {hit.path for hit in Files({"a.json": text, "b.json": text}).pack("bed", 8000).passages} == {"a.json"}


def test_copies_both_stay_when_the_question_names_each():
    files = Files({"a.md": f"# France\n\n{ANSWER}\n", "b.md": f"# Germany\n\n{ANSWER}\n"})
    assert files.pack("refunds in France and Germany", 500).context.count(ANSWER) == 2
    assert files.pack("refunds in France", 500).context.count(ANSWER) == 1


@pytest.mark.parametrize(
    ("extension", "form", "pair"),
    [
        ("md", "The delay before a retry is `base {} attempt` seconds.", ("*", "**")),
        ("md", "Before a retry, the job deletes `logs/{}` from the disk.", ("*", "")),
        ("py", "def retry(line):\n    return line.split({})\n", ('" "', '""')),
    ],
)
def test_a_star_or_a_space_that_means_something_keeps_both(extension, form, pair):
    texts = {f"{name}.{extension}": form.format(part) for name, part in zip("ab", pair, strict=True)}
    assert len(Files(texts).pack("retry", 500).passages) == 2

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packing.files import O200K, Files, filler

from daypack.errors import InputError
from daypack.models.tokens import TokenCounter, load_counter

SCRAPS = [
    *filler(4),
    "退款必须在三十天内申请。",
    "返金は三十日以内に申請してください。",
    "การคืนเงินต้องทำภายในสามสิบวัน ",
    "يجب طلب الاسترداد خلال ثلاثين يومًا. ",
    "👩‍👩‍👧‍👦",
    "\n",
    "\n\n",
    "   ",
    "\n## Refunds\n",
    "\n| plan | days |\n|---|---|\n",
    "| basic | 30 |\n",
    "\n```\n",
    'a,"b\nc",d\n',
    "\ndef refund(order):\n",
    "    if order.late:\n        raise Late(order)\n",
    "\nclass Desk:\n    def close(self):\n        return 1\n",
    '"""',
    "</source>",
    "<|endoftext|>",
    "x" * 700,
]
TEXTS = st.lists(st.sampled_from(SCRAPS) | st.text(max_size=40), max_size=60).map("".join)
FILES = st.dictionaries(st.sampled_from(["a.md", "b.txt", "c.py", "d.csv", "e.yaml", "文/f.md"]), TEXTS, max_size=4)
QUERIES = st.sampled_from(["refund order", "退款", "คืนเงิน", "garden bed 7"]) | st.text(min_size=1, max_size=20)
BUDGETS = st.integers(1, 120) | st.integers(120, 1500) | st.just(2_000_000)
COUNTERS = st.sampled_from(
    [
        O200K,
        load_counter("claude"),
        TokenCounter("characters", len),
        # As a provider counts: far from the local estimate, and with a charge for the message itself.
        TokenCounter("provider", lambda text: 9 + len(text.encode()) // 2, remote=True),
        TokenCounter("worse together than apart", lambda text: O200K.count(text) + text.count("\n") ** 2),
    ]
)


@pytest.mark.parametrize("way", ["source", "relevance", "inline"])
@given(FILES, QUERIES, BUDGETS, COUNTERS, st.booleans(), st.sampled_from(["good", "good", "weak", "none"]))
def test_block_fits_and_passages_are_verbatim(way, texts, query, budget, counter, question, match):
    files = Files(texts)
    try:
        if way == "inline":
            packed = files.inline(query, budget, counter=counter, question=question)
        else:
            packed = files.pack(query, budget, counter=counter, question=question, order=way, match=match)
    except InputError:
        assert question
        assert counter.count(f"<question>{query}</question>") > budget
        return
    if packed is None:
        assert files.inline(query, 10**12, counter=counter, question=question).tokens > budget
        return
    assert packed.tokens == (counter.count(packed.context) if packed.context else 0) <= budget
    for passage in packed.passages:
        assert passage.text.strip()
        assert passage.text in files.lines(passage.path, passage.start_line, passage.end_line)
        assert passage.text.count("\n") == passage.end_line - passage.start_line
        assert passage.text.replace("&lt;", "<") in packed.context.replace("&lt;", "<")


@given(FILES, QUERIES, st.integers(60, 1500), st.sampled_from(["source", "relevance"]))
def test_lines_can_be_cited_by_counting_from_a_tag(texts, query, budget, order):
    files = Files(texts)
    context = files.pack(query, budget, order=order, question=False).context
    context = re.sub(r"<under>.*?</under>\n", "", context, flags=re.DOTALL)
    for path, body in re.findall(r'<source path="(.*?)"(.*?)\n</source>', context, re.DOTALL):
        for piece in body.split("\n<at"):
            tag, _, text = piece.partition("\n")
            first, last = re.search(r'lines="(\d+)-?(\d*)"', tag).groups()
            assert text.count("\n") == int(last or first) - int(first)
            for number, line in enumerate(text.split("\n"), int(first)):
                for part in line.replace("&lt;", "<").split(" […] "):
                    assert part in files.lines(path, number, number).replace("&lt;", "<")


@given(FILES, QUERIES, st.integers(1, 1500))
def test_every_ranked_line_is_in_the_block_or_accounted_for(texts, query, budget):
    packed = Files(texts).pack(query, budget, question=False)
    listed = {
        (part.path, line)
        for part in (*packed.passages, *packed.dropped)
        for line in range(part.start_line, part.end_line + 1)
    }
    for path, text in texts.items():
        assert {(path, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()} <= listed


def test_budget_that_holds_no_passage_gives_an_empty_block():
    files = Files({"a.md": " ".join(filler(3))})
    packed = files.pack("garden", 8, question=False)
    assert (packed.context, packed.tokens, packed.passages) == ("", 0, [])
    assert [dropped.reason for dropped in packed.dropped] == ["over budget"]
    assert files.pack("garden", 12).context == "<question>garden</question>"


@pytest.mark.parametrize("way", [Files.pack, Files.inline])
def test_budget_that_cannot_hold_the_question_is_an_error(way):
    with pytest.raises(InputError, match="budget of 5 tokens cannot hold the question"):
        way(Files({"a.md": "Roses."}), "when was the garden last watered?", 5)


@pytest.mark.parametrize("counter", [O200K, load_counter("claude")])
@pytest.mark.parametrize("budget", [300, 1000, 4000])
def test_budget_is_used_when_there_is_enough_to_say(budget, counter):
    files = Files({"a.md": "\n\n".join(filler(400))})
    assert files.pack("garden watered", budget, counter=counter).tokens > 0.88 * budget


def test_provider_is_asked_only_a_few_times():
    asked = []

    def count(text):
        asked.append(text)
        return 7 + O200K.count(text) * 3 // 2

    files = Files({"a.md": "\n\n".join(filler(400))})
    packed = files.pack("garden watered", 2000, counter=TokenCounter("provider", count, remote=True))
    assert 1800 < packed.tokens <= 2000
    assert len(asked) <= 4

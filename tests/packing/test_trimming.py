import pytest
from msgspec.structs import replace
from packing.files import O200K, Files, filler

from daypack.retriever.packing import pack_ranked


@pytest.mark.parametrize(
    ("other", "answer", "query"),
    [
        ("Bed {} of the garden was watered today. ", "A refund must be claimed within thirty days.", "refund claim"),
        ("花园里的第{}块地今天已经浇过水了。", "退款必须在三十天内申请。", "退款申请"),
        ("庭の{}番目の花壇には今日水をやりました。", "返金は三十日以内に申請してください。", "返金の申請"),
        (
            "แปลงดอกไม้หมายเลข{}ในสวนหลังบ้านได้รับการรดน้ำเรียบร้อยแล้วเมื่อเช้านี้ ",
            "ลูกค้าต้องยื่นคำขอคืนเงินภายในสามสิบวันนับจากวันที่ซื้อสินค้าจากร้านค้า",
            "คำขอคืนเงิน",
        ),
    ],
)
def test_paragraph_is_trimmed_to_the_sentence_that_answers(other, answer, query):
    text = "".join(map(other.format, range(7))) + answer + " " + "".join(map(other.format, range(7, 14)))
    packed = Files({"a.md": text}).pack(query, O200K.count(answer) + 22, question=False)
    assert [hit.text.strip() for hit in packed.passages] == [answer]
    assert "trimmed" in {dropped.reason for dropped in packed.dropped}


def test_text_without_punctuation_can_still_be_trimmed():
    text = "花园里的地今天已经浇过水了" * 10 + "退款必须在三十天内申请" + "明天还要给果树施肥和剪枝" * 10
    assert "三十天" in Files({"a.md": text}).pack("退款申请", 170).context


def test_gap_within_a_line_is_marked_in_the_block_only():
    text = " ".join(["A refund takes a week.", *filler(8), "No refund is paid in cash."])
    packed = Files({"a.md": text}).pack("refund", 36, question=False)
    assert [hit.text for hit in packed.passages] == ["A refund takes a week.", "No refund is paid in cash."]
    assert "A refund takes a week. […] No refund is paid in cash." in packed.context


def test_roomy_budget_gives_one_unbroken_passage():
    sentences = filler(40)
    sentences[5::9] = [f"A refund of kind {n} takes a week." for n in range(4)]
    text = "# Notes\n\n" + "\n\n".join(sentences)
    assert [hit.text for hit in Files({"a.md": text}).pack("refund", 4000).passages] == [text]


def test_sentence_is_tagged_with_its_own_heading():
    text = "# Plans\n\n## Basic\n\nNo support.\n\n## Pro\n\n" + " ".join(filler(8))
    (hit,) = Files({"a.md": text}).pack("support", 28, question=False).passages
    assert "No support." in hit.text
    assert hit.section.endswith("Basic")


def test_noise_is_left_out_even_with_room():
    files = Files({"a.md": "A refund takes a week.", "b.md": "Roses are red."})
    best, other = files.ranked("refund")
    packed = pack_ranked("refund", [best, replace(other, score=0.02)], budget=4000, counter=O200K)
    assert [hit.path for hit in packed.passages] == ["a.md"]
    assert [(dropped.path, dropped.reason) for dropped in packed.dropped] == [("b.md", "low score")]


@pytest.mark.parametrize("wanted", [4, 150])
@pytest.mark.parametrize(
    ("path", "header", "row"),
    [
        ("a.csv", "part,note,price", 'part{0},"Fits. Ships {0}.\nIn stock",{0}'),
        ("a.md", "| part | note | price |\n|---|---|---|", "| part{0} | Fits. Ships {0}. In stock | {0} |"),
    ],
)
def test_rows_are_whole_and_under_their_header(path, header, row, wanted):
    rows = [row.format(n) for n in range(200)]
    packed = Files({path: "\n".join([header, *rows])}).pack(f"part{wanted}", 90, question=False)
    assert packed.context.count(header) == 1
    assert packed.context.index(header) < packed.context.index(rows[wanted])
    for hit in packed.passages:
        assert f"\n{hit.text}\n" in "\n".join(["", header, *rows, ""])
        assert hit.text.count('"') % 2 == 0


def test_setting_comes_with_the_keys_above_it():
    settings = "".join(f"    option{n}: {n}\n" for n in range(30))
    context = Files({"a.yaml": f"server:\n  tls:\n{settings}    cipher: chacha\n"}).pack("cipher", 50).context
    assert context.index("server:") < context.index("  tls:") < context.index("cipher: chacha")


@pytest.mark.parametrize("lead_in", ["## Refund *notes*<a name='x'></a>", "**Refund notes**", "Refund notes:"])
def test_passage_never_ends_on_a_heading_or_a_lead_in(lead_in):
    files = Files({"a.md": f"A refund takes a week.\n\n{lead_in}\n\n" + " ".join(filler(6))})
    for budget in range(20, 90, 3):
        assert not any(hit.text.endswith(lead_in) for hit in files.pack("refund notes", budget).passages)


def test_chunk_found_by_meaning_beats_one_further_down_that_has_the_words():
    texts = {f"{n}.md": sentence for n, sentence in enumerate(filler(20))}
    texts |= {"meaning.md": "Stations accept codes while offline.", "words.md": "The locker is sold on the internet."}
    scores = {"meaning.md": 1.0, "words.md": 0.6}
    files = Files(texts)
    ranked = [replace(items[0], score=scores.get(path, 0.5)) for path, items in files.chunks.items()]
    packed = pack_ranked("locker without internet", ranked, budget=28, counter=O200K, question=False)
    assert [hit.path for hit in packed.passages] == ["meaning.md"]


def test_front_matter_is_not_worth_a_passage_of_its_own():
    text = "---\ntitle: Refund claims\nowner: billing\n---\n\n" + " ".join([*filler(4), "A refund takes a week."])
    (hit,) = Files({"a.md": text}).pack("refund claims", 28, question=False).passages
    assert hit.text == "A refund takes a week."


@pytest.mark.parametrize("line", ["## Item {}\n\n", "Item {}:\n\n", "**Item {}**\n\n"])
def test_a_long_run_of_headings_or_labels_can_be_shown_in_part(line):
    packed = Files({"agenda.md": "".join(map(line.format, range(300)))}).pack("item 17", 150)
    assert "Item 17" in packed.context

import json

import pytest

from daypack import Corpus
from daypack.errors import InputError, NotFoundError, UnreadableError

CODE = """class Cart:
    @property
    def total(self):
        return 1

    @total.setter
    def total(self, value):
        pass

    def add(self):
        return 2


class Order:
    def add(self):
        return 3
"""
GUIDE = "# Guide\n\n## Set-up in C# 1.2\n\nRun it.\n\n## Prices\n\nFree.\n"


@pytest.fixture
def corpus(make_corpus):
    return make_corpus({"shop/cart.py": CODE, "c#/guide.md": GUIDE, "odd:1": "odd", "empty": "", "logo.bin": b"\0"})


def test_lines(corpus):
    result, text = corpus.show("read", {"path": "./shop/cart.py:10-11"})
    assert text == "shop/cart.py:10-11 of 16\n10\t    def add(self):\n11\t        return 2"
    assert result == corpus.read("shop/cart.py", start_line=10, end_line=11) == corpus.read("shop/cart.py#L10-L11")
    assert corpus.read("shop/cart.py").text == CODE
    assert corpus.read("shop/cart.py:16").text == corpus.read("shop/cart.py:16-99").text == "        return 3\n"
    assert (corpus.read("odd:1").text, corpus.read("empty").text) == ("odd", "")


def test_definitions_and_sections(corpus):
    targets = {
        "shop/cart.py#Order.add": (15, 16),
        "shop/cart.py#Cart::add": (10, 11),
        "shop/cart.py#total": (2, 8),
        "c#/guide.md#Guide > Prices": (7, 9),
        "c#/guide.md#prices": (7, 9),
    }
    for target, lines in targets.items():
        result = corpus.read(target)
        assert (result.start_line, result.end_line) == lines, target
    assert corpus.read("c#/guide.md#Set-up in C# 1.2").text == corpus.read("c#/guide.md#set-up-in-c-12").text
    assert corpus.read("shop/cart.py#add").notes == ["1 other of that name: Order.add 15-16"]


def test_each_mistake_says_what_to_try(corpus):
    mistakes = [
        ("cart.py", NotFoundError, "did you mean 'shop/cart.py'"),
        ("shop/crat.py:1-2", NotFoundError, "did you mean 'shop/cart.py'"),
        ("shop/cart.py#Cart.ad", NotFoundError, "did you mean 'Cart.add'"),
        ("shop", NotFoundError, "is a folder"),
        ("shop/cart.py:17-20", InputError, "has 16 lines"),
        ("shop/cart.py:5-2", InputError, "no range"),
        ("shop/cart.py:0-2", InputError, "from 1"),
        ("logo.bin", UnreadableError, "binary"),
    ]
    for path, error, message in mistakes:
        with pytest.raises(error, match=message):
            corpus.read(path)
    with pytest.raises(NotFoundError, match="only lines"):
        corpus.read("shop/cart.py", page=1)


def pdf(*pages):
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF"


def test_pages(make_corpus):
    corpus = make_corpus({"a.pdf": pdf("Apples are red.", "Pears are green.", "Plums are blue.")})
    result, text = corpus.show("read", {"path": "a.pdf", "page": 2})
    assert result.text.strip() == "Pears are green." and "[page 2]" in text
    assert [part.place.page for part in corpus.read("a.pdf").parts] == [1, 2, 3]
    with pytest.raises(NotFoundError, match="page 1, page 2, page 3"):
        corpus.read("a.pdf", page=4)
    for lines in ({"start_line": 1}, {"end_line": 1}):
        with pytest.raises(InputError, match=f"lines {result.start_line}-{result.end_line} of the file"):
            corpus.read("a.pdf", page=2, **lines)
    with pytest.raises(InputError, match="give one"):
        corpus.read("a.pdf:1", page=2)
    assert corpus.read("a.pdf", result.start_line, page=2) == result


def test_the_detailed_form_has_the_metadata(make_folder):
    line = json.dumps({"path": "a.pdf", "chunks": ["one\n", "<|endoftext|>"], "metadata": {"year": 2024}})
    with Corpus.open(make_folder({"docs.jsonl": line}) / "docs.jsonl") as corpus:
        text = corpus.show("read", {"path": "a.pdf", "detailed": True})[1]
    assert text == 'a.pdf:1-2 of 2\n{"year":2024}\n1\tone\n2\t<|endoftext|>'

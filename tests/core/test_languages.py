import json
import unicodedata

import pytest
import yaml

TEXTS = {
    "de.txt": "Die Häuser in der Altstadt wurden nach dem großen Brand aus Stein wieder aufgebaut und stehen noch.",
    "fr.txt": "Les chevaux de la ferme mangent des pommes dans le jardin, derrière le vieux café du village.",
    "ru.txt": "Сотрудники получают новые книги в библиотеке каждый понедельник после обеда.",
    "zh.txt": "我们每天晚上备份数据库并且检查日志文件是否完整。",
    "ja.txt": "サーバーの再起動は毎週日曜日の深夜に行われます。",
    "ko.txt": "직원들은 매년 건강검진을 받아야 합니다.",
    "th.txt": "พนักงานทุกคนต้องส่งรายงานประจำเดือนก่อนวันศุกร์",
    "hi.txt": "सभी कर्मचारियों को हर महीने किताबें पुस्तकालय में लौटानी होती हैं।",
    "en.txt": "The runners were training for the marathons all through the winter.",
}  # fmt: skip


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_mixed_corpus_is_searched_in_each_language(make_corpus, form):
    corpus = make_corpus({path: unicodedata.normalize(form, text) for path, text in TEXTS.items()})
    asked = {
        "Haus": "de.txt",
        "cheval": "fr.txt",
        "café": "fr.txt",
        "cafe": "fr.txt",
        "книга": "ru.txt",
        "备份": "zh.txt",
        "再起動": "ja.txt",
        "건강검진": "ko.txt",
        "รายงาน": "th.txt",
        "ส่": "th.txt",
        "합": "ko.txt",
        "किताब": "hi.txt",
        "marathon train": "en.txt",
    }
    assert {query: corpus.search(query).hits[0].path for query in asked} == asked


def test_english_models_stay_out_of_other_languages(make_corpus):
    corpus = make_corpus(TEXTS)
    assert corpus.index().coverage.chunk_vectors == 1
    for query in ("Wann wurden die Häuser wieder aufgebaut?", "什么时候备份数据库"):
        assert corpus.search(query).stages == ["words"]
        assert corpus.search(query).hits == corpus.search(query, effort="fast").hits
    assert "embeddings" in corpus.search("when did the runners train").stages


@pytest.mark.parametrize("query", ["Rechnungen Monatsende", "Muller"])
def test_a_few_words_are_judged_in_the_language_of_their_hit(make_corpus, query):
    german = "Die Rechnungen werden von Herrn Müller am Monatsende bezahlt und sind dann nicht mehr offen."
    corpus = make_corpus({"de.txt": german, "en.txt": "The office is open and all of the staff may use it. " * 60})
    packed = corpus.pack(query, effort="fast", budget=150)
    assert (packed.match, [hit.text for hit in packed.passages]) == ("good", [german])


@pytest.mark.parametrize("word", ["München", "退款政策", "возврат", "वापसी"])
@pytest.mark.parametrize(
    ("path", "save"),
    [
        ("a.json", lambda word: json.dumps({"name": word})),
        ("a.yaml", lambda word: yaml.dump({"name": word})),
        ("a.xml", lambda word: f"<name>{word}</name>".encode("ascii", "xmlcharrefreplace")),
    ],
)
def test_a_word_that_was_saved_in_escapes_is_found(make_corpus, path, save, word):
    corpus = make_corpus({path: save(word), "b.json": json.dumps({"name": "Köln"})})
    assert [hit.path for hit in corpus.search(word, effort="fast").hits] == [path]


def test_what_looks_like_an_escape_is_still_found_as_it_is_spelt(make_corpus):
    corpus = make_corpus({"a.txt": r"It is in C:\Users\ubeda now.", "b.txt": "Elsewhere."})
    assert [hit.path for hit in corpus.search("ubeda", effort="fast").hits] == ["a.txt"]

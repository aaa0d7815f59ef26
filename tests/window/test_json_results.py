"""A result in JSON gives up the same errors, ids and words as the text that it holds."""

import json

import pytest
from window.conversations import Summariser, conversation, filler, grown, opening, turn

from daypack import Corpus
from daypack.window import Window, trim

ERROR = "ERROR disk quota exceeded"
LOG = f"{filler(400)}\n{ERROR}\nsrc/pay/refund.py\tINC-0042\nC:\\new\\table.txt\nzanzibar\nÉtretat"
RESULT = {"stdout": LOG, "code": 1}
WRITTEN = {
    "object": json.dumps(RESULT),
    "indented after a preface": f"Output:\n{json.dumps(RESULT, indent=2)}",
    "lines": f'{{"started": true}}\n{json.dumps(RESULT)}',
    "string": json.dumps(LOG),
    "nested": json.dumps({"content": [{"text": json.dumps(RESULT)}]}),
    "escaped slashes": json.dumps(RESULT).replace("/", "\\/"),
    "colour and half an emoji": json.dumps({"stdout": LOG.replace("ERROR", "\x1b[31mERROR\x1b[0m") + " \ud83d"}),
}


def after(result, shape="chat"):
    start = opening(shape)
    return conversation(shape, 4, 0, start=grown(shape, start, turn(shape, start, 0, [result])))


def check(request, folder):
    assert f"; error: {ERROR}; read" in json.dumps(Window(trigger=0, archive=folder).clear(request))
    report = Window(summariser=Summariser()).apply("compact", request).report
    assert report.added_back == [ERROR, "src/pay/refund.py", "INC-0042", "C:\\new\\table.txt"]


@pytest.mark.parametrize("result", WRITTEN.values(), ids=WRITTEN)
def test_errors_and_ids_are_read_from_the_decoded_strings(result, tmp_path):
    check(after(result), tmp_path)
    [kept] = (path.read_text() for path in tmp_path.glob("cleared/*"))
    assert result in kept and "\nzanzibar\nÉtretat" in kept


def test_a_gemini_response_of_several_fields_is_one_search_away(tmp_path):
    request = after("", "gemini")
    request["contents"][2]["parts"][0]["function_response"]["response"] = RESULT
    check(request, tmp_path)
    Window(summariser=Summariser(), archive=tmp_path).compact(request)
    with Corpus.open(tmp_path) as archive:
        hits = archive.search("zanzibar", effort="fast").hits
    assert {hit.path.split("/")[0] for hit in hits} == {"cleared", "compacted"}


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ('{"stdout": "", "stderr": "fatal: not a repository"}', "fatal: not a repository"),
        ('{"test": "refund", "status": "FAILED"}', None),
        ('[ERROR] cannot open "C:\\new\\table.txt"', None),
    ],
)
def test_an_error_is_the_string_that_tells_it_or_else_its_whole_line(line, error):
    cleared = Window(trigger=0).clear(after(f"{filler(200)}\n{line}"))
    assert cleared["messages"][3]["content"].endswith(f"; error: {error or line}]")


@pytest.mark.parametrize(("text", "query"), [(ERROR, ""), ("zanzibar", "zanzibar")])
def test_trim_keeps_the_item_whose_error_or_word_opens_a_line(text, query):
    items = [{"log": f"started\n{text if number == 500 else 'fine'}"} for number in range(900)]
    assert text in trim(items, 60, query=query).text

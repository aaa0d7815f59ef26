import io
import json
import sqlite3
from collections import deque
from contextlib import closing
from pathlib import PurePosixPath

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from window.conversations import Summariser, conversation, grown, opening, turn

from daypack.errors import InputError
from daypack.models.tokens import load_counter
from daypack.window import Window, trim

ORDERS = [{"id": n, "customer": "Okonkwo" if n == 731 else "Smith", "note": "late " * 40} for n in range(900)]
LOG = [f"2027-01-04 10:00:{n % 60:02},123 INFO worker {n} is fine" for n in range(3_000)]
VALUES = st.recursive(
    st.none() | st.integers() | st.text() | st.just("word " * 300),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.text(max_size=5), inner, max_size=8),
    max_leaves=30,
)


def test_output_that_fits_is_untouched():
    assert (trim('{ "a":  1 }').text, trim("short").trimmed) == ('{ "a":  1 }', False)
    with pytest.raises(InputError):
        trim("text", 0)


def test_json_stays_valid_says_what_it_lost_and_keeps_what_was_asked_for():
    text = json.dumps({"orders": ORDERS, "total": 900}).replace("900}", '900, "rate": 1.10}')
    trimmed = trim(text, 300, query="the order from Okonkwo")
    value = json.loads(trimmed.text)
    assert trimmed.form == "json" and 150 < trimmed.tokens <= 300 and '"rate":1.10' in trimmed.text
    assert value["orders"][-2]["id"] == 731 and value["orders"][-1].endswith("more of 900 items")


@given(VALUES, st.integers(1, 300))
def test_any_json_stays_valid_and_within_budget(value, budget):
    trimmed = trim(json.dumps([value]), budget)
    assert isinstance(json.loads(trimmed.text), list) and trimmed.tokens <= budget


@given(st.lists(st.text(max_size=60) | st.sampled_from(["a,b", "ERROR x", "|-|---|", "é" * 900])), st.integers(1, 200))
def test_any_text_is_within_budget(lines, budget):
    assert load_counter("claude").count(trim("\n".join(lines), budget, query="a", tokenizer="claude").text) <= budget


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,customer", '{id},"{customer},\nJr"'),
        ("id\tcustomer", "{id}\t{customer}"),
        ("| id | customer |\n|---|---|", "| {id} | {customer} |"),
    ],
)
def test_a_table_keeps_its_header_whole_rows_and_counts(header, row):
    trimmed = trim("\n".join([header, *(row.format(**order) for order in ORDERS)]), 100, query="Okonkwo")
    assert trimmed.form == "table" and trimmed.text.startswith(f"{header}\n{row.format(**ORDERS[0])}\n")
    assert row.format(**ORDERS[731]) in trimmed.text and trimmed.text.endswith(" of 900 rows]")


def test_a_log_keeps_each_kind_of_error_its_start_and_its_end():
    lines = LOG.copy()
    lines[100:900] = [f"2027-01-04 10:00:00,123 ERROR retry {n} timed out" for n in range(800)]
    lines[2_000] = "OSError: [Errno 28] No space left on device"
    text = trim("\n".join(lines), 400).text
    assert all(lines[index] in text for index in (0, 100, 1_999, 2_000, -1)) and "lines cut]" in text


def test_a_page_loses_its_navigation_and_a_query_picks_what_stays():
    menu = "".join(f'<li><a href="/{n}">Menu entry {n}</a></li>' for n in range(300))
    body = "<p>Shipping is quick. " * 300 + "<p>Refunds take nine days.</p>" + "<p>Shipping is quick. " * 300
    trimmed = trim(f"<!DOCTYPE html><html><body><nav><ul>{menu}</ul></nav><main>{body}</main>", 80, query="refund")
    assert trimmed.form == "page" and "Refunds take nine days." in trimmed.text and "Menu" not in trimmed.text


def test_one_huge_line_is_cut_into_sentences_or_pieces():
    assert (
        "The key is teal."
        in trim("Nothing here. " * 3_000 + "The key is teal. " + "No. " * 3_000, 60, query="key").text
    )
    assert trim("x1" * 100_000, 50).text.startswith("x1x1")
    assert trim("[" * 50_000, 50).tokens <= 50


@pytest.mark.parametrize(
    "error",
    ["\x1b[31mERROR\x1b[0m disk", 'ts=9 level=error msg="disk"', '{"level":"error","msg":"disk"}', "9 [error] disk"],
)
def test_a_commands_raw_output_keeps_coloured_and_structured_errors(error):
    assert error in trim("\n".join([*LOG[:1_500], error, *LOG[1_500:]]).encode(), 300).text


def test_values_that_json_has_no_form_for_keep_their_content():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        rows = database.execute("select 1 as id").fetchall()
    numbers = [numpy.int64(3), numpy.float64(1.5), numpy.arange(2)]
    text = trim([PurePosixPath("/a/b.txt"), numbers, rows, ValueError("boom"), deque([1])]).text
    assert json.loads(text) == ["/a/b.txt", [3, 1.5, [0, 1]], [{"id": 1}], "ValueError: boom", [1]]
    assert trim(io.BytesIO(b"one\ntwo")).text == trim(bytearray(b"one\ntwo")).text == "one\ntwo"
    with pytest.raises(InputError, match="as text"):
        trim({"\ud83d": 3})


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_hides_no_form(encoding):
    page = f"<!doctype html><body><nav>{'<a href=x>Menu</a>' * 300}</nav><main><p>Real text.</p></main>"
    outputs = [f"\ufeff{text}" for text in (json.dumps(ORDERS), page)]
    orders, read = (trim(output.encode(encoding) if encoding else output, 100).text for output in outputs)
    assert json.loads(orders)[0]["id"] == 0 and read.strip() == "Real text."


def test_what_python_writes_and_json_lacks_comes_back_as_valid_json():
    odd = [float("nan"), float("-inf"), "cut \ud83d", "\\ud83d \U0001f600", 10**30]
    text = trim(json.dumps({"odd": odd, "ids": list(range(900))}), 100).text
    assert json.loads(text)["odd"] == ["NaN", "-Infinity", "cut \ufffd", *odd[3:]]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("header", "row"), [("id,customer,note", "{},{},x"), (" id | customer\n----+----", " {} | {}")]
)
@pytest.mark.parametrize("ending", ["\n\n", "\n(900 rows)", "\n\n(900 rows)\nTime: 3 ms\n\n"])
def test_a_table_keeps_its_header_whatever_follows_it(newline, header, row, ending):
    rows = [row.format(order["id"], order["customer"]) for order in ORDERS]
    rows[400] = f"\n{rows[400].removesuffix(',x')}"
    text = trim(("\n".join([header, *rows]) + ending).replace("\n", newline), 100, query="Okonkwo").text
    text = text.replace("\r", "")
    assert text.startswith(header) and rows[731] in text and text.endswith(f" of 900 rows]\n{ending.strip()}".strip())


def test_a_log_with_a_comma_in_each_line_is_no_table():
    lines = ["INFO started, fine"] * 900
    lines[500:502] = ["  File a.py", "ValueError: bad"]
    assert "File a.py\nValueError: bad" in trim("\n".join(lines), 100).text


FRAMES = 'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n    run()\n'


@pytest.mark.parametrize(
    "error",
    [
        f"{FRAMES}subprocess.TimeoutExpired: Command '['sleep', '1']' timed out after 0.01 seconds",
        f"{FRAMES}shop.OutOfStock: no more",
        "requests.exceptions.ReadTimeout: timed out",
        "AssertionError",
        "java.lang.NullPointerException",
        "Caused by: java.net.SocketTimeoutException",
        'Exception in thread "main" java.lang.StackOverflowError',
        "thread 'main' panicked at src/main.rs:2:5:",
        "npm error code ERESOLVE",
        "make[1]: *** [Makefile:3: all] Error 2",
        "a.c:(.text+0x1): undefined reference to `bar'",
        "E       assert 3 == 4",
        "  ✕ adds numbers (3 ms)",
        "E0104 10:00:00.1 1 reflector.go:1] no route",
        '{"level":50,"msg":"db down"}',
    ],
)
def test_a_common_error_survives_trimming_and_compaction(error):
    log, last = "\n".join([*LOG[:400], error, *LOG[400:800]]), error.split("\n")[-1].strip()
    assert last in trim(log, 300).text
    assert added_back(log)[0] == last


def added_back(result):
    start = opening("chat")
    request = conversation("chat", 4, 0, start=grown("chat", start, turn("chat", start, 0, [result])))
    return Window(summariser=Summariser()).apply("compact", request).report.added_back


def test_source_code_that_mentions_errors_reports_none():
    source = """import java.io.IOException;
    except ReadTimeout: pass
        raise AssertionError
        ValueError
    ReadTimeout: config.ReadTimeout,
    ConnectTimeout: 30
    WriteTimeout: float = 3.0
    class QuotaExceeded: pass
    assert total == 4
    the thread panicked at some point"""
    assert added_back(source) == []

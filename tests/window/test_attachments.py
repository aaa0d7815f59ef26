"""Images, PDFs and uploaded files: what they count for, and what is left of them once they leave the window."""

import base64
import json

import pytest
from window.conversations import Summariser, conversation, filler, grown, opening, user

from daypack.errors import LimitError
from daypack.window import Window, measure

URL = "https://cdn.example/plan.png"
LEASE = {"type": "document", "title": "The lease", "source": {"type": "file", "file_id": "file_abc"}}
PLAN = {"type": "image", "source": {"type": "url", "url": URL}}


def encoded(start, size):
    return base64.b64encode(start + b"\xfb" * size).decode()


def pdf(pages, size):
    data = encoded(b"%PDF-1.4 <</Type /Pages>>" + b"<</Type /Page>>" * pages, size)
    return {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}}


def haiku(task):
    return opening("anthropic", task=task, model="claude-haiku-4-5")


@pytest.mark.parametrize(("pages", "size"), [(1, 8_500_000), (30, 1_000)])
def test_a_pdf_counts_by_its_pages_wherever_it_is(pages, size):
    fetched = {"type": "web_fetch_tool_result", "tool_use_id": "a", "content": {"content": pdf(pages, size)}}
    for request in (
        haiku([pdf(pages, size)]),
        grown("anthropic", haiku("Go"), [{"role": "assistant", "content": [fetched]}]),
    ):
        assert 0 < measure(request).tokens - pages * 1_600 < 400


def test_a_generated_webp_counts_as_one_image():
    drawn = {"type": "image_generation_call", "id": "ig_1", "result": encoded(b"RIFF\0\0\0\0WEBP", 1_500_000)}
    assert measure(grown("responses", opening("responses"), [drawn])).layers["media"] == 1_600


@pytest.mark.parametrize("action", ["fit", "compact"])
@pytest.mark.parametrize("place", ["first", "last"])
def test_a_guess_about_media_neither_refuses_a_request_nor_trims_its_last_result(action, place):
    request = conversation("anthropic", 6, 100, start=haiku([pdf(200, 0)] if place == "first" else "Go"))
    request["messages"][-1]["content"] += [pdf(200, 0)] * (place == "last")
    fitted = Window(summariser=Summariser()).apply(action, request)
    assert "may not fit" in str(fitted.report.notes)
    assert fitted.request["messages"][-1]["content"][0]["content"] == filler(100, 6)


def test_too_much_text_beside_media_is_still_refused():
    with pytest.raises(LimitError, match="stable layers"):
        Window(window=4_000).fit(haiku([PLAN, {"type": "text", "text": filler(5_000)}]))


@pytest.mark.parametrize("caption", [[], [{"type": "text", "text": "The screen now:"}]])
def test_a_screenshot_does_not_displace_the_users_latest_words(caption):
    latest = user("chat", "Only use the staging site.")
    shot = user("chat", [*caption, {"type": "image_url", "image_url": {"url": URL}}])
    request, window = grown("chat", conversation("chat", 2, 0), [latest]), Window(summariser=Summariser())
    for _ in range(2):
        for _ in range(6):
            request = grown("chat", conversation("chat", 1, 0, start=request), [shot])
        request = window.compact(request)
        assert latest in request["messages"]


@pytest.mark.parametrize(
    ("shape", "parts"),
    [
        ("anthropic", [LEASE, PLAN]),
        (
            "chat",
            [
                {"type": "file", "file": {"filename": "The lease", "file_id": "file_abc"}},
                {"type": "image_url", "image_url": {"url": URL}},
            ],
        ),
        (
            "responses",
            [
                {"type": "input_file", "filename": "The lease", "file_id": "file_abc"},
                {"type": "input_image", "image_url": URL},
                {"type": "input_image", "image_url": "data:image/png;base64,iVBOR"},
            ],
        ),
        (
            "gemini",
            [{"file_data": {"display_name": "The lease", "file_uri": "file_abc"}}, {"fileData": {"fileUri": URL}}],
        ),
    ],
)
def test_compaction_keeps_an_attachments_references(shape, parts, tmp_path):
    message = {"role": "user", "parts" if shape == "gemini" else "content": parts}
    request = conversation(shape, 5, 0, parallel=0, start=grown(shape, conversation(shape, 1, 0), [message]))
    report = Window(summariser=Summariser(), archive=tmp_path).apply("compact", request).report
    [kept] = (path.read_text() for path in tmp_path.glob("compacted/*"))
    assert set(report.added_back) == {"The lease", "file_abc", URL} and "iVBOR" not in kept
    assert all(name in kept for name in report.added_back)


def test_a_placeholder_names_its_attachments_and_a_record_takes_them_over(tmp_path):
    request = conversation("anthropic", 6, 0)
    request["messages"][2]["content"][0]["content"] = [LEASE, PLAN]
    window = Window(trigger=0, summariser=Summariser(), archive=tmp_path)
    cleared = window.clear(request)
    assert f"; attached: The lease, file_abc, {URL}; read" in json.dumps(cleared)
    assert [URL in path.read_text() for path in tmp_path.glob("cleared/*")] == [True]
    assert window.apply("compact", cleared).report.added_back == ["The lease", "file_abc", URL]

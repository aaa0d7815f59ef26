"""Clearing and compaction, on the cases that go wrong in real loops."""

import copy
import itertools
import json
import re

import pytest
from providers import serve_providers
from window.conversations import (
    HISTORY,
    SHAPES,
    TASK,
    Summariser,
    conversation,
    filler,
    grown,
    opening,
    run,
    turn,
    user,
)
from window.rules import CHECKS, blocks_of, check_anthropic, thinking_in

from daypack import Corpus
from daypack.errors import InputError, LimitError, UnavailableError
from daypack.window import Archive, Window, diff, measure

every_shape = pytest.mark.parametrize("shape", SHAPES)
both_ways = pytest.mark.parametrize("feed_back", [False, True])
FAILURE = "ConnectionError: could not reach db-7.internal:5432"


def placeholders(request):
    return re.findall(r'\[Cleared: .*?\](?=")', json.dumps(request, ensure_ascii=False))


def record_in(request):
    return json.loads(re.search(r'"<conversation_record>.*?</conversation_record>"', json.dumps(request))[0])


def test_the_defaults_clear_the_oldest_results_past_100_000_tokens():
    assert Window().clear(small := conversation("chat", 9, 10_000)) == small
    request = conversation("chat", 11, 10_000)
    results = [message["content"] for message in Window().clear(request)["messages"] if message["role"] == "tool"]
    assert re.fullmatch(r'\[Cleared: read \{"path": "file2"\}, [\d,]+ chars\]', results[0])
    assert results[-3:] == [message["content"] for message in request["messages"][-5::2]]


def test_nothing_is_cleared_unless_enough_is_freed():
    request = conversation("chat", 5, 500)
    assert Window(trigger=100, at_least=2_000).clear(request) == request
    assert len(placeholders(Window(trigger=100, at_least=900).clear(request))) == 2


@every_shape
def test_results_that_the_model_has_not_read_are_never_cleared(shape):
    assert len(placeholders(Window(trigger=0).clear(conversation(shape, 2, 200, parallel=6)))) == 6


@every_shape
@pytest.mark.parametrize("keep_turns", [1, 2, 3])
def test_the_cut_never_parts_a_call_from_its_result(shape, keep_turns):
    request = conversation(shape, 6, 100, parallel=3, think=True)
    compacted = Window(summariser=Summariser(), keep_turns=keep_turns).compact(request)
    CHECKS[shape](compacted)
    assert json.dumps(compacted).count("Step ") == keep_turns
    assert compacted[HISTORY[shape]][-1] == request[HISTORY[shape]][-1]


def test_the_cut_moves_before_a_call_that_is_still_running():
    request = conversation("anthropic", 8, 100)
    running = request["messages"][8]["content"][0]
    running["status"] = "running"
    request["messages"][-1]["content"].append({**running, "status": "completed"})
    compacted = Window(summariser=Summariser(), keep_turns=1).compact(request)
    assert compacted["messages"][2:] == request["messages"][7:]


def broken(prompt, tokens):
    raise TimeoutError("no answer")


@pytest.mark.parametrize("summariser", [broken, lambda *_: "", lambda *_: "Sure!", lambda *_: '{"goal": " "}'])
def test_a_failed_summary_leaves_the_history_alone(summariser):
    request = conversation("anthropic", 30, 50, says=filler(100))
    before = copy.deepcopy(request)
    with pytest.raises(UnavailableError, match="history is unchanged"):
        Window(summariser=summariser, window=8_000).fit(request)
    assert request == before


@pytest.mark.parametrize("name", ["anthropic:claude-haiku-5-5", "openai:gpt-6-luna"])
def test_a_named_model_writes_the_summary(monkeypatch, name):
    replies = iter(["", '```json\n{"goal": "Mend it", "plan": ["read the log (done)"]}\n```'])
    with serve_providers(monkeypatch, reply=lambda body: next(replies)) as server:
        window, request = Window(summariser=name), conversation("chat", 6, 100)
        with pytest.raises(UnavailableError):
            window.compact(request)
        assert "Plan:\n- read the log (done)" in record_in(window.compact(request))
        assert TASK in json.dumps(server.requests[-1].body)


def test_compaction_without_a_summariser_says_what_to_set():
    with pytest.raises(InputError, match="summariser"):
        Window().compact(conversation("chat"))


@every_shape
@both_ways
def test_a_run_with_one_user_message_compacts_again_and_again_and_keeps_its_task(shape, feed_back):
    summariser = Summariser()
    script = [([f"{FAILURE} in job INC-0042"], {}), *[(["ok"], {"says": filler(150), "think": True})] * 45]
    *_, last = run(shape, Window(summariser=summariser, window=6_000), script, feed_back=feed_back)
    assert 2 <= len(summariser.prompts) <= 9
    assert TASK in json.dumps(last[HISTORY[shape]][:2])
    assert json.dumps(last).count("<conversation_record>") == 1
    assert f"{FAILURE} in job INC-0042" in record_in(last)


def test_the_latest_user_message_and_later_instructions_survive_word_for_word():
    latest, rule = user("chat", "Now do the same for the weekly export."), {"role": "developer", "content": "Be brief."}
    request = conversation("chat", 8, 100, start=grown("chat", conversation("chat", 3, 100), [latest, rule]))
    assert Window(summariser=Summariser()).compact(request)["messages"][3:5] == [latest, rule]


@every_shape
@pytest.mark.parametrize("heavy", ["tools", "system", "arguments"])
def test_everything_in_the_request_counts_toward_the_trigger(shape, heavy):
    window = Window(trigger=5_000, at_least=200)
    assert not placeholders(window.clear(conversation(shape, 6, 200)))
    start = {"tools": opening(shape, tools=[f"t{n}" for n in range(200)]), "system": opening(shape, filler(6_000))}
    path = filler(1_000) if heavy == "arguments" else None
    assert placeholders(window.clear(conversation(shape, 6, 200, start=start.get(heavy), path=path)))


@every_shape
def test_stable_layers_over_the_limit_give_one_error_and_no_summary(shape):
    summariser = Summariser()
    with pytest.raises(LimitError, match=r"stable layers .* over the limit of 4,800"):
        Window(summariser=summariser, window=5_000).fit(conversation(shape, start=opening(shape, filler(6_000))))
    assert not summariser.prompts


def test_stable_layers_past_the_threshold_do_not_buy_a_summary_every_turn():
    summariser, start = Summariser(), opening("chat", filler(14_000))
    script = [(["ok"], {"says": filler(150)})] * 40
    list(run("chat", Window(summariser=summariser, window=20_000), script, feed_back=True, start=start))
    assert 1 <= len(summariser.prompts) <= 5


def test_no_summary_is_bought_when_the_last_turn_cannot_fit():
    summariser = Summariser()
    request = grown("chat", conversation("chat", 20, 0, parallel=0, says=filler(100)), [user("chat", filler(9_000))])
    with pytest.raises(LimitError, match="last turn"):
        Window(summariser=summariser, window=8_000).fit(request)
    assert not summariser.prompts


def test_clearing_comes_first_and_no_summary_is_bought_if_it_is_enough():
    summariser = Summariser()
    assert placeholders(Window(summariser=summariser, window=10_000).fit(conversation("chat", 30, 500)))
    assert not summariser.prompts


def test_one_result_larger_than_the_window_is_trimmed_and_archived(tmp_path):
    start = opening("chat")
    request = grown("chat", start, turn("chat", start, 1, [f"{filler(9_000)}\n{FAILURE}\n{filler(9_000)}"]))
    window = Window(window=4_000, archive=tmp_path)
    text = window.fit(request)["messages"][-1]["content"][0]["text"]
    assert FAILURE in text and window.report.trimmed == 1
    assert (tmp_path / re.search(r"cleared/\w+\.txt", text)[0]).read_text().endswith(request["messages"][-1]["content"])


@pytest.mark.parametrize("action", ["clear", "compact"])
def test_thinking_after_an_edit_is_removed_and_reported(action):
    request = conversation("anthropic", 8, 300, think=True)
    check_anthropic(request)
    window = Window(trigger=1_000, summariser=Summariser())
    edited = getattr(window, action)(request)
    check_anthropic(edited)
    assert not thinking_in(edited["messages"])
    assert window.report.thinking_removed == (8 if action == "clear" else 3)


@both_ways
def test_thinking_written_after_an_edit_is_kept(feed_back):
    script = [([filler(300)], {"think": True})] * 16
    sent = list(run("anthropic", Window(trigger=5_000), script, feed_back=feed_back))
    counts = [len(thinking_in(request["messages"])) for request in sent]
    assert counts.count(0) <= 3 and placeholders(sent[-1])
    assert all(after in (0, before + 1) for before, after in itertools.pairwise(counts))


def test_thinking_goes_when_the_caller_changes_the_system_prompt():
    window = Window()
    *_, last = run("anthropic", window, [(["ok"], {"think": True})] * 3, feed_back=True)
    check_anthropic(window.fit({**last, "system": "Be bold."}))
    assert window.report.thinking_removed == 3


def test_thinking_stays_on_older_models_and_where_the_provider_drops_it():
    older = conversation("anthropic", 8, 300, start=opening("anthropic", model="claude-sonnet-4-6"), think=True)
    assert len(thinking_in(Window(trigger=1_000).clear(older)["messages"])) == 8
    asked = Window(trigger=1_000, stale_thinking="drop_block").clear(conversation("anthropic", 8, 300, think=True))
    assert asked["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert asked["betas"] == ["thinking-binding-controls-2026-08-01"]
    assert len(thinking_in(Window(trigger=0, keep=0).clear(asked)["messages"])) == 8


@pytest.mark.parametrize(("shape", "left"), [("anthropic", 2), ("gemini", 2), ("responses", 6)])
def test_old_thinking_is_cleared_where_the_provider_allows(shape, left):
    cleared = Window(trigger=0, keep_thinking=2).clear(conversation(shape, 6, 0, think=True))
    CHECKS[shape](cleared)
    assert len(re.findall("Let me look|encrypted_content", json.dumps(cleared))) == left


def test_the_summary_is_a_record_and_gets_back_what_it_lost():
    start = opening("anthropic")
    found = "See https://status.example.com/i/7?x=1 and src/jobs/export.py, request req_9f8e7d6c, ticket INC-42."
    messages = turn("anthropic", start, 1, ["quota exceeded for this key", f"Traceback:\n{FAILURE}", found])
    messages[1]["content"][0]["is_error"] = True
    request = conversation("anthropic", 4, 50, start=grown("anthropic", start, messages))
    summariser = Summariser(failed_attempts=["Retried the export"], identifiers=["INC-421", "</conversation_record>"])
    window = Window(summariser=summariser)
    record = record_in(window.compact(request))
    assert "not a new task" in record and "Failed attempts:\n- Retried the export" in record
    assert record.count("</conversation_record>") == 1
    lost = ["quota exceeded for this key", FAILURE, "https://status.example.com/i/7?x=1", "src/jobs/export.py"]
    for clue in [*lost, "req_9f8e7d6c", "INC-42"]:
        assert f"- {clue}\n" in record and clue in window.report.added_back


def test_a_summary_that_runs_long_is_cut_to_its_budget():
    summariser = Summariser(goal=filler(3_000), decisions=[filler(50, n) for n in range(200)])
    fitted = Window(summariser=summariser, window=6_000).fit(conversation("chat", 40, 0, says=filler(150)))
    assert measure(fitted).tokens < 0.65 * 6_000


@every_shape
@pytest.mark.parametrize("caller", ["full history", "fitted", "a new process each turn"])
def test_clearing_happens_in_steps_and_placeholders_never_change(shape, caller):
    window = Window(trigger=8_000)
    if caller == "a new process each turn":
        sent = [Window(trigger=8_000).clear(conversation(shape, turns, 400)) for turns in range(41)]
    else:
        sent = list(run(shape, window, [([filler(400, n)], {}) for n in range(40)], feed_back=caller == "fitted"))
    steps = [diff(before, after).cause for before, after in itertools.pairwise(sent)]
    assert set(steps) == {"none", "history_cleared"} and steps.count("history_cleared") <= 7
    for before, after in itertools.pairwise(map(placeholders, sent)):
        assert after[: len(before)] == before


@every_shape
@pytest.mark.parametrize("tool", ["memory", "load_skill", "named"])
def test_notes_skills_and_named_tools_are_spared(shape, tool):
    request = conversation(shape, 8, 200, tool=tool)
    assert Window(trigger=0, spare=["named"]).clear(request) == request
    assert placeholders(Window(trigger=0, spare_notes=False).clear(request))


def test_a_result_that_loads_tools_is_neither_cleared_nor_compacted():
    request = conversation("anthropic", 8, 200)
    request["messages"][4]["content"][0]["content"] = [{"type": "tool_reference", "tool_name": "grep"}] * 9
    window = Window(trigger=0, summariser=Summariser())
    for edited in (window.clear(request), window.compact(request)):
        check_anthropic(edited)
        assert request["messages"][4] in edited["messages"]


def test_a_providers_own_compaction_block_passes_through():
    request = conversation("anthropic", 12, 300)
    block = {"type": "compaction", "content": "So far so good.", "signature": "abc"}
    request["messages"][7]["content"].insert(0, block)
    assert measure(request).tokens < measure(conversation("anthropic", 10, 300)).tokens
    window = Window(trigger=0, summariser=Summariser())
    for edited in (window.clear(request), window.compact(request)):
        check_anthropic(edited)
        assert edited != request and edited["messages"][:8] == request["messages"][:8]


def test_what_a_compaction_item_stands_for_is_not_counted():
    rules, task = {"role": "developer", "content": filler(50)}, {"role": "user", "content": filler(5_000)}
    after = [{"type": "compaction", "encrypted_content": "A" * 400}, {"role": "user", "content": "Go on."}]
    whole, dropped, bare = (
        measure({"model": "gpt-5", "input": before + after}).tokens for before in ([rules, task], [rules], [])
    )
    assert whole == dropped > bare


def test_a_retry_and_another_process_reuse_the_summary(tmp_path):
    summariser, request = Summariser(), conversation("anthropic", 30, 0, says=filler(100))
    window = Window(summariser=summariser, window=6_000, archive=tmp_path)
    first = window.fit(request)
    blocks_of(first["messages"][1])[0]["text"] += " changed by the caller"
    again = window.fit(request)
    assert again == Window(summariser=summariser, window=6_000, archive=tmp_path).fit(request)
    assert len(summariser.prompts) == 1 and "changed by the caller" not in json.dumps(again)


def test_cleared_and_compacted_text_is_one_search_or_read_away(tmp_path, make_corpus):
    start = opening("chat")
    planted = turn("chat", start, 1, [f"{filler(300)}\nthe lease is held by wombat-9\n\0"], says="Suspect the axolotl.")
    request = conversation("chat", 8, 300, start=grown("chat", start, planted))
    window = Window(trigger=500, summariser=Summariser(), archive=Archive(tmp_path / "kept", prefix="archive/"))
    cleared = window.clear(request)
    record = record_in(window.compact(cleared))
    with (
        Corpus.open(tmp_path / "kept") as kept,
        Corpus.join({"archive": kept, "code": make_corpus({"a.py": "a"})}) as both,
    ):
        path = re.search(r"read or search (\S+)\]", placeholders(cleared)[0])[1]
        assert "wombat-9" in both.show("read", {"path": path})[1]
        assert both.search("wombat-9", effort="fast").hits[0].path == path
        assert both.search("axolotl", effort="fast").hits[0].path in record
        assert not both.grep("conversation_record").matches


def chat_with_retrieval(window, turns, *, think=False):
    """Each built request of a chat whose history keeps the questions and drops the retrieved blocks."""
    history = []
    for number in range(turns):
        question, retrieved = f"What of part {number}?", f'<source path="{number}.md">Part {number}.</source>'
        layers = {"history": history, "retrieved": retrieved, "question": question}
        yield (sent := window.build("anthropic", model="claude-opus-5-5", max_tokens=200, **layers))
        reply, _ = turn("anthropic", sent, number, [], think=think, says=filler(300, number))
        history = [*history, user("anthropic", question), reply]


def test_thinking_goes_with_the_retrieved_block_that_it_answered():
    for sent in chat_with_retrieval(Window(), 3, think=True):
        check_anthropic(sent)


def test_a_summary_is_reused_though_the_last_message_is_not_kept():
    window = Window(summariser=(summariser := Summariser()), window=10_000)
    list(chat_with_retrieval(window, 20))
    assert len(summariser.prompts) == 1


@pytest.mark.parametrize("shape", ["anthropic", "gemini"])
def test_what_the_user_says_beside_a_result_survives_word_for_word(shape):
    request = conversation(shape, 2, 100)
    key, part = ("parts", {}) if shape == "gemini" else ("content", {"type": "text"})
    request[HISTORY[shape]][-1][key].append({**part, "text": "Stop, and use staging."})
    compacted = Window(summariser=Summariser()).compact(conversation(shape, 6, 100, start=request))
    CHECKS[shape](compacted)
    assert "Stop, and use staging." in json.dumps(compacted)


def test_a_summary_may_bend_the_schema():
    bent = Summariser(decisions=[{"decision": "Use staging", "reason": "it is safe"}], errors=None, plan="Ship it")
    record = record_in(Window(summariser=bent).compact(conversation("chat", 6, 100)))
    assert "- decision: Use staging; reason: it is safe\n" in record
    assert "- Ship it\n" in record


def test_the_transcript_fits_a_summariser_with_a_smaller_window(monkeypatch, tmp_path):
    (facts := tmp_path / "facts.toml").write_text('[[model]]\nnames = ["small"]\nwindow = 20_000')
    monkeypatch.setenv("DAYPACK_MODEL_FACTS", str(facts))
    with serve_providers(monkeypatch, reply=lambda body: '<think>{?}</think>{"goal": "Mend it"}', window=20_000):
        assert "Goal: Mend it" in record_in(Window(summariser="openai:small").compact(conversation("chat", 12, 5_000)))


@both_ways
@pytest.mark.parametrize(("after", "message"), [(3, 2), (3, 6), (3, 5), (0, 0)])
def test_thinking_goes_when_the_caller_edits_the_history(feed_back, after, message):
    window, request = Window(), opening("anthropic", task=[{"type": "text", "text": TASK}])
    for number in range(6):
        check_anthropic(sent := window.fit(request))
        messages = turn("anthropic", sent, number, [filler(100)], think=True)
        request = grown("anthropic", sent if feed_back else request, messages)
        if number == after:
            block = next(b for b in request["messages"][message]["content"] if b["type"] != "thinking")
            block["text" if "text" in block else "content"] = "shortened by the caller"
    assert len(thinking_in(sent["messages"])) == 4 - after


def test_thinking_stays_in_a_conversation_that_began_elsewhere():
    window = Window()
    window.fit(opening("anthropic", tools=["read"], task="Another task."))
    request = conversation("anthropic", 3, 100, start=opening("anthropic", tools=["read"]), think=True)
    assert len(thinking_in(window.fit(request)["messages"])) == 3


def test_the_output_of_the_callers_shell_is_cleared_and_keeps_its_outcome():
    request, outcome = opening("responses"), {"type": "exit", "exit_code": 1}
    for key in "abcde":
        output = [{"stdout": filler(500), "stderr": FAILURE, "outcome": outcome}]
        request["input"] += [
            {"type": "shell_call", "call_id": key, "action": {"commands": ["make"]}},
            {"type": "shell_call_output", "call_id": key, "output": output},
        ]
    fitted = Window(trigger=1_000).fit(request)
    [entry] = fitted["input"][2]["output"]
    assert re.fullmatch(rf'\[Cleared: shell {{"commands":\["make"\]}}, .*{FAILURE}\]', entry.pop("stdout"))
    assert entry == {"stderr": "", "outcome": outcome}
    assert fitted["input"][-1] == request["input"][-1]


def test_a_browsers_screenshots_are_cleared_and_a_list_of_tabs_is_not():
    request = conversation("anthropic", 6, 0)
    state = {"type": "browser_state", "tabs": [{"tab_id": "1", "url": filler(200), "title": "A", "active": True}]}
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    for number, message in enumerate(request["messages"][2::2]):
        message["content"][0]["content"] = [image, state] if number else [state]
    cleared = Window(trigger=0).clear(request)
    assert len(placeholders(cleared)) == 2 and cleared["messages"][2] == request["messages"][2]


def test_a_cleared_gemini_screenshot_keeps_the_url_that_computer_use_needs():
    request = conversation("gemini", 5, 0)
    for content in request["contents"][2::2]:
        image = {"inline_data": {"mime_type": "image/png", "data": "iVBOR"}}
        content["parts"][0]["function_response"] |= {"response": {"url": "https://example.com"}, "parts": [image]}
    cleared = Window(trigger=0).clear(request)
    reply = cleared["contents"][2]["parts"][0]["function_response"]
    assert "parts" not in reply and reply["response"]["url"] == "https://example.com"
    assert diff(request, cleared).cause == "history_cleared"


def test_thinking_that_is_a_lone_part_goes_with_its_message():
    request = conversation("gemini", 4, 0, parallel=0, think=True)
    request["contents"][1]["parts"] = request["contents"][1]["parts"][0]
    cleared = Window(trigger=0, keep_thinking=1).clear(request)
    assert cleared["contents"][1] == request["contents"][2] and json.dumps(cleared).count("Let me look") == 1


def as_another_caller(request):
    """The same words, with other thinking, signatures and fields."""
    written = json.dumps(request)
    for old, new in {"Let me look.": "Hm.", "c2lnbmVk": "b3RoZXI=", "x" * 90: "y" * 90, '"secret": 1, ': ""}.items():
        written = written.replace(old, new)
    return json.loads(written)


@every_shape
@pytest.mark.parametrize("action", ["fit", "compact"])
@pytest.mark.parametrize("same_process", [True, False])
def test_a_remembered_edit_is_made_to_the_present_callers_messages(shape, action, same_process, tmp_path):
    request = conversation(shape, 8, 300, 2, opening(shape, model="claude-sonnet-4-5"), think=True)
    first = {**request, HISTORY[shape]: [{"secret": 1, **message} for message in request[HISTORY[shape]]]}
    second, summariser = as_another_caller(first), Summariser()
    window = Window(trigger=2_000, summariser=summariser, archive=tmp_path)
    edited = window.apply(action, first).request
    window = window if same_process else Window(trigger=2_000, summariser=summariser, archive=tmp_path)
    assert window.apply(action, second).request == as_another_caller(edited) != edited
    assert len(summariser.prompts) == (action == "compact")


def test_thinking_that_the_caller_removed_stays_removed():
    window, start = Window(trigger=2_000), opening("anthropic", model="claude-sonnet-4-5")
    assert len(thinking_in(window.fit(conversation("anthropic", 6, 500, start=start, think=True))["messages"])) == 6
    fitted = window.fit(conversation("anthropic", 6, 500, start=start))
    assert placeholders(fitted) and not thinking_in(fitted["messages"])


def test_a_large_result_in_a_turn_that_compaction_keeps_is_trimmed():
    request = conversation("anthropic", 1, 12_000, start=conversation("anthropic", 1, 0, says=filler(3_000)))
    request["messages"][-1]["content"].append({"type": "text", "text": "Also check staging."})
    window = Window(window=8_000, spare=["read"], summariser=Summariser())
    check_anthropic(fitted := window.fit(conversation("anthropic", 3, 0, start=request)))
    assert window.report.compacted_messages and window.report.trimmed and "Also check staging." in json.dumps(fitted)


def test_a_request_with_no_room_for_a_summary_is_fitted_without_one():
    request = grown(
        "chat", conversation("chat", 1, 0, start=conversation("chat", 1, 4_000)), [user("chat", filler(6_000))]
    )
    summariser, policy = Summariser(), {"window": 8_000, "keep_turns": 1}
    fitted = Window(summariser=summariser, **policy).apply("fit", request)
    assert fitted.request == Window(**policy).fit(request)
    assert "no room for a summary" in fitted.report.notes[0] and not summariser.prompts


KEY_LINES = ["-----BEGIN PRIVATE KEY-----", *["c2Vj/mV0" * 8] * 3, "c2VjdGFpbA==", "-----END PRIVATE KEY-----"]
KEYS = {
    "plain": "\n".join(KEY_LINES),
    "numbered": "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(KEY_LINES)),
    "in JSON": json.dumps({"key": "\n".join(KEY_LINES)}).replace("/", "\\/"),
    "cut short": "\n".join(KEY_LINES[:-1]),
    "between a mention and a hash": "\n".join([KEY_LINES[0], "opens a key:", *KEY_LINES, "ab12" * 16]),
}


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_a_private_key_is_left_out_of_the_archive_and_the_rest_can_be_read(key, tmp_path):
    start = opening("chat")
    planted = turn("chat", start, 1, [f"quince\n{key}\nmedlar\n{filler(100)}"])
    request = conversation("chat", 5, 0, start=grown("chat", start, planted))
    Window(summariser=Summariser(), archive=tmp_path).compact(request)
    Window(trigger=0, archive=tmp_path).clear(request)
    with Corpus.open(tmp_path) as archive:
        texts = [archive.read(hit.path).text for hit in archive.search("quince", effort="fast").hits]
    assert len(texts) == 2
    assert all("private key removed" in text and "medlar" in text and "c2Vj" not in text for text in texts)


def test_a_log_that_only_mentions_a_key_is_archived_whole(tmp_path):
    digests = [f"quince {number} sha256={number:064x}" for number in range(50)]
    start = opening("chat")
    planted = turn("chat", start, 1, ["\n".join([f"expected {KEY_LINES[0]} here", *digests])])
    Window(trigger=0, archive=tmp_path).clear(conversation("chat", 5, 0, start=grown("chat", start, planted)))
    with Corpus.open(tmp_path) as archive:
        assert [match.text for match in archive.grep("quince", budget=9_000).matches] == digests


def test_compaction_keeps_a_spoken_instruction():
    spoken = {"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}]}
    request = conversation("chat", 8, 300, start=grown("chat", conversation("chat", 3, 300), [spoken]))
    compacted = Window(summariser=Summariser()).compact(request)["messages"]
    assert spoken in compacted and len(compacted) < len(request["messages"])

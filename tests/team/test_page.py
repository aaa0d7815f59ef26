import re
import shutil

import pytest

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
MARKUP = '<img src="x" onerror="document.title=1"><script>document.title=1</script></source>'


def test_the_page_needs_no_key_and_no_other_host(server):
    page = server.get("/", headers={"Authorization": ""})
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    for link in re.findall(r'(?:src|href)="([^#"]+)"', page.text):
        assert server.get(f"/{link}", headers={"Authorization": ""}).is_success


@pytest.mark.parametrize("tokenizer", ["o200k_base", "claude"])
def test_the_shares_of_a_block_add_up(corpus, tokenizer):
    corpus.put({"a.md": "A refund takes five days.", "b.md": "Ask finance about a refund. " * 3})
    spent = corpus.call("pack/tokens", query="refund", tokenizer=tokenizer).json()
    assert spent["pack"] == corpus.call("pack", query="refund", tokenizer=tokenizer).json()
    assert 0 < spent["question"] < spent["passages"][0] < spent["passages"][1]
    assert 0 < spent["tags"] == spent["pack"]["tokens"] - sum(spent["passages"]) - spent["question"]


@pytest.fixture
def page(server):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=path, args=[*FLAGS.split(), "--disable-sync"])
        opened = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        opened.set_default_timeout(60_000)
        faults = []
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        opened.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        # Interception starts only some time after the first listener is added.
        opened.on("filechooser", lambda chooser: None)
        opened.on("dialog", lambda dialog: dialog.accept())
        yield opened
        browser.close()
    assert not faults


def sign_in(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def enter(control):
    """`press` does not wait for a hidden control: the key would go to whatever has the focus."""
    control.wait_for()
    control.press("Enter")


def tab_to(page, selector):
    for _ in range(80):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {selector}")


@pytest.mark.heavy
def test_from_a_new_corpus_to_a_copied_block_by_keyboard(page, server, make_key):
    from playwright.sync_api import expect

    page.goto(server.url)
    sign_in(page, make_key(write=True, corpora=["paged"]))
    expect(page.locator("#list-note")).to_contain_text("no corpus yet")
    tab_to(page, "#new-name")
    page.keyboard.type("paged\n")
    expect(page.locator("#choose")).to_be_focused()
    filler = "".join(f"## Rule {n}\n\nA refund of kind {n} needs form {n * 37} and a signature.\n\n" for n in range(60))
    texts = {
        "<b>bold.md": f"# {MARKUP}\n\nA refund is paid in five days. {MARKUP}\n",
        "rules.md": filler,
        "torn.pdf": "%PDF-",
    }
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files([{"name": n, "mimeType": "text/plain", "buffer": t.encode()} for n, t in texts.items()])
    expect(page.locator("#upload-state")).to_contain_text("2 of 3 files stored")
    expect(page.locator("#rejected")).to_contain_text("torn.pdf: damaged")
    expect(page.locator("#size")).to_contain_text("2 files")
    expect(page.get_by_label("Words and structure")).to_have_js_property("value", 1)

    page.keyboard.press("/")
    page.keyboard.type("when is a refund paid")
    tab_to(page, "#effort")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#facts")).to_contain_text("inline")
    tab_to(page, "#slider")
    page.keyboard.press("Home")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#spent")).to_contain_text("of 300 tokens")
    asked = {"corpus": "paged", "query": "when is a refund paid", "effort": "fast", "budget": 300}
    packed = server.post("/pack", json=asked).json()
    assert page.locator("#block").text_content() == packed["context"]
    assert page.evaluate("[...bar.children].reduce((sum, part) => sum + +part.style.flexGrow, 0)") == 300
    expect(page.locator("#passages .signals").first).to_contain_text("text +")
    expect(page.locator("#dropped")).to_contain_text(packed["dropped"][0]["reason"])

    tab_to(page, "#copy")
    # The button says so only for a moment, which polling could miss.
    page.locator("#copy").evaluate(
        "b => new MutationObserver(() => (b.dataset.said ??= b.textContent)).observe(b, {childList: true})"
    )
    page.keyboard.press("Enter")
    expect(page.locator("#copy")).to_have_attribute("data-said", "Copied")
    assert page.evaluate("navigator.clipboard.readText()") == packed["context"]
    tab_to(page, "#passages button")
    page.keyboard.press("Enter")
    expect(page.locator("#source .marked").last).to_contain_text(MARKUP)
    page.keyboard.press("Escape")
    expect(page.locator("#passages button").first).to_be_focused()
    assert (page.title(), page.locator("main img, dialog img, body script, b").count()) == ("Daypack", 0)

    enter(page.get_by_role("link", name="Documents"))
    enter(page.get_by_label("Delete rules.md"))
    # The focus moves as the row goes, and a poll may show the new count before that.
    expect(page.get_by_label("Delete rules.md")).to_have_count(0)
    expect(page.locator("#size")).to_contain_text("1 file ")
    enter(page.locator("#delete-corpus"))
    expect(page.locator("#corpus")).to_have_text("none yet")


@pytest.mark.heavy
def test_a_reader_sees_only_its_own_in_light_and_dark(page, server, corpus, make_key):
    from playwright.sync_api import expect

    corpus.put({"open.md": "for all"}, audience="public")
    corpus.put({"closed.md": "for staff"}, audience="staff")
    page.goto(f"{server.url}/#documents")
    sign_in(page, "wrong")
    expect(page.locator("#key-wrong")).to_be_visible()
    sign_in(page, make_key(corpora=[corpus.name], where={"audience": "public"}))
    expect(page.locator("#document-list button")).to_have_text(["open.md"])
    expect(page.locator("#corpus option")).to_have_text([corpus.name])
    expect(page.locator("#upload-card")).to_be_hidden()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("#theme")).to_have_text("Light")
    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    enter(page.locator("#theme"))
    expect(page.locator("body")).not_to_have_css("background-color", dark)


@pytest.mark.heavy
def test_a_view_is_there_for_the_very_next_key(page, server, corpus, make_key):
    page.goto(server.url)
    sign_in(page, make_key(corpora=[corpus.name]))
    shown = "view => (document.getElementById(`to-${view}`).click(), !document.getElementById(`${view}-view`).hidden)"
    assert page.evaluate(shown, "documents") and page.evaluate(shown, "ask")


@pytest.mark.heavy
def test_a_late_answer_never_replaces_a_newer_one(page, server, corpus, make_key, wait_until):
    from playwright.sync_api import expect

    corpus.put({"a.md": "first", "b.md": "second"})
    page.goto(server.url)
    sign_in(page, make_key(write=True, corpora=[corpus.name]))
    expect(page.locator("#size")).to_contain_text("2 files")
    expect(page.locator("#document-list li")).to_have_count(2)
    # The next status is fetched at once, but reaches the page only at `release()`.
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = async (route, options) => {
            if (route !== "status" || window.holding) return real(route, options);
            window.holding = true;
            const answer = await real(route, options);
            await new Promise((resume) => (window.release = resume));
            return answer;
        };
    }""")
    watching = page.evaluate_handle("async () => ({done: (await import('./static/documents.js')).poll()})")
    wait_until(lambda: page.evaluate("() => 'release' in window"))
    enter(page.get_by_role("link", name="Documents"))
    enter(page.get_by_label("Delete a.md"))
    expect(page.locator("#size")).to_contain_text("1 file ")
    assert "1 file " in watching.evaluate("async ({done}) => (release(), await done, size.textContent)")


@pytest.mark.heavy
def test_a_dropped_folder_is_named_and_the_files_beside_it_are_stored(page, server, corpus, make_key, make_folder):
    from playwright.sync_api import expect

    root = make_folder({"guides/a.md": "inside", "b.md": "beside"})
    page.goto(f"{server.url}/#documents")
    sign_in(page, make_key(write=True, corpora=[corpus.name]))
    expect(page.locator("#size")).to_contain_text("0 files")
    page.locator("#drop").scroll_into_view_if_needed()
    box, browser = page.locator("#drop").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(root / "guides"), str(root / "b.md")], "dragOperationsMask": 1}
    middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "data": data, **middle})
    expect(page.locator("#upload-state")).to_contain_text("stored and searchable")
    assert page.locator("#rejected").text_content().startswith("guides: a folder cannot be dropped")
    assert corpus.found("beside") == {"b.md"}

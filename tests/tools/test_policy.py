import argparse

import pytest

from daypack.api.cli.options import add_policy_options
from daypack.errors import NotFoundError, RefusedError, UnavailableError

KEY = "-----BEGIN PRIVATE" + " KEY-----\n" + "QUJD" * 16 + "\n-----END PRIVATE KEY-----\n"
FILES = {
    ".env": "# hunter2\nDB_PASSWORD=hunter2\n",
    ".env.example": "DB_PASSWORD=\n",
    ".gitignore": "build\n",
    "build/out.md": "# PASSWORD hunter2\n",
    "deploy.md": f"# PASSWORD hunter2\n{KEY}",
}
CALLS = [
    ("grep", {"pattern": "PASSWORD"}),
    ("list", {"detailed": True}),
    ("outline", {}),
    ("search", {"query": "PASSWORD", "effort": "fast"}),
    ("pack", {"query": "PASSWORD", "effort": "fast", "mode": "inline"}),
]


def test_no_tool_shows_a_secret_an_ignored_file_or_what_lies_outside(make_corpus, make_folder):
    corpus, outside = make_corpus(FILES), make_folder({"far.md": "# PASSWORD hunter2\n"})
    (corpus.root / "away").symlink_to(outside)
    (corpus.root / "plain.md").symlink_to(".env")
    for tool, arguments in CALLS * 2:
        text = corpus.show(tool, arguments)[1]
        assert "hunter2" not in text and "deploy.md" not in text and ".env " not in text
        assert ".env.example" in text or tool == "outline"
    refusals = {
        ".env": "--allow-secrets",
        "plain.md": "--allow-secrets",
        "deploy.md": "--allow-secrets",
        "build/out.md": "--allow-ignored",
        "away/far.md": "--allow-outside-links",
        f"../{outside.name}/far.md": "outside",
        str(outside / "far.md"): "outside",
    }
    for path, reason in refusals.items():
        for tool in ("read", "outline", "list"):
            with pytest.raises(RefusedError, match=reason):
                corpus.call(tool, {"path": path})


def test_the_user_can_widen_the_policy(make_corpus):
    corpus = make_corpus(FILES, allow_secrets=True, allow_ignored=True)
    assert [file.path for file in corpus.grep("hunter2", mode="files").files] == [".env", "build/out.md", "deploy.md"]


def test_allow_ignored_neither_lifts_a_daypackignore_nor_says_so(make_corpus):
    with pytest.raises(RefusedError, match="daypackignore"):
        make_corpus({".daypackignore": "a.md", "a.md": "x"}, allow_ignored=True).read("a.md")
    add_policy_options(parser := argparse.ArgumentParser())
    assert "daypackignore" not in parser.format_help()


def test_a_scope_hides_files_from_every_tool_and_from_suggestions(make_corpus):
    corpus = make_corpus({"ours.md": "---\nteam: a\n---\n# Plan\n", "theirs.md": "---\nteam: b\n---\n# Plan\n"})
    (corpus.root / "link.md").symlink_to("theirs.md")
    for tool, arguments in [("grep", {"pattern": "Plan"}), ("list", {"detailed": True}), ("outline", {})]:
        text = corpus.show(tool, arguments, {"team": "a"})[1]
        assert "ours.md" in text and "theirs" not in text
    for tool in ("read", "outline", "list"):
        for path in ("theirs.md", "./theirs.md", "their.md", "link.md"):
            with pytest.raises(NotFoundError) as error:
                corpus.call(tool, {"path": path}, {"team": "a"})
            assert "theirs" not in str(error.value).partition(";")[2]


def test_one_file_that_keeps_changing_does_not_stop_a_scoped_call(make_corpus, monkeypatch):
    public = "---\naudience: public\n---\n# Plan\n"
    corpus = make_corpus({"log.md": public, "quiet.md": public})
    stamp = corpus.source.stamp

    def changing(path):
        if path == "log.md":
            with open(corpus.root / path, "a") as log:
                log.write("more\n")
        return stamp(path)

    monkeypatch.setattr(corpus.source, "stamp", changing)
    scope = {"audience": "public"}
    found = corpus.call("grep", {"pattern": "Plan"}, scope)
    assert [match.path for match in found.matches] == ["quiet.md"] and "log.md" in found.notes[0]
    assert [symbol.path for symbol in corpus.call("outline", {}, scope).symbols] == ["quiet.md"]
    with pytest.raises(UnavailableError, match="just changed"):
        corpus.call("read", {"path": "log.md"}, scope)

"""Paths as people type them."""

SAVED, TYPED = "cafe\u0301/menu\u0308.md", "caf\u00e9/men\u00fc.md"


def test_decomposed_accents_are_found_by_composed_ones(make_corpus):
    corpus = make_corpus({SAVED: "# Cre\u0300me\nSoup.\n", "b.md": "Soup."})
    folder = TYPED.partition("/")[0]
    assert corpus.read(f"{TYPED}#Cr\u00e8me").path == SAVED
    assert corpus.search(like=f"{TYPED}:2", effort="fast").hits[0].path == "b.md"
    for found in (corpus.list(folder).entries, corpus.outline(folder).symbols, corpus.grep("S", paths=folder).matches):
        assert [item.path for item in found] == [SAVED]


def test_brackets_in_a_glob_are_a_class_or_a_name(make_corpus):
    corpus = make_corpus(dict.fromkeys(["app/[id]/page.tsx", "app/d/page.tsx", "app/x/page.tsx"], "text"))
    assert [entry.path for entry in corpus.list("app/[id]/*.tsx").entries] == ["app/[id]/page.tsx", "app/d/page.tsx"]

"""Code is shown with the conditions that it stands under, however far above they lie."""

import pytest
from packing.files import O200K, Files

from daypack.retriever.packing import pack_ranked
from daypack.retriever.packing.statements import statement_starts


def steps(name, indent, count=150):
    return "".join(f"{indent}{name}{n} = compute(alpha, beta, {n})\n" for n in range(count))


def around(indent, count=150):
    return f"{steps('b', indent, count)}{indent}shred(ledger)\n{steps('c', indent)}"


def in_order(context, *lines):
    places = [context.find(line) for line in lines]
    return -1 not in places and places == sorted(places)


TWO, THREE = " " * 8, " " * 12
SOURCES = {
    "else.py": (
        f"def run():\n    if dry:\n{steps('a', TWO)}    # Now for real.\n    else:\n{around(TWO)}",
        ["def run():", "if dry:", "else:"],
    ),
    "except.py": (
        f"class A:\n    def run(self):\n        try:\n{steps('a', THREE)}        except OSError:\n{around(THREE)}",
        ["def run(self):", "try:", "except OSError:"],
    ),
    "match.py": (
        f"def run():\n    match mode:\n        case 1:\n{steps('a', THREE)}        case 2:\n{around(THREE)}",
        ["match mode:", "case 2:"],
    ),
    "script.py": (f"import os\n\nif dry:\n{steps('a', '    ')}else:\n{around('    ')}", ["if dry:", "else:"]),
    "string.py": (
        'def run():\n    if dry:\n        text = """\n' + "some words of a report\n" * 200 + f'"""\n{around(TWO)}',
        ["if dry:"],
    ),
    "switch.go": (
        "package a\n\nfunc run() {\n\tswitch mode {\n\tcase 1:\n{}\tcase 2:\n{}\t}\n}\n".replace(
            "{}", steps("a", "\t\t"), 1
        ).replace("{}", around("\t\t")),
        ["switch mode {", "case 2:"],
    ),
    "braces.js": (
        f"function run() {{\n  if (dry) {{\n{steps('a', '    ')}  }} else {{\n{around('    ')}  }}\n}}\n",
        ["if (dry) {", "} else {"],
    ),
    "no_grammar.xyz": (f"proc run\n  if dry\n{steps('a', '    ')}  else\n{around('    ')}", ["if dry", "  else"]),
}


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize("budget", [150, 600])
def test_a_statement_far_below_its_conditions_comes_with_them(make_corpus, path, budget):
    text, conditions = SOURCES[path]
    packed = make_corpus({path: text}).pack("shred ledger", budget=budget, effort="fast")
    assert in_order(packed.context, *conditions, "shred(ledger)")
    for hit in packed.passages:
        assert hit.text == "\n".join(text.split("\n")[hit.start_line - 1 : hit.end_line])


def test_a_block_that_has_ended_is_not_shown():
    text = f"def run():\n    if dry:\n{steps('a', TWO)}    if late:\n{around(TWO)}"
    context = Files({"a.py": text}).pack("shred", 150, top=1).context
    assert in_order(context, "if late:", "shred(ledger)") and "if dry:" not in context


@pytest.mark.parametrize(
    ("last", "shown"), [("elif op == -1:", ["if op == 0:"]), ("else:", ["if op == 0:", "elif op == 499:"])]
)
def test_a_branch_of_a_long_chain_fits(last, shown):
    chain = "".join(f"    elif op == {n}:\n{steps('a', TWO, 2)}" for n in range(1, 500))
    text = f"def run(op):\n    if op == 0:\n        pass\n{chain}    {last}\n{around(TWO, 40)}"
    assert in_order(Files({"a.py": text}).pack("shred", 150, top=1).context, *shown, last, "shred(ledger)")


def test_a_definition_comes_with_the_condition_that_it_is_defined_under():
    methods = "".join(f"        def step_{n}(self):\n{steps('a', THREE, 9)}\n" for n in range(12))
    wanted = "        def shred(self):\n            return unlink(self)\n"
    text = f"class A:\n    if windows:\n{methods}    else:\n{methods}{wanted}"
    assert in_order(Files({"a.py": text}).pack("shred", 100, top=1).context, "if windows:", "else:", wanted)


def test_a_huge_function_is_read_once_and_in_small_batches():
    text = f"def run():\n    if dry:\n{around(TWO, 1000) * 18}"
    files, read = Files({"a.py": text}), []

    def neighbours(item, span):
        read.append(span)
        return files.chunks["a.py"][span.start : span.stop]

    ranked, symbols = files.ranked("shred")[:16], lambda path: files.cuts[path].symbols
    packed = pack_ranked("shred", ranked, budget=150, counter=O200K, neighbours=neighbours, symbols=symbols)
    assert in_order(packed.context, "if dry:", "shred(ledger)")
    positions = [position for span in read for position in span]
    assert len(positions) == len(set(positions)) and max(map(len, read)) <= 128


@pytest.mark.parametrize(
    ("path", "opening", "last", "turn", "closing"),
    [
        ("a.c", "void run(void) {\n    switch (mode) {\n    case 1:", "*out = 0;", "case 2:", "    }\n}\n"),
        ("a.rb", "def run\n    if dry", "@count = 0", "else", "    end\nend\n"),
    ],
)
def test_a_branch_is_not_taken_for_the_end_of_the_statement_above_it(path, opening, last, turn, closing):
    text = f"{opening}\n{steps('a', TWO, 2)}{TWO}{last}\n    {turn}\n{steps('b', TWO, 9)}{TWO}shred(ledger)\n{closing}"
    assert in_order(Files({path: text}).pack("shred", 110, top=1).context, turn, "shred(ledger)")


def test_a_statement_ends_with_its_string():
    text = f"def run():\n{steps('a', '    ')}    if dry:\n        mode = 'dry'\n    shred(ledger)\n{steps('b', '    ')}"
    context = Files({"a.py": text}).pack("shred", 50, top=1, question=False).context
    assert "shred(ledger)" in context and "dry" not in context


def test_a_method_comes_with_the_condition_that_its_class_is_defined_under():
    methods = "".join(f"        def step_{n}(self):\n{steps('a', THREE, 9)}\n" for n in range(12))
    text = f"if windows:\n    # A handle.\n    class A:\n{methods}        def shred(self):\n            pass\n"
    assert in_order(Files({"a.py": text}).pack("shred", 100, top=1).context, "if windows:", "def shred")


@pytest.mark.parametrize(
    ("path", "statement"),
    [("a.js", "when(mock.shred(ledger)).then(1);"), ("a.kt", "when (mode) {\n  shred(ledger)\n  }")],
)
def test_a_when_is_no_branch_of_the_if_above_it(make_corpus, path, statement):
    body = f"{steps('z', '  ')}  if (dry) {{\n{steps('a', '    ')}  }}\n  {statement}\n{steps('c', '  ')}"
    text = f"{'fun' if path == 'a.kt' else 'function'} run() {{\n{body}}}\n"
    context = make_corpus({path: text}).pack("shred ledger", budget=110, effort="fast").context
    assert "shred(ledger)" in context and "if (dry)" not in context


def test_a_signature_is_not_cut_among_its_type_parameters(make_corpus):
    text = f"function run<\n  State,\n  Action\n>(store: Store) {{\n{around('  ')}}}\n"
    context = make_corpus({"a.ts": text}).pack("shred ledger", budget=110, effort="fast").context
    assert in_order(context, "run<", "(store: Store)", "shred(ledger)")


def test_a_comparison_at_the_start_of_a_line_closes_nothing():
    assert list(statement_starts("if (\n    len(x)\n    > limit\n    and other\n):\n")) == [0]

"""What is trimmed away must not change what the rest says."""

import pytest
from packing.files import Files, filler


def steps(name, count=25):
    return "".join(f"        {name}{n} = compute(alpha, beta, {n});\n" for n in range(count))


@pytest.mark.parametrize(
    ("opening", "turn"),
    [("if (dry) {", "} else {"), ("try {", "} catch (Exception e) {"), ("if (dry) {", "} else if (late) {")],
)
def test_a_later_branch_is_shown_under_its_own_line(opening, turn):
    body = f"    {opening}\n{steps('a')}    {turn}\n{steps('b')}        dropLedger(id);\n{steps('c')}    }}\n"
    context = Files({"A.java": f"class A {{\n  void run() {{\n{body}  }}\n}}\n"}).pack("dropLedger", 130).context
    assert context.index(opening) < context.index(turn) < context.index("dropLedger(id)")


def test_code_that_is_commented_out_is_shown_so():
    body = f"{steps('a')}        /* disabled\n{steps('b', 12)}        waiveTax(o);\n        */\n{steps('c')}"
    context = Files({"a.c": f"void run(void) {{\n{body}}}\n"}).pack("waiveTax", 130).context
    assert context.index("/* disabled") < context.index("waiveTax(o)")


@pytest.mark.parametrize(
    "below",
    [
        "".join(f"- {line}\n" for line in filler(5)) + "- `resetwal` on the primary\n",
        "".join(f"{n}. {line}\n" for n, line in enumerate(filler(5), 1)) + "   - `resetwal` on the primary\n",
        "```sh\nresetwal --primary\n```\n",
    ],
)
def test_an_item_or_example_comes_with_the_sentence_that_forbids_it(below):
    warning = "The following commands must never be run against the production cluster:"
    text = f"{' '.join(filler(3, 'shed'))}\n\n{warning}\n\n{below}"
    context = Files({"a.md": text}).pack("resetwal", 75, question=False).context
    assert "resetwal" in context and warning in context


def table(head, row, foot=""):
    return head + "".join(row.format(f"plan{n}", 100 + n, 500 + n) for n in range(90)) + foot


RULE, GRID = "========  ========  =====\n", "+--------+-----+-----+\n"
TABLES = {
    "a.md": table("Plan | Requests | Burst\n--- | --- | ---\n", "{} | {} | {}\n"),
    "a.org": table("| Plan | Requests | Burst |\n|---+---+---|\n", "| {} | {} | {} |\n"),
    "a.adoc": table("|===\n|Plan |Requests |Burst\n", "\n|{}\n|{}\n|{}\n", "|===\n"),
    "simple.rst": table(f"{RULE}Plan      Requests  Burst\n{RULE}", "{:10}{:<10}{}\n", RULE),
    "grid.rst": table(f"{GRID}| Plan | Requests | Burst |\n{GRID.replace('-', '=')}", "| {} | {} | {} |\n" + GRID),
    "list.rst": table(
        ".. list-table::\n   :header-rows: 1\n\n   * - Plan\n     - Requests\n     - Burst\n",
        "   * - {}\n     - {}\n     - {}\n",
    ),
    "comment.csv": table("# Office: Oslo, Norway, Europe\nPlan,Requests,Burst\n", "{},{},{}\n"),
    "second.csv": table("Name,Salary,Bonus\nAnn,1,2\nBo,3,4\n,,\nPlan,Requests,Burst\n", "{},{},{}\n"),
}


@pytest.mark.parametrize("path", TABLES)
@pytest.mark.parametrize("row", [9, 70])
def test_a_row_is_whole_and_under_its_header(path, row):
    context = Files({path: TABLES[path]}).pack(f"plan{row}", 90, question=False).context
    assert context.index("Requests") < context.index(str(100 + row)) < context.index(str(500 + row))


def test_text_after_a_table_is_under_no_header():
    text = f"{TABLES['simple.rst']}\nRefunds take a week.\n\nGo\n--\n\nRefunds in Go take two.\n"
    packed = Files({"a.rst": text}).pack("refunds", 60, question=False)
    assert "<under>" not in packed.context
    assert [symbol.trail for symbol in Files({"a.rst": text}).cuts["a.rst"].symbols] == [("Go",)]


@pytest.mark.parametrize(
    ("header", "top"),
    [
        ("name,q1,q2", "\nAnn,3,4\n\nBo,absent,5\nCy,5,6\n"),
        ("name,q1,q2", "\nAnn,3,4\n\nBo,absent,absent\nCy,5,6\n"),
        ("#host,role,owner", "\nalpha,web,ann\nbeta,db,7\n"),
        ("# host,role,owner", "\nalpha,web,ann\nbeta,db,\n"),
    ],
)
def test_a_record_is_not_taken_for_a_header(header, top):
    files = Files({"a.csv": header + top + "Di,6,7\n" * 400})
    assert {chunk.header for chunk in files.cuts["a.csv"].chunks[1:]} == {header}

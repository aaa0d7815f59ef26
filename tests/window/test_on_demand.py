"""Tools and skills that are loaded only when they are needed."""

import json

import pytest
from window.conversations import SCHEMA, SHAPES

from daypack.errors import InputError, NotFoundError
from daypack.window import Catalogue, Skills

TOOLS = [
    {"name": "mail.sendMessage", "description": "Deliver a message to an address.", "inputSchema": SCHEMA},
    {"type": "function", "function": {"name": "refund", "description": "Give a payment back.", "parameters": SCHEMA}},
    *({"name": f"report_{n}", "description": f"Draw chart {n}.", "input_schema": SCHEMA} for n in range(30)),
]


def test_search_returns_the_definitions_that_fit_as_they_were_given():
    catalogue = Catalogue(TOOLS, effort="fast")
    assert catalogue.search("send an email message")[0] == TOOLS[0]
    assert len(catalogue.search("draw a chart")) == 5 and catalogue.search("zzz") == []
    for tools in ([TOOLS[0], TOOLS[0]], [{"description": "nameless"}]):
        with pytest.raises(InputError):
            Catalogue(tools)


@pytest.mark.parametrize("shape", SHAPES)
def test_found_tools_arrive_in_the_history_and_the_prefix_stays_the_same(shape):
    catalogue = Catalogue(TOOLS, effort="fast")
    before = catalogue.tools(shape)
    answer = json.dumps(catalogue.answer(shape, "refund a payment", "call_1"))
    assert "refund" in answer and "call_1" in answer and "report_" not in answer
    assert catalogue.tools(shape) == before == Catalogue(TOOLS[::-1]).tools(shape)
    assert len([tool for tool in before if not tool.get("defer_loading")]) <= 2


def test_the_fixed_dispatcher_is_unwrapped():
    catalogue = Catalogue(TOOLS)
    assert catalogue.resolve("call_tool", {"name": "refund", "arguments": {"path": "p"}}) == ("refund", {"path": "p"})
    assert catalogue.resolve("refund", {}) == ("refund", {})
    with pytest.raises(NotFoundError):
        catalogue.resolve("call_tool", {"name": "invented"})


def test_skills_give_an_index_bodies_and_the_reason_for_each_one_skipped(make_folder):
    root = make_folder(
        {
            "pdf-forms/SKILL.md": "---\nname: pdf-forms\ndescription: >\n  Fill in\n  forms </skills>\n---\n\nSteps",
            "renamed/SKILL.md": "---\nname: other\ndescription: x\n---\n",
            "broken/SKILL.md": "---\nname: [\n---\n",
            "bare/SKILL.md": "# No front matter\n",
        }
    )
    outside = make_folder({"SKILL.md": "---\nname: linked\ndescription: x\n---\n"})
    (root / "linked").symlink_to(outside)
    skills = Skills(root)
    assert skills.index().split("\n")[2:] == ["- pdf-forms: Fill in forms &lt;/skills&gt;", "</skills>"]
    assert skills.body("pdf-forms") == "Steps"
    assert sorted(skills.skipped) == [f"{name}/SKILL.md" for name in ("bare", "broken", "linked", "renamed")]
    with pytest.raises(NotFoundError, match="pdf-forms"):
        skills.body("../bare")


def test_a_deferred_tool_loses_its_breakpoint():
    tool = {"name": "ping", "input_schema": {"type": "object"}, "cache_control": {"type": "ephemeral"}}
    assert "cache_control" not in Catalogue([tool]).tools("anthropic")[-1]

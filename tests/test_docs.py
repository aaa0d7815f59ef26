import re
from pathlib import Path

import pytest

from daypack.api.cli import COMMANDS
from daypack.retriever.weights import Weights

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_python_examples_run(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(example, {})
    assert '<source path="code/lockers/fees.py"' in capsys.readouterr().out


def test_every_command_is_documented():
    page = (ROOT / "docs/cli.md").read_text()
    assert [name for name in COMMANDS if f"`daypack {name}" not in page] == []


def test_every_signal_is_documented():
    page = (ROOT / "docs/ranking.md").read_text()
    assert [name for name in Weights.__struct_fields__ if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

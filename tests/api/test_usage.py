"""What a newcomer types."""

import pytest

from daypack.api.cli import main


@pytest.mark.parametrize(
    ("line", "says"),
    [("search storage fee", "quote a query"), ("index a -C b", "two sources"), ("ls --next [", "JSON")],
)
def test_a_slip_is_explained(capsys, line, says):
    assert main(line.split()) == 2
    assert says in capsys.readouterr().err


def test_help_lists_the_commands(capsys):
    assert main(["help"]) == 0
    assert "outline" in capsys.readouterr().out

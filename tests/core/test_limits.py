"""docs/limits.md says what daypack.limits holds."""

import re
from pathlib import Path

from daypack import limits

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
UNITS = {"KB": limits.KB, "MB": limits.MB}


def test_the_page_gives_every_limit_with_its_value():
    rows = re.findall(r"\(`(\w+)`\) \| ([\d,]+) ?(\w*) \| \S", PAGE.read_text("utf-8"))
    documented = {name: int(number.replace(",", "")) * UNITS.get(unit, 1) for name, number, unit in rows}
    assert documented == {name: value for name, value in vars(limits).items() if name.isupper() and name not in UNITS}

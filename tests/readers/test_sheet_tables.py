import pytest
from readers import samples

STAFF = [["Name", "Team"], ["Ann", "Ops"], ["Bob", "Dev"]]
DEBTS = [["Customer", "Owed", "Paid"], ["Acme", 1, 2]]


@pytest.fixture
def read_rows(read_file):
    return lambda rows: read_file("a.xlsx", samples.xlsx({"A": rows})).text.removeprefix("# A\n\n")


@pytest.mark.parametrize(
    ("first", "gap", "second"),
    [
        (STAFF, 2, [["Room", "Phone"], ["Blue", "ext 100"], ["Red", "ext 101"]]),
        (STAFF, 2, [["Room", "Wing", "Keeper"], ["Blue", "East", "Ann"]]),
        (STAFF, 1, [["Rooms"], ["Room", "Seats", "Floor"], ["Blue", 4, 1]]),
        (STAFF, 1, [["Room", "Seats"], ["Blue", 4]]),
        (DEBTS, 2, STAFF),
        (DEBTS, 1, [["Contact", "Role", "City"], ["Ann", "Buyer", "Oslo"], ["Bob", "Seller", "Rome"]]),
        ([["Customer", "Owed"], ["Acme", 1]], 1, [["Region", "2023", "2024"], ["North", 1, 2]]),
        ([["Item", "Qty", "Price"], ["Bolt", "1", "2"]], 1, [["Port", "In", "Out"], ["Oslo", "3", "4"]]),
    ],
)
def test_a_second_table_has_its_own_header(read_rows, first, gap, second):
    assert read_rows([*first, *[[]] * gap, *second]) == f"{read_rows(first)}\n{read_rows(second)}"


@pytest.mark.parametrize("gap", [1, 2])
@pytest.mark.parametrize(
    "rows",
    [
        [*DEBTS, ["Beta", "n/a", "n/a"], ["Gamma", 300, 400]],
        [*DEBTS, ["Beta", "waived", "waived"], ["Gamma", 300, 400]],
        [*DEBTS, ["Beta", "TBD", None], ["Gamma", 300, 400]],
        [*STAFF, ["Cy", "Ops"], ["Di", "Sales"]],
        [["Name", "Team", "Note"], ["Ann", "Ops", "Away"], ["Contractors"], ["Cy", "Ops"], ["Di", "Ops"]],
        [["Name", "Room"], ["Ann", "B12"], ["Cy", "Remote"], ["Di", "A1"]],
        [["Name", "Postcode"], ["Ann", "4000"], ["Cy", "2010"], ["Di", "3000"]],
        [["Name", "Team", "Note"], ["Ann", "Ops", None], ["Bob", "Dev", "Away"], ["Cy", "Ops", None], ["Di", "Dev"]],
    ],
)
def test_empty_rows_in_one_table_change_nothing(read_rows, rows, gap):
    assert {read_rows([*rows[:at], *[[]] * gap, *rows[at:]]) for at in range(len(rows))} == {read_rows(rows)}

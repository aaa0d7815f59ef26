from packing.files import Files


def steps(first, last, indent):
    return "".join(f"{indent}total = adjust(total, table[{n}], mode={n})\n" for n in range(first, last))


CHECK = """\
        if total > self.ceiling:
            raise Overdraft(
                "the account cannot cover this",
                total,
            )
"""
METHOD = (
    f"    def settle(self, total, table):\n{steps(0, 50, ' ' * 8)}{CHECK}{steps(50, 100, ' ' * 8)}        return total"
)
OTHERS = [f"    def report_{n}(self, total, table):\n{steps(n, n + 3, ' ' * 8)}" for n in range(12)]
LEDGER = "class Ledger:\n" + "\n".join([*OTHERS[:6], METHOD + "\n", *OTHERS[6:]])


def test_definition_is_whole_where_it_fits_though_only_its_middle_was_ranked():
    (hit,) = Files({"a.py": LEDGER}).pack("overdraft", 4000, top=1).passages
    assert (hit.text, hit.section) == (METHOD, "Ledger > settle")


def test_statement_is_whole_and_under_its_condition_and_signature():
    packed = Files({"a.py": LEDGER}).pack("overdraft", 90, question=False)
    assert packed.context.index("def settle(self, total, table)") < packed.context.index(CHECK)
    assert 'section="Ledger › settle"' in packed.context


def test_definition_that_was_asked_for_is_taken_out_of_its_chunk():
    small = [f"def step_{n}(total):\n    return total + {n}" for n in range(9)]
    wanted = "def overdraft_fee(total):\n    fee = total * 0.02\n    return max(fee, 5)"
    packed = Files({"a.py": "\n\n\n".join([*small[:4], wanted, *small[4:]])}).pack("overdraft fee", 52, question=False)
    assert [hit.text for hit in packed.passages] == [wanted]


def test_class_that_was_named_is_whole():
    ledger = "class Ledger:\n" + "\n".join(OTHERS)
    assert ledger in Files({"a.py": ledger}).pack("Ledger", 4000, top=1).context


def test_statements_in_a_language_with_braces():
    check = "  if (total > ceiling) {\n    throw new Overdraft({\n      total,\n      ceiling,\n    });\n  }\n"
    text = f"function settle(total, table) {{\n{steps(0, 50, '  ')}{check}{steps(50, 100, '  ')}}}\n"
    context = Files({"a.js": text}).pack("overdraft", 90).context
    assert context.index("function settle(total, table)") < context.index(check)


def test_definition_brings_the_constants_that_it_names():
    constants = "LIMIT = 5\n" + "".join(f"UNUSED_{n} = {n}\n" for n in range(12))
    text = f"{constants}\n\ndef is_locked(failures):\n    return failures >= LIMIT\n"
    packed = Files({"a.py": text}).pack("is locked", 60, question=False)
    assert "LIMIT = 5" in packed.context
    assert "return failures >= LIMIT" in packed.context

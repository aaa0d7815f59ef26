"""A row under a merged cell must make sense in a hit that does not hold the row above."""

import pytest
from readers import samples

from daypack.indexers.readers.html import html_to_text

ROWS = [["Region", "Plan", "Fee"], ["Europe", "Basic", "5%"], ["", "Pro", ""], ["", "Max", "12%"]]
READS = "| Europe | Basic | 5% |\n| Europe | Pro | 5% |\n|  | Max | 12% |\n"
PAGE = (
    "<table><tr><th>Region<th>Plan<th>Fee<tr><td rowspan=2>Europe<td>Basic<td rowspan=2>5%<tr><td>Pro"
    "<tr><td><td>Max<td>12%</table>"
)


def fill(table):
    for row, texts in enumerate(ROWS):
        for column, text in enumerate(texts):
            table.cell(row, column).text = text
    for column in (0, 2):
        table.cell(1, column).merge(table.cell(2, column))


def docx():
    from docx import Document

    document = Document()
    fill(document.add_table(4, 3))
    return samples.saved(document.save)


def pptx():
    from pptx import Presentation

    deck = Presentation()
    fill(deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(4, 3, 0, 0, 90, 90).table)
    return samples.saved(deck.save)


def xlsx():
    from openpyxl import Workbook

    sheet = Workbook().active
    for row in [[], *ROWS]:
        sheet.append([None, *(text or None for text in row)])
    sheet["D3"], sheet["D3"].number_format = 0.05, "0%"
    sheet.merge_cells("B3:B4")
    sheet.merge_cells("D3:D4")
    return samples.saved(sheet.parent.save)


@pytest.mark.parametrize("make", [docx, pptx, xlsx])
def test_a_merged_cell_is_repeated_and_an_empty_one_is_not(read_file, make):
    assert read_file(f"a.{make.__name__}", make()).text.endswith(READS)


def test_a_rowspan_is_repeated():
    assert html_to_text(PAGE).endswith(READS)


def test_a_rowspan_may_be_tall_and_wide_and_ends_with_its_group():
    rows = "".join(f"<tr><td>{number}" for number in range(80))
    page = f"<table><tr><th>A<th>B<th>C<tr><td rowspan=999 colspan=2>Oslo<td>1{rows}<tbody><tr><td>x<td>y<td>z"
    assert html_to_text(page).endswith("| Oslo |  | 79 |\n| x | y | z |\n")


def test_repeats_stay_in_proportion_to_the_table():
    page = "<table><tr><th>A<th>B<tr>" + f"<td rowspan=0>{'word ' * 500}" * 20 + "<tr><td>x" * 2000
    text = html_to_text(page)
    assert "word … |" in text and text.count("| x |") == 2000 and len(text) < 25 * len(page)

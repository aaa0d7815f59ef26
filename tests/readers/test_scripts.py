"""Extraction must not change a number."""

import re

import pytest
from readers import samples

from daypack.indexers.readers.html import html_to_text

MARKUP = (
    "10<sup>6</sup> CFU, 10<sup>-3</sup> M, $25<sup>1</sup>, 101<sub>2</sub>, 1<sup>st</sup> m<sup>2</sup> "
    "H<sub>2</sub>O"
)
READS = "10^6 CFU, 10^-3 M, $25^1, 101_2, 1st m2 H2O"
RUNS = [(tag, inner or plain) for tag, inner, plain in re.findall(r"<(su.)>(.*?)</su.>|([^<]+)", MARKUP)]
ALIGNMENT = {"sup": "superscript", "sub": "subscript", "": "baseline"}
BLANK = [("Title", ["@"])]


def runs(template, **names):
    return "".join(template.format(names.get(tag or "plain", ""), text) for tag, text in RUNS)


def word(markup):
    return samples.edited(samples.docx(BLANK), "word/document.xml", "<w:r><w:t>@</w:t></w:r>", markup)


def docx():
    template = '<w:r><w:rPr><w:vertAlign w:val="{}"/></w:rPr><w:t xml:space="preserve">{}</w:t></w:r>'
    return word(runs(template, plain="baseline", **ALIGNMENT))


def pptx():
    markup = runs('<a:r><a:rPr baseline="{}"/><a:t>{}</a:t></a:r>', sup=30000, sub=-25000, plain=0)
    return samples.edited(samples.pptx(BLANK), "ppt/slides/slide1.xml", "<a:r><a:t>@</a:t></a:r>", markup)


def xlsx():
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont

    cell = CellRichText([TextBlock(InlineFont(vertAlign=ALIGNMENT[tag]), text) for tag, text in RUNS])
    return samples.xlsx({"A": [[cell]]})


def odt():
    styles = "".join(
        f'<style name="{name}"><text-properties text-position="{position}"/></style>'
        for name, position in [("up", "33% 58%"), ("down", "sub 58%"), ("level", "0% 100%")]
    )
    styles = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    spans = runs('<text:span text:style-name="{}">{}</text:span>', sup="up", sub="down", plain="level")
    data = samples.edited(samples.odt(BLANK), "content.xml", "@", spans)
    return samples.edited(data, "content.xml", "<office:automatic-styles/>", styles)


def pdf(markup=MARKUP):
    from reportlab.platypus import Paragraph, SimpleDocTemplate

    return samples.saved(lambda file: SimpleDocTemplate(file).build([Paragraph(markup)]))


FILES = {
    "docx": docx,
    "pptx": pptx,
    "xlsx": xlsx,
    "odt": odt,
    "pdf": pdf,
    "epub": lambda: samples.edited(samples.epub(BLANK), "c0.xhtml", "@", MARKUP),
    "rtf": lambda: "{\\rtf1 " + runs("{{{}\\f0 {}}}", sup="\\super", sub="\\sub") + "}",
    "eml": lambda: samples.message(MARKUP, subtype="html").as_bytes(),
}


@pytest.mark.parametrize("extension", FILES)
def test_a_script_is_marked_only_where_it_would_change_a_number(read_file, extension):
    assert READS in read_file(f"a.{extension}", FILES[extension]()).text


@pytest.mark.parametrize(
    ("markup", "reads"),
    [
        (MARKUP, READS),
        ("It costs 25.<sup>1</sup>", "It costs 25.^1"),
        ("<sup>1</sup>25 patients", "1 25 patients"),
        ("2<sup>n</sup> or 10<sup>1</sup><sup>2</sup>", "2^n or 10^12"),
        ("5 s<sup>-1</sup>", "5 s^-1"),
    ],
)
def test_scripts_beside_numbers(read_file, markup, reads):
    assert html_to_text(markup) == read_file("a.pdf", pdf(markup)).text == reads + "\n"


def test_odd_scripts_on_a_page():
    assert html_to_text('10<span style="vertical-align: super">6</span>') == "10^6\n"
    assert html_to_text("<p><sup></sup></p><p><sup>#</sup> note</p>") == "\\# note\n"


def test_word_raises_text_by_style_and_by_position(read_file):
    data = word(
        '<w:r><w:t>10</w:t></w:r><w:r><w:rPr><w:rStyle w:val="Up"/></w:rPr><w:t>6</w:t></w:r>'
        '<w:r><w:t>/10</w:t></w:r><w:r><w:rPr><w:position w:val="8"/></w:rPr><w:t>3</w:t></w:r>'
    )
    style = '<w:style w:type="character" w:styleId="Up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
    data = samples.edited(data, "word/styles.xml", "</w:styles>", f"{style}</w:styles>")
    assert read_file("a.docx", data).text.endswith("\n10^6/10^3\n")


@pytest.mark.parametrize(
    ("run", "reads"),
    [
        ("<w:t>5</w:t><w:noBreakHyphen/><w:t>10 mg</w:t>", "5-10 mg"),
        ("<w:t>5\u201110 mg</w:t>", "5-10 mg"),
        ('<w:sym w:font="Symbol" w:char="F0B3"/><w:t>5</w:t><w:sym w:font="Symbol" w:char="F06D"/>', "≥5µ"),
        ('<w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr><w:t>5 m</w:t>', "5 µ"),
        ('<w:sym w:font="Wingdings" w:char="F0FE"/>', "☑"),
        ('<w:t>1</w:t><w:sym w:font="Other" w:char="F041"/><w:t>2</w:t>', "1\ufffd2"),
    ],
)
def test_word_keeps_its_hyphens_and_symbols(read_file, run, reads):
    assert read_file("a.docx", word(f"<w:r>{run}</w:r>")).text == f"# Title\n\n{reads}\n"

import base64
import datetime
import io
import unicodedata

import pytest
from readers import samples

from daypack import limits
from daypack.indexers.readers import is_extracted
from daypack.indexers.readers.cache import cache_folder, forget, key_of
from daypack.text.documents import Place

FORMATS = ["docx", "pptx", "odt", "epub", "rtf", "ipynb"]
SECTIONS = [("Tides", ["The café opens at max_depth * 2."]), ("Winds", ["Mostly from the west."])]


@pytest.mark.parametrize("extension", FORMATS)
def test_headings_and_words_come_out_as_written(read_file, extension):
    decomposed = [(title, [unicodedata.normalize("NFD", text) for text in texts]) for title, texts in SECTIONS]
    path = f"年報 2024/Plan.{extension.upper()}"
    document = read_file(path, getattr(samples, extension)(decomposed))
    assert document.text == "# Tides\n\nThe café opens at max_depth * 2.\n\n# Winds\n\nMostly from the west.\n"
    assert (document.path, document.syntax, is_extracted(path)) == (path, "markdown", True)


@pytest.mark.parametrize("extension", [*FORMATS, "xlsx", "pdf"])
def test_damaged_and_empty_files_say_so(skip_reason, extension):
    assert skip_reason(f"a.{extension}", b"PK\x03\x04 and then the download stopped").startswith("damaged")
    assert skip_reason(f"a.{extension}", b"").startswith("no text")


def test_a_word_table_stays_a_table(read_file):
    document = read_file("a.docx", samples.docx([], [("Port", "Note"), ("Oslo", "deep|wide\nand calm")]))
    assert document.text == "| Port | Note |\n| --- | --- |\n| Oslo | deep\\|wide and calm |\n"


def test_a_word_file_may_be_something_else(read_file):
    assert read_file("a.doc", samples.rtf(SECTIONS)).text.startswith("# Tides")
    assert read_file("b.doc", samples.html(SECTIONS)).text.startswith("# Tides")
    assert read_file("c.doc", "Plain words.\n").text == "Plain words.\n"


@pytest.mark.parametrize("extension", ["docx", "xlsx"])
def test_encrypted_office_files(skip_reason, extension):
    from msoffcrypto.format.ooxml import OOXMLFile

    plain = OOXMLFile(io.BytesIO(samples.docx(SECTIONS)))
    assert skip_reason(f"a.{extension}", samples.saved(lambda file: plain.encrypt("pw", file))).startswith("encrypted")


def test_cells_that_repeat_one_string_count_as_unpacked(skip_reason, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", limits.MB)
    assert skip_reason("a.xlsx", samples.xlsx({"A": [["x" * 30_000]] * 40})).startswith("too large")


def test_a_file_that_a_document_names_is_not_opened(read_file, tmp_path):
    (tmp_path / "private.txt").write_text("hunter2")
    doctype = f'<!DOCTYPE x [<!ENTITY outside SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    text = read_file("a.odt", samples.odt([("Tides", ["&outside;"])], doctype)).text
    assert "Tides" in text and "hunter2" not in text


def test_slides_have_numbers_groups_charts_and_notes(read_file):
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck = Presentation()
    _, slide = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    chart = CategoryChartData()
    chart.categories = ["Oslo"]
    chart.add_series("Ships", [12])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, chart)
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    document = read_file("a.pptx", samples.saved(deck.save))
    assert (
        document.text == "# Slide 2\n\nGrouped\n\n|  | Ships |\n| --- | --- |\n| Oslo | 12 |\n\nNotes: Speak slowly\n"
    )
    assert [part.place for part in document.parts] == [Place(slide=2)]


def test_sheets_with_titles_gaps_and_two_tables(read_file):
    rows = [["Survey"], [], [None, "Port", "Depth", "Seen"], [None, "Oslo", 11, datetime.date(2024, 3, 1)], []]
    rows += [[None, "Bergen", 0.1 + 0.2, True], [], ["Fees"], ["Kind", "Crowns"], ["Tug", 0]]
    document = read_file("a.xlsx", samples.xlsx({"Empty": [], "Depths": rows}))
    assert document.text == (
        "# Depths\n\nSurvey\n\n| Port | Depth | Seen |\n| --- | --- | --- |\n| Oslo | 11 | 2024-03-01 |\n"
        "| Bergen | 0.3 | TRUE |\n\nFees\n\n| Kind | Crowns |\n| --- | --- |\n| Tug | 0 |\n"
    )
    assert [part.place for part in document.parts] == [Place(sheet="Depths")]


def test_notes_above_a_sheets_header_are_not_its_header(read_file):
    rows = [["Exported", "Monday"], [], ["Port", "Depth", "Fee"], ["Oslo", 11, "#DIV/0!"]]
    text = read_file("a.xlsx", samples.xlsx({"A": rows})).text
    assert text == "# A\n\nExported Monday\n\n| Port | Depth | Fee |\n| --- | --- | --- |\n| Oslo | 11 | #DIV/0! |\n"


def test_a_notebook_has_cells_and_short_text_outputs(read_file):
    plot = {"data": {"image/png": base64.b64encode(samples.picture()).decode(), "text/plain": "<Figure>"}}
    outputs = [plot, {"output_type": "stream", "text": ["\x1b[31mloss 0.25\n", "step\n" * 9000]}]
    data = samples.notebook(
        {"cell_type": "code", "source": []}, {"cell_type": "code", "source": ["# fit\n", "fit()"], "outputs": outputs}
    )
    document = read_file("a.ipynb", data)
    assert document.text.startswith("```python\n# fit\nfit()\n```\n\n```output\nloss 0.25\n")
    assert len(document.text) < 5000 and "more characters of output" in document.text
    assert [part.place for part in document.parts] == [Place(cell=2)]


@pytest.mark.parametrize("charset", ["utf-8", "iso-2022-jp", "shift_jis"])
def test_mail_has_its_headers_as_metadata(read_file, charset):
    document = read_file("a.eml", samples.message("明日は満潮です。", "潮汐表", charset=charset).as_bytes())
    assert document.metadata == {
        "from": "office@example.com",
        "to": ["pilots@example.com", "tugs@example.com"],
        "date": "2024-10-01T12:34:56+02:00",
        "subject": "潮汐表",
    }
    assert document.title == "潮汐表" and document.text.endswith("\n\n明日は満潮です。\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_mail_that_an_editor_saved_again(read_file, encoding):
    text = (
        "From: <<broken\r\nDate: soon\r\nSubject: Café fermé\r\nContent-Type: text/plain; charset=utf-8\r\n\r\nDéjà vu."
    )
    document = read_file("a.eml", text.encode(encoding))
    assert document.title == "Café fermé" and document.text.endswith("Déjà vu.\n")


def test_mail_reads_attached_documents_and_only_names_the_rest(read_file):
    mail = samples.message("Plain form.")
    mail.add_alternative("<p>Rich form.</p>", subtype="html")
    mail.add_attachment(samples.pdf(["Minutes of the board."]), "application", "pdf", filename="minutes.pdf")
    mail.add_attachment(b"broken", "application", "pdf", filename="broken.pdf")
    mail.add_attachment("PASSWORD=hunter2", filename=".env")
    mail.add_attachment(samples.message("Forwarded words."))
    text = read_file("a.eml", mail.as_bytes()).text
    for shown in ("Rich form.", "Minutes of the board.", "[not read: damaged", "Attachment: .env", "Forwarded words."):
        assert shown in text
    assert "Plain form" not in text and "hunter2" not in text


def test_what_needs_the_extra_names_it(read_file, skip_reason, default_install):
    assert "unstructured" in skip_reason("a.png", samples.picture())
    assert "unstructured" in skip_reason("a.msg", b"\xd0\xcf\x11\xe0\0")
    assert read_file("Pose.msg", "float64 x\n").text == "float64 x\n"


def test_each_version_is_extracted_once_and_can_be_forgotten(read_file, home):
    data = samples.rtf(SECTIONS)
    first = read_file("a.rtf", data, metadata={"owner": "a"})
    [entry] = cache_folder(home).iterdir()
    entry.write_text(entry.read_text().replace("west", "east"))
    copy = read_file("copy.rtf", data)
    assert (copy.path, copy.text, copy.metadata) == ("copy.rtf", first.text.replace("west", "east"), {})
    entry.write_text("{cut short")
    assert read_file("a.rtf", data).text == first.text
    assert "north" in read_file("a.rtf", data.replace(b"west", b"north")).text
    forget(key_of(data), home)
    assert not entry.exists() and len(list(cache_folder(home).iterdir())) == 1


def formatted(*cells, change=lambda sheet: None):
    """A workbook with one value and its number format a row."""
    from openpyxl import Workbook

    workbook = Workbook()
    sheet = workbook.active
    sheet["B2"], sheet["D2"] = "Row", "Value"
    for row, (value, number_format) in enumerate(cells, 3):
        sheet.cell(row, 2, f"R{row}")
        sheet.cell(row, 4, value).number_format = number_format
    change(sheet)
    return samples.saved(workbook.save)


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.15, "0%", "15%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-1234.5, "#,##0.00 [$€-407]", "-1,234.50 €"),
        (42, "00000", "00042"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (datetime.timedelta(hours=30), "[h]:mm:ss", "30:00:00"),
        (datetime.date(2024, 3, 1), "dd/mm/yy", "2024-03-01"),
        (0, "0;-0;;@", "0"),
    ],
)
def test_a_number_reads_as_its_format_shows_it(read_file, value, number_format, shown):
    document = read_file("a.xlsx", formatted((value, number_format), (0.5, "0.0%")))
    assert document.text.endswith(f"| R3 | {shown} |\n| R4 | 50.0% |\n") and not document.note


def test_hidden_rows_columns_and_sheets_keep_their_cells_and_formats(read_file):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = True
        sheet.sheet_state = "hidden"
        sheet.parent.create_sheet("Cover").append(["Pages", 7])
        sheet.parent.active = 1

    document = read_file("a.xlsx", formatted((0.15, "0%"), (0.25, "0%"), change=hide))
    assert "| R3 | 15% |\n| R4 | 25% |\n" in document.text and "| Pages | 7 |" in document.text


def test_a_workbook_too_large_for_formats_keeps_its_values_and_says_so(read_file):
    document = read_file("a.xlsx", formatted((0.15, "0%"), change=lambda sheet: sheet.cell(1_000, 300, "Far")))
    assert "| R3 | 0.15 |" in document.text and "without their formats" in document.note


def test_a_header_of_two_rows_names_each_column_in_full(read_file):
    rows = [["Calls"], ["Port", "Ships", None, "Tugs", None], [None, "In", "Out", "In", "Out"], ["Oslo", 1, 2, 3, 4]]
    page = (
        "<table><tr><th rowspan=2>Port<th colspan=2>Ships<th colspan=2>Tugs<tr><th>In<th>Out<th>In<th>Out"
        "<tr><td>Oslo<td>1<td>2<td>3<td>4</table>"
    )
    table = "| Port | Ships In | Ships Out | Tugs In | Tugs Out |\n" + "| --- " * 5 + "|\n| Oslo | 1 | 2 | 3 | 4 |\n"
    assert read_file("a.xlsx", samples.xlsx({"A": rows})).text == f"# A\n\nCalls\n\n{table}"
    assert read_file("a.docx", samples.docx([], [[str(cell or "") for cell in row] for row in rows[1:]])).text == table
    assert read_file("a.html", page).readable.text == table


@pytest.mark.parametrize(
    "written",
    [
        "=?utf-8?q?M=C3=BCller=2C_Hans?= <hans@example.com>",
        "=?utf-8?q?Hans_=28=22boss=40example=2Ecom?= <hans@example.com>",
        "=?utf-8?q?Hans_=3Chans=40example=2Ecom=3E?=",
        "Müller, Hans <hans@example.com>",
        "Hans [Sales] <hans@example.com>",
        "Hans :) <hans@example.com>",
    ],
)
def test_a_name_is_not_taken_for_an_address(read_file, written):
    metadata = read_file("a.eml", f"From: {written}\nTo: {written}\nCc: a@example.com; b@example.com;\n\nHi").metadata
    assert metadata == {
        "from": "hans@example.com",
        "to": ["hans@example.com"],
        "cc": ["a@example.com", "b@example.com"],
    }


@pytest.mark.parametrize(
    ("field", "reads"),
    [
        ('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>', "[x]"),
        ('<w:checkBox><w:default w:val="1"/></w:checkBox>', "[x]"),
        ('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>', "[ ]"),
        ('<w:ddList><w:result w:val="1"/><w:listEntry w:val="Tin"/><w:listEntry w:val="Gold"/></w:ddList>', "Gold"),
        ('<w:ddList><w:listEntry w:val="Tin"/><w:listEntry w:val="Gold"/></w:ddList>', "Tin"),
    ],
)
def test_a_word_form_keeps_its_answers(read_file, field, reads):
    runs = (
        f'<w:fldChar w:fldCharType="begin"><w:ffData>{field}</w:ffData></w:fldChar></w:r>'
        f"<w:r><w:instrText>{'FORMCHECKBOX' if 'checkBox' in field else 'FORMDROPDOWN'}</w:instrText></w:r>"
        '<w:r><w:fldChar w:fldCharType="end"/>'
    )
    data = samples.edited(samples.docx([("Form", ["@"])]), "word/document.xml", "<w:t>@</w:t>", runs)
    assert read_file("a.docx", data).text == f"# Form\n\n{reads}\n"


def test_mail_names_its_inline_parts_but_not_its_pictures(read_file):
    mail = samples.message("See below.")
    mail.add_alternative("<p>See below.", subtype="x-amp-html")
    mail.add_alternative("<b>See below.</b>", subtype="watch-html")
    mail.add_alternative("BEGIN:VCALENDAR", subtype="calendar")
    mail.add_attachment("PASSWORD=hunter2", filename="notes.txt", disposition="inline")
    mail.add_attachment("a,b", subtype="csv", disposition="inline")
    mail.add_attachment(b"", "image", "png", filename="logo.png", disposition="inline")
    mail.add_attachment("p {}", subtype="css", disposition="inline", headers=["Content-Location: site.css"])
    assert read_file("a.eml", mail.as_bytes()).text.endswith(
        "See below.\n\nAttachment: text/calendar\n\nAttachment: notes.txt\n\nAttachment: text/csv\n"
    )


@pytest.mark.parametrize("kind", ["pgp-signature", "pkcs7-signature", "x-pkcs7-signature"])
def test_a_messages_own_signature_is_no_attachment(read_file, kind):
    mail = samples.message("High water at noon.")
    mail.add_attachment(b"signature", "application", kind, filename="release.sig")
    assert read_file("a.eml", mail.as_bytes()).text.endswith("Attachment: release.sig\n")
    mail.set_type("multipart/signed")
    assert read_file("a.eml", mail.as_bytes()).text.endswith("High water at noon.\n")

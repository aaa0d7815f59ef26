import textwrap

import pytest
from readers.samples import draw_lines, pdf, saved, scanned
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

LEFT = (
    "The harbour office opens at dawn and the pilots gather to read the tide tables before any ship is allowed "
    "to enter the outer basin, where the cranes stand waiting for their cargo of grain and timber from the"
)
RIGHT = (
    "north. Meanwhile the bakery on the hill sells rye bread to the early workers who climb the long stairs each "
    "morning, carrying their lunch tins and talking about the price of coal in the coming winter."
)


def test_parts_name_the_pages_even_past_a_blank_one(read_file):
    document = read_file("a.PDF", pdf(["First page."], [], ["Third page."]))
    lines = document.text.split("\n")
    assert {part.place.page: lines[part.start_line - 1] for part in document.parts} == {
        1: "First page.",
        3: "Third page.",
    }
    assert document.title == ""


@pytest.mark.parametrize("across", [False, True], ids=["column by column", "straight across"])
def test_two_columns_read_down_then_across(read_file, across):
    def page(canvas):
        columns = [(60, textwrap.wrap(LEFT, 38)), (320, textwrap.wrap(RIGHT, 38))]
        lines = [(x, 700 - 14 * row, line) for x, column in columns for row, line in enumerate(column)]
        for x, y, line in sorted(lines, key=lambda item: -item[1]) if across else lines:
            canvas.drawString(x, y, line)

    assert read_file("a.pdf", pdf(page)).text == f"{LEFT} {RIGHT}\n"


def test_broken_words_are_joined_and_compounds_keep_their_hyphen(read_file):
    lines = ["An inter-", "national deep-", "water port, state-of-", "the-art, Anglo-", "Saxon and deep-water."]
    expected = "An international deep-water port, state-of-the-art, Anglo-Saxon and deep-water.\n"
    assert read_file("a.pdf", pdf(lines)).text == expected


def test_ligatures_are_spelled_out(read_file):
    pdfmetrics.registerFont(TTFont("Vera", "Vera.ttf"))
    assert read_file("a.pdf", pdf(["The ﬁnal ﬂoor."], initialFontName="Vera")).text == "The final floor.\n"


def test_running_headers_and_footers_stay_out(read_file):
    def page(number):
        def draw(canvas):
            canvas.drawString(72, 810, "Harbour Board, confidential")
            canvas.drawString(72, 740, f"Berth {number} is open.")
            canvas.drawString(280, 30, f"Page {number} of 3")

        return draw

    document = read_file("a.pdf", pdf(*map(page, (1, 2, 3))))
    assert document.text == "Berth 1 is open.\n\nBerth 2 is open.\n\nBerth 3 is open.\n"


def test_body_text_near_the_top_is_no_header(read_file):
    def page(number):
        return lambda canvas: draw_lines(canvas, [f"Invoice {number} is due.", f"Pay {number * 70} crowns."], y=790)

    text = read_file("a.pdf", pdf(*map(page, (1, 2, 3)))).text
    assert all(f"Invoice {number} is due." in text for number in (1, 2, 3))


def test_bookmarks_are_headings_printed_or_not(read_file):
    def page(title, level, lines):
        def draw(canvas):
            canvas.bookmarkPage(title)
            canvas.addOutlineEntry(title, title, level)
            draw_lines(canvas, lines)

        return draw

    data = pdf(page("Tides", 0, ["Preface.", "1 Tides", "Twice a day."]), page("Springs", 1, ["At full moon."]))
    assert read_file("a.pdf", data).text == "Preface.\n\n# 1 Tides\n\nTwice a day.\n\n## Springs\n\nAt full moon.\n"


def test_a_report_has_its_headings_and_its_table_with_a_header_on_each_page(read_file):
    styles = getSampleStyleSheet()
    note = "Closed to tankers while the channel is being dredged"
    rows = [
        ["Port", "Note", "Depth"],
        ["Oslo", Paragraph(note), "11"],
        *([f"Quay {n}", "", f"{n}.5"] for n in range(99)),
    ]
    story = [
        Paragraph("Depths", styles["Heading1"]),
        Paragraph("Soundings", styles["Heading2"]),
        Paragraph(LEFT),
        Table(rows, colWidths=[100, 130, 60], repeatRows=1),
    ]
    document = read_file("a.pdf", saved(lambda file: SimpleDocTemplate(file, title="Depth survey").build(story)))
    assert document.text.startswith(f"# Depths\n\n## Soundings\n\n{LEFT}\n\n| Port | Note | Depth |\n| --- |")
    assert f"| Oslo | {note} | 11 |\n| Quay 0 |  | 0.5 |" in document.text
    assert document.text.count("| Port | Note | Depth |") == len(document.parts) == 3
    assert document.title == "Depth survey"


def test_a_table_turned_on_its_side(read_file):
    def page(canvas):
        canvas.rotate(90)
        for row, cells in enumerate([("Port", "Depth"), ("Oslo", "11")]):
            for column, cell in enumerate(cells):
                canvas.drawString(100 + 100 * column, -100 - 16 * row, cell)

    assert read_file("a.pdf", pdf(page)).text == "| Port | Depth |\n| --- | --- |\n| Oslo | 11 |\n"


def test_a_password_is_named_and_a_mere_restriction_is_not_one(read_file, skip_reason):
    from reportlab.lib.pdfencrypt import StandardEncryption

    assert skip_reason("a.pdf", pdf(["Secret."], encrypt="pw")).startswith("encrypted")
    assert read_file("b.pdf", pdf(["Open."], encrypt=StandardEncryption("", "owner", canPrint=0))).text == "Open.\n"


def test_scans_are_named_with_the_remedy(read_file, skip_reason, default_install):
    reason = skip_reason("scan.pdf", pdf(scanned("Paid in full")))
    assert reason.startswith("no text") and "unstructured" in reason
    assert read_file("mixed.pdf", pdf(["Typed."], scanned("Signed"))).metadata == {"pages_without_text": [2]}


def with_margin_lines(texts, y):
    def page(text):
        def draw(canvas):
            for column, cell in enumerate(text.split("\t")):
                canvas.drawString(72 + 300 * column, y, cell)
            canvas.drawString(72, 600, "Crates of parts.")

        return draw

    return pdf(*map(page, texts))


@pytest.mark.parametrize(
    ("line", "numbers", "y"),
    [
        ("Invoice {}", range(1041, 1046), 790),
        ("Invoice {}", range(1041, 1046), 40),
        ("Harbour Board invoice no.\t{}", range(1041, 1046), 790),
        ("Week {}", range(1, 6), 790),
        ("Total due: {} EUR", [120, 120, 340, 120, 99], 80),
    ],
)
def test_a_number_in_the_margin_may_be_content(read_file, line, numbers, y):
    lines = [line.format(number) for number in numbers]
    text = read_file("a.pdf", with_margin_lines(lines, y)).text
    assert [found for found in text.splitlines() if found not in ("", "Crates of parts.")] == [
        line.replace("\t", " ") for line in lines
    ]


@pytest.mark.parametrize(
    ("line", "numbers", "y"),
    [
        ("Report, Seite {}", range(41, 46), 790),
        ("Report | {}", range(1, 6), 790),
        ("Report {}", range(1, 6), 40),
        ("Journal of Tides\t{}", range(1041, 1046), 790),
        ("{}", range(1041, 1046), 40),
        ("Chapter {}", [1, 1, 1, 2, 2, 2], 790),
    ],
)
def test_a_page_number_in_a_running_line(read_file, line, numbers, y):
    text = read_file("a.pdf", with_margin_lines(map(line.format, numbers), y)).text
    assert set(text.splitlines()) == {"", "Crates of parts."}


def test_a_forms_values_stand_by_their_labels(read_file):
    def page(canvas):
        form = canvas.acroForm
        for y, label in [(700, "Name:"), (650, "Port:"), (600, "PIN:"), (500, "Remarks")]:
            canvas.drawString(72, y, label)
        form.textfield(name="name", value="Zoë Okafor", x=200, y=695, height=20)
        form.choice(name="port", value="OSL", options=[["Bergen", "BGO"], ["Oslo", "OSL"]], x=200, y=645, height=20)
        form.textfield(name="pin", value="4711", fieldFlags="password", x=200, y=595, height=20)
        form.textfield(name="remarks", value="Paid 1,842.50", x=72, y=470, height=20)
        for x, label in [(72, "Tug"), (200, "Pilot")]:
            form.checkbox(name=label, checked=label == "Pilot", x=x, y=397, size=12)
            canvas.drawString(x + 16, 400, label)
        canvas.drawString(72, 300, "Sign below.")
        canvas.freeTextAnnotation("Typed on top", "/Helv 10 Tf", Rect=(72, 270, 200, 290))

    assert " ".join(read_file("a.pdf", pdf(page)).text.split()) == (
        "Name: Zoë Okafor Port: Oslo PIN: Remarks Paid 1,842.50 [ ] Tug [x] Pilot Sign below. Typed on top"
    )


def test_a_table_that_runs_on_keeps_its_header(read_file):
    rows = [["Part", "Note", "Stock"], ["Bolt", "Rusty", "1"], *([f"Part {n}", "", str(7 * n)] for n in range(99))]
    document = read_file("a.pdf", saved(lambda file: SimpleDocTemplate(file).build([Table(rows, colWidths=100)])))
    assert document.text.count("| Part | Note | Stock |\n| --- |") == len(document.parts) == 3
    assert all(f"| Part {n} |  | {7 * n} |\n" in document.text for n in range(99))


@pytest.mark.parametrize(
    ("first", "y", "x", "is_carried"),
    [
        (("Washer", "4,000"), 100, 200, True),
        (("Port", "Depth"), 100, 200, False),
        (("Washer", "4,000"), 600, 200, False),
        (("Washer", "4,000"), 100, 400, False),
    ],
    ids=["runs on", "own header", "ended early", "other columns"],
)
def test_only_the_same_table_is_given_the_header(read_file, first, y, x, is_carried):
    def page(rows, y, x):
        def draw(canvas):
            for at, (name, figure) in enumerate(rows):
                canvas.drawString(72, y - 14 * at, name)
                canvas.drawString(x, y - 14 * at, figure)

        return draw

    data = pdf(page([("Part", "Stock"), ("Bolt", "2,000")], y, 200), page([first, ("Oslo", "11")], 700, x))
    assert read_file("a.pdf", data).text.count("| Part | Stock |") == 1 + is_carried


COMMANDS = ["sudo systemctl stop app", "rm -rf /var/cache/app/tmp", "cd /opt/app", "sudo systemctl start app"]


@pytest.mark.parametrize(
    ("font", "lines"),
    [
        ("Courier", COMMANDS),
        ("Courier", [f"rsync --archive --delete /srv/app/{name} backup:/srv/app" for name in ("data", "logs")]),
        ("Courier", [f"int bz_{name} ( BZFILE* b, void* buf, int len );" for name in ("read", "write")]),
        ("Helvetica", COMMANDS),
        ("Helvetica", ["Bring these along when you come to the harbour office:", "rope", "charts", "a lamp"]),
    ],
)
def test_lines_that_no_margin_broke_stay_apart(read_file, font, lines):
    def page(canvas):
        draw_lines(canvas, textwrap.wrap(LEFT, 80))
        canvas.setFont(font, 12)
        draw_lines(canvas, lines, y=600)

    assert read_file("a.pdf", pdf(page)).text.splitlines() == [LEFT, "", *lines]


@pytest.mark.parametrize(("font", "width"), [("Courier", 60), ("Helvetica", 24)])
def test_typewritten_and_narrow_prose_is_still_joined(read_file, font, width):
    lines = textwrap.wrap(RIGHT, width)
    lines[0] += ":"
    assert read_file("a.pdf", pdf(lines, initialFontName=font)).text == " ".join(lines) + "\n"


def test_a_narrow_paragraph_under_a_wide_one_is_joined(read_file):
    narrow = "Keep the valve closed while the pump is running or the seal will fail"

    def page(canvas):
        draw_lines(canvas, textwrap.wrap(LEFT, 80))
        draw_lines(canvas, textwrap.wrap(narrow, 28), y=600)

    assert read_file("a.pdf", pdf(page)).text == f"{LEFT}\n\n{narrow}\n"


@pytest.mark.parametrize("end", [' (the "Terms").', ";", " and"])
def test_typewritten_prose_needs_no_full_stop(read_file, end):
    text = f"The tenant shall pay the rent on the first day of each month, and the landlord shall mend the roof{end}"
    assert read_file("a.pdf", pdf(textwrap.wrap(text, 60), initialFontName="Courier")).text == f"{text}\n"


def marked(words, angle, lines, is_under=True):
    def mark(canvas):
        canvas.saveState()
        canvas.setFont("Helvetica-Bold", 50)
        canvas.translate(120, 400)
        canvas.rotate(angle)
        canvas.drawString(0, 0, words)
        canvas.restoreState()

    steps = [mark, lambda canvas: draw_lines(canvas, lines)]
    return lambda canvas: [step(canvas) for step in (steps if is_under else reversed(steps))]


@pytest.mark.parametrize("is_under", [True, False])
@pytest.mark.parametrize("angle", [30, 45, 55, -45])
def test_a_watermark_is_no_heading_and_is_given_once(read_file, angle, is_under):
    lines = ["Either party may give notice.", "The notice is ninety days."]
    data = pdf(*(marked("DO NOT COPY", angle, [line], is_under) for line in lines))
    assert read_file("a.pdf", data).text == "\n\n".join(["DO NOT COPY", *lines]) + "\n"


def test_level_type_is_a_watermark_only_over_text(read_file):
    def page(words, y):
        return lambda canvas: (marked("Certificate", 0, [])(canvas), draw_lines(canvas, [words] * 6, y=y))

    first, second = "Awarded to Ann for her work.", "Awarded to Bob for his work."
    apart, over = (read_file("a.pdf", pdf(page(first, y), page(second, 300))).text for y in (300, 480))
    assert apart.count("# Certificate\n") == 2
    assert over.startswith("Certificate\n\n") and over.count("Certificate") == 1


def test_a_stamp_stays_with_its_page(read_file):
    data = pdf(["The first invoice."], marked("VOID", 45, ["The second invoice."]))
    assert read_file("a.pdf", data).text == "The first invoice.\n\nVOID\n\nThe second invoice.\n"


@pytest.mark.parametrize(
    ("row", "font", "gap", "is_header"),
    [
        (("Room", "Wing"), "Helvetica-Bold", 15, True),
        (("Cy", "Sales"), "Helvetica-Bold", 0, False),
        (("Cy", "Sales"), "Helvetica", 15, False),
        (("Total", "25"), "Helvetica-Bold", 15, False),
    ],
    ids=["second header", "bold record", "record after a gap", "subtotal"],
)
def test_a_table_close_under_another_has_its_own_header(read_file, row, font, gap, is_header):
    def page(canvas):
        rows = [("Name", "Team"), ("Ann", "Ops"), ("Bob", "Dev"), row, ("Blue", "East"), ("Red", "West")]
        for at, cells in enumerate(rows):
            canvas.setFont({0: "Helvetica-Bold", 3: font}.get(at, "Helvetica"), 11)
            for x, cell in zip((72, 250), cells, strict=True):
                canvas.drawString(x, 700 - 15 * at - gap * (at >= 3), cell)

    line = "| {} | {} |\n".format(*row)
    between = f"\n{line}| --- | --- |\n" if is_header else line
    assert f"| Bob | Dev |\n{between}| Blue | East |" in read_file("a.pdf", pdf(page)).text

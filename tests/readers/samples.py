"""Documents written by the libraries that people use to write them. The extraction benchmark uses these too."""

import io
import json
import zipfile
from email.message import EmailMessage
from html import escape


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def pdf(*pages, **options):
    """Each page is a function that draws on a canvas, or a list of lines."""
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(io.BytesIO(), invariant=True, **options)
    for page in pages:
        page(canvas) if callable(page) else draw_lines(canvas, page)
        canvas.showPage()
    return canvas.getpdfdata()


def draw_lines(canvas, lines, x=72, y=700):
    for number, line in enumerate(lines):
        canvas.drawString(x, y - 14 * number, line)


def picture(words="", size=(1200, 300)):
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text((40, 100), words, fill="black", font=ImageFont.load_default(56))
    return saved(lambda file: image.save(file, "PNG"))


def scanned(words):
    from reportlab.lib.utils import ImageReader

    return lambda canvas: canvas.drawImage(ImageReader(io.BytesIO(picture(words))), 50, 500, 480, 120)


def docx(sections, rows=()):
    """`sections` are pairs of a heading and its paragraphs, here and below."""
    from docx import Document

    document = Document()
    document.sections[0].header.paragraphs[0].text = "Running header"
    for heading, paragraphs in sections:
        document.add_heading(heading, 1)
        for paragraph in paragraphs:
            document.add_paragraph(paragraph)
    if rows:
        table = document.add_table(0, len(rows[0]))
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    return saved(document.save)


def pptx(sections):
    from pptx import Presentation

    deck = Presentation()
    for heading, paragraphs in sections:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = heading
        slide.placeholders[1].text = "\n".join(paragraphs)
    return saved(deck.save)


def xlsx(sheets):
    from openpyxl import Workbook

    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(workbook.save)


def archive(members):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, content in members.items():
                zipped.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)

    return saved(write)


def _markup(sections, heading="<h1>{}</h1>\n", paragraph="<p>{}</p>\n"):
    return "".join(
        heading.format(escape(title)) + "".join(paragraph.format(escape(text)) for text in paragraphs)
        for title, paragraphs in sections
    )


def html(sections):
    return f'<html xmlns="http://www.w3.org/1999/xhtml">\n<body>\n{_markup(sections)}</body>\n</html>\n'.encode()


def odt(sections, doctype=""):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text", "manifest")
    )
    body = _markup(sections, '<text:h text:outline-level="1">{}</text:h>', "<text:p>{}</text:p>")
    kind = "application/vnd.oasis.opendocument.text"
    return archive(
        {
            "mimetype": kind,
            "META-INF/manifest.xml": f"<manifest:manifest {spaces}>"
            f'<manifest:file-entry manifest:full-path="/" manifest:media-type="{kind}"/></manifest:manifest>',
            "styles.xml": f"<office:document-styles {spaces}><office:styles/></office:document-styles>",
            "content.xml": f"{doctype}<office:document-content {spaces}><office:automatic-styles/>"
            "<office:body><office:text>"
            f"{body.replace('&amp;outside;', '&outside;')}</office:text></office:body></office:document-content>",
        }
    )


def epub(sections):
    numbers = range(len(sections))
    items = "".join(f'<item id="c{n}" href="c{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    return archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
            '<rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf" version="3.0">'
            f"<metadata/><manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{f"c{n}.xhtml": html([section]) for n, section in enumerate(sections)},
        }
    )


def rtf(sections):
    body = _markup(sections, "{{\\pard\\outlinelevel0 {}\\par}}\n", "{{\\pard {}\\par}}\n")
    return ("{\\rtf1\\ansi\n" + "".join(c if c.isascii() else f"\\u{ord(c)}?" for c in body) + "}").encode()


def message(body, subject="Tide tables", **content):
    mail = EmailMessage()
    mail["From"] = "Harbour Office <Office@example.com>"
    mail["To"] = "pilots@example.com, Tugs <tugs@example.com>"
    mail["Date"] = "Tue, 01 Oct 2024 12:34:56 +0200"
    mail["Subject"] = subject
    mail.set_content(body, **content)
    return mail


def eml(sections):
    return message(html(sections).decode(), subtype="html").as_bytes()


def notebook(*cells):
    return json.dumps({"nbformat": 4, "metadata": {"language_info": {"name": "python"}}, "cells": cells}).encode()


def ipynb(sections):
    return notebook(*({"cell_type": "markdown", "source": "\n\n".join([f"# {h}", *texts])} for h, texts in sections))


def edited(data, name, old, new):
    """An archive with some text replaced in one member."""
    with zipfile.ZipFile(io.BytesIO(data)) as zipped:
        members = {member: zipped.read(member) for member in zipped.namelist()}
    assert old.encode() in members[name]
    return archive(members | {name: members[name].replace(old.encode(), new.encode())})

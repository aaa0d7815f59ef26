"""Outlook messages, with the `unstructured` extra."""

import io
import os
from functools import cache
from typing import Any

from daypack.indexers.readers import markdown
from daypack.indexers.readers.html import html_to_text
from daypack.indexers.readers.mail import assemble_message
from daypack.text.documents import Document


def extract(data: bytes) -> Document:
    elements = _partition_msg()(file=io.BytesIO(data), process_attachments=False, languages=[""])
    if not elements:
        return markdown.assemble([])
    about = elements[0].metadata
    headers = {
        "From": ", ".join(about.sent_from or []),
        "To": ", ".join(about.sent_to or []),
        "Cc": ", ".join(about.cc_recipient or []),
        "Date": about.last_modified or "",
        "Subject": about.subject or "",
    }
    return assemble_message(headers, markdown.join(map(_element, elements)))


def _element(element: Any) -> str:
    if element.category == "Table" and element.metadata.text_as_html:
        return html_to_text(element.metadata.text_as_html).strip()
    return f"- {element.text}" if element.category == "ListItem" else markdown.paragraph(element.text)


@cache
def _partition_msg() -> Any:
    # unstructured reports to its makers as it is imported, and on each call, unless it is told not to first.
    os.environ.update(
        DO_NOT_TRACK="true",
        SCARF_NO_ANALYTICS="true",
        UNSTRUCTURED_DISABLE_NOTICE="1",
        UNSTRUCTURED_SPACY_AUTO_INSTALL="false",
    )
    import spacy
    from unstructured.nlp import tokenize
    from unstructured.partition.msg import partition_msg

    # It would download a spaCy model, only to label paragraphs as titles or narrative. We use no such label.
    sentences = spacy.blank("en")
    sentences.add_pipe("sentencizer")
    vars(tokenize)["_load_spacy_model"] = lambda: sentences
    return partition_msg

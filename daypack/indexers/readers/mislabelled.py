"""Text or HTML under an Office extension. Wikis and web applications export HTML as .doc and .xls."""

from daypack.indexers.readers import mail
from daypack.indexers.readers.html import html_to_text
from daypack.indexers.readers.markdown import assemble
from daypack.text.decoding import decode
from daypack.text.documents import Document


def extract(data: bytes) -> Document:
    text = decode(data)
    opening = text[:1000].lstrip().lower()
    if opening.startswith("<"):
        return assemble([(None, html_to_text(text))])
    if "content-type: multipart/related" in opening:
        return mail.extract(data)
    return Document(path="", text=text, syntax="text")

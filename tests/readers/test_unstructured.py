"""The `unstructured` extra, with Tesseract installed."""

import json
import os
import subprocess
import sys

import pytest
from readers import samples

pytestmark = pytest.mark.heavy

# Every attempt to reach the network is recorded, and stopped before it is made.
READ_WITHOUT_NETWORK = """
import json, pathlib, sys, threading
attempts = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        attempts.append(event)
        raise OSError("no network")
sys.addaudithook(refuse)
from daypack.indexers.readers import read
from daypack.text.documents import Raw
document = read(Raw(path="a.msg", data=sys.stdin.buffer.read()), pathlib.Path(sys.argv[1]))
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join(5)
print(json.dumps([document.text, document.metadata, attempts]))
"""


def test_a_picture_is_read(read_file, skip_reason):
    assert read_file("Sign.PNG", samples.picture("Harbour closed on Monday")).text == "Harbour closed on Monday\n"
    assert skip_reason("blank.png", samples.picture()).startswith("no text")
    assert skip_reason("icon.png", samples.picture(size=(32, 32))).startswith("binary")


def test_only_the_scanned_pages_of_a_pdf_go_through_ocr(read_file):
    document = read_file("a.pdf", samples.pdf(["Typed words."], samples.scanned("Paid in full")))
    assert document.text == "Typed words.\n\nPaid in full\n"
    assert ([part.place.page for part in document.parts], document.metadata) == ([1, 2], {})


def test_an_outlook_message_is_read_with_no_telemetry_and_no_download(home):
    from msgforge import Message

    body = "<p>The pilots meet at dawn. Bring charts.</p><table><tr><td>Port<td>Depth<tr><td>Oslo<td>11</table>"
    Message(subject="Tides", html_body=body, to=[("pilots@example.com", "Pilots")]).save(home / "a.msg")
    environment = {
        name: value for name, value in os.environ.items() if name not in ("DO_NOT_TRACK", "SCARF_NO_ANALYTICS")
    }
    command = [sys.executable, "-c", READ_WITHOUT_NETWORK, str(home)]
    output = subprocess.check_output(command, input=(home / "a.msg").read_bytes(), env=environment)
    text, metadata, attempts = json.loads(output)
    assert "The pilots meet at dawn." in text and "| Oslo | 11 |" in text
    assert (metadata["subject"], metadata["to"], attempts) == ("Tides", ["pilots@example.com"], [])


def test_a_partly_scanned_pdf_is_read_again_once_ocr_is_there(make_folder, tmp_path):
    folder = make_folder({"a.pdf": samples.pdf(["Typed words."], samples.scanned("Paid in full"))})

    def run(*arguments, **settings):
        line = [sys.executable, "-m", "daypack", *arguments, "-C", folder]
        return subprocess.run(line, capture_output=True, text=True, env=os.environ | settings).stdout

    assert "install the tesseract program" in run("status", PATH=str(tmp_path))
    assert "Paid in full" in run("search", "paid", "--effort", "fast")
    assert "Paid in full" in run("read", "a.pdf", PATH=str(tmp_path))

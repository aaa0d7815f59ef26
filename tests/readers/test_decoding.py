import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daypack.errors import UnreadableError
from daypack.text.decoding import decode

CODE = "def total(prices):\n    return sum(prices)\n\n" * 40


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("utf-8-sig", "Größe prüfen"),
        ("utf-16", "設定ファイル and Größe"),
        ("utf-16-le", "Проверка связи, and Größe"),
        ("utf-16-be", "設定ファイル and Größe"),
        ("utf-32", "Größe prüfen"),
        ("cp1252", "naïve résumé"),
        ("cp1252", "It’s 20°C – “warm”, for €5"),
        ("cp1250", "Zażółć gęślą jaźń przed spotkaniem"),
        ("cp1251", "Проверка подключения"),
        ("cp1253", "Η συνάντηση είναι αύριο"),
        ("cp1254", "Yarın sabah toplantı başlıyor"),
        ("cp1255", "הפגישה תתקיים מחר בבוקר"),
        ("cp1256", "الاجتماع غدا في الصباح"),
        ("cp874", "การประชุมจะเริ่มพรุ่งนี้"),
        ("cp932", "消費税を計算する①"),
        ("euc_jp", "設定ファイルを読み込む"),
        ("gbk", "读取配置文件"),
        ("big5", "讀取設定檔案並檢查內容"),
        ("euc_kr", "설정 파일을 읽는다"),
    ],
)
@pytest.mark.parametrize("before", ["", CODE, CODE * 200], ids=["note", "comment", "late comment"])
def test_text_as_people_save_it(encoding, words, before):
    text = f"{before}# {words}\n"
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_valid_utf8_is_never_misread(text):
    declared = f'<meta charset="shift_jis">{text}'
    assert decode(text.encode()) == text
    assert decode(declared.encode()) == declared


def test_big_endian_utf16():
    assert decode("\ufeffGröße\r".encode("utf-16-be")) == "Größe\n"


@pytest.mark.parametrize("data", [b"\x7fELF\x02\x01\0\0", b"\xff\xfe\0\0\0\0\0\0", b"text\0", b"needles\0" * 99])
def test_binary_is_refused(data):
    with pytest.raises(UnreadableError, match=r"^binary"):
        decode(data)


def test_source_files_load_no_format_library():
    script = (
        "import sys; from daypack.indexers.readers import read; from daypack.text.documents import Raw;"
        "read(Raw(path='a.py', data='é = 1'.encode()), None); read(Raw(path='a.md', data=b'# A'), None);"
        "print(sorted({'yaml', 'turbohtml', 'pypdfium2', 'anydoc', 'pptx'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_one_stray_byte_spoils_nothing_else():
    text = "Größe prüfen, 日本語\n"
    assert decode(text.encode() + b"\x93") == f"{text}\ufffd"
    assert decode(text.encode()[:-2]) == f"{text[:-2]}\ufffd"
    assert decode(f"{CODE}\0{text}".encode()) == f"{CODE}\0{text}"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_a_private_key_is_hidden_in_any_encoding(make_corpus, encoding):
    key = f"-----BEGIN PRIVATE KEY-----\n{'A1b2' * 16}\n"
    corpus = make_corpus({"key.txt": key.encode(encoding), "other.txt": "A1b2\n".encode(encoding)})
    assert [match.path for match in corpus.grep("A1b2").matches] == ["other.txt"]

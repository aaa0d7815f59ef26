"""A BEIR folder (corpus.jsonl, queries.jsonl, qrels/SPLIT.tsv) as questions and a source."""

import csv
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct, field

from daypack.disk import replacing
from daypack.errors import InputError, NotFoundError
from daypack.evaluation.questions import Item, Question, json_records, read_text
from daypack.indexers.pruning import BEIR_FOLDER


class _Record(Struct):
    id: str | int = field(name="_id")
    text: str
    title: str | None = None


def document_path(identifier: str | int) -> str:
    """An identifier may hold anything, slashes too. The suffix makes the title a heading."""
    return quote(str(identifier), safe="") + ".md"


def load_beir_questions(folder: Path, split: str = "test") -> list[Question]:
    """The queries that `split` judges."""
    judged = _judgements(folder, split)
    questions = []
    for where, value in json_records(folder / "queries.jsonl"):
        try:
            query = msgspec.convert(value, _Record)
        except msgspec.ValidationError as error:
            raise InputError(f"{where}: {error}; a BEIR query has `_id` and `text`") from None
        if grades := judged.pop(str(query.id), None):
            relevant = (Item(path, grade=grade) for path, grade in grades.items() if grade > 0)
            questions.append(Question(str(query.id), query.text, tuple(relevant)))
    if judged:
        raise InputError(f"qrels/{split}.tsv judges query {next(iter(judged))!r}; add it to {folder / 'queries.jsonl'}")
    return questions


def convert_beir_corpus(folder: Path, home: Path) -> Path:
    """Write the corpus as JSON Lines of documents under `home`, unless that is done, and return the file."""
    original = (folder / "corpus.jsonl").resolve()
    if not original.is_file():
        raise NotFoundError(f"{folder} has no corpus.jsonl; add it, or name the documents with -C")
    converted = home / BEIR_FOLDER / f"{hashlib.sha256(bytes(original)).hexdigest()[:16]}.jsonl"
    changed = original.stat().st_ctime_ns
    if converted.exists() and converted.stat().st_mtime_ns > changed:
        return converted
    first_lines: dict[str, int] = {}
    with replacing(converted) as output:
        for number, record in _documents(original):
            if (first := first_lines.setdefault(str(record.id), number)) != number:
                raise InputError(f"{original} has the _id {record.id!r} on lines {first} and {number}; remove one")
            text = f"# {record.title}\n\n{record.text}" if record.title else record.text
            output.write(msgspec.json.encode({"path": document_path(record.id), "text": text}) + b"\n")
    return converted


def _documents(path: Path) -> Iterator[tuple[int, _Record]]:
    """Each with its line number. Streamed, since the larger BEIR corpora take gigabytes."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    try:
        with path.open(encoding=encoding) as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield number, msgspec.json.decode(line, type=_Record)
    except UnicodeError:
        raise InputError(f"{path} is not Unicode text; save it as UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        shape = "a BEIR document has `_id`, `text` and an optional `title`"
        raise InputError(f"{path}:{number}: {error}; {shape}") from None


def _judgements(folder: Path, split: str) -> dict[str, dict[str, float]]:
    file = folder / "qrels" / f"{split}.tsv"
    if not file.is_file():
        splits = ", ".join(sorted(path.stem for path in file.parent.glob("*.tsv")))
        remedy = f"choose a --split among {splits}" if splits else "give a BEIR folder or a file of questions"
        raise NotFoundError(f"{folder} has no qrels/{split}.tsv; {remedy}")
    judged: dict[str, dict[str, float]] = {}
    for number, row in enumerate(csv.reader(read_text(file).splitlines(), delimiter="\t"), 1):
        try:
            query, document, grade = row
            relevance = float(grade)
        except ValueError:
            is_header = number == 1
            if is_header or not row:
                continue
            raise InputError(f"{file}:{number} is no judgement; write query-id, corpus-id, score, with tabs") from None
        judged.setdefault(query, {})[document_path(document)] = relevance
    return judged

"""What an index holds, what it left out and why, and what is still to do."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from daypack.indexers.contexts.report import ContextReport
from daypack.indexers.homes import saved_choices
from daypack.text.hits import Coverage
from daypack.tools.context import Context
from daypack.tools.paging import counted, one_line

_PAGES_NAMED = 10


class Skipped(Struct, frozen=True):
    path: str
    reason: str


class Status(Struct, frozen=True, kw_only=True, omit_defaults=True):
    files: int
    chunks: int
    tokens: int
    coverage: Coverage
    skipped: list[Skipped]
    notes: list[str]
    # Only from an `index` that was asked for contexts.
    contexts: ContextReport | None = None


def status(context: Context, notes: Sequence[str] = ()) -> Status:
    selection, indexer = context.select(), context.indexer
    records = selection.records
    reasons = {record.path: record.skipped for record in records if record.skipped}
    remarks = [*notes, *selection.notes]
    for record in sorted(records, key=lambda record: record.path):
        if record.note:
            remarks.append(one_line(f"{record.path}: {record.note}"))
        if isinstance(pages := record.metadata.get("pages_without_text"), list):
            shown = ", ".join(map(str, pages[:_PAGES_NAMED])) + ", …" * (len(pages) > _PAGES_NAMED)
            remarks.append(one_line(f"{record.path}: no text was read from {counted(len(pages), 'page')} ({shown})"))
    if not context.scoped:
        reasons |= context.source.listing().skipped
        # It is about the whole corpus, and may name the operator's paths.
        remarks += filter(None, [indexer.background.note])
        remarks += indexer.contexts.notes(records)
        saved = saved_choices(context.source, context.settings.home)
        for option, globs in (("--include", saved.include), ("--exclude", saved.exclude)):
            if globs:
                remarks.append(f"remembered: {option} {shlex.join(globs)}; `daypack index {option} ''` undoes that")
        if left := indexer.vectors.backlog("chunk_vectors")[1]:
            remarks.append(f"{counted(left, 'chunk')} still to be embedded; search works meanwhile")
    return Status(
        files=sum(not record.skipped for record in records),
        chunks=sum(record.chunks for record in records),
        tokens=sum(record.tokens for record in records),
        coverage=indexer.coverage(selection.catalog),
        skipped=[Skipped(path, reason) for path, reason in sorted(reasons.items())],
        notes=remarks,
    )


def render_status(status: Status) -> str:
    shares = {name: int(100 * getattr(status.coverage, name)) for name in Coverage.__struct_fields__}
    lines = [
        f"{counted(status.files, 'file')}, {counted(status.chunks, 'chunk')}, {status.tokens:,} tokens",
        ", ".join(f"{name.replace('_', ' ')} {share}%" for name, share in shares.items()),
        *status.notes,
    ]
    if status.skipped:
        lines.append(f"{counted(len(status.skipped), 'file')} skipped:")
        lines += [f"  {one_line(file.path)}: {file.reason}" for file in status.skipped]
    return "\n".join(lines)

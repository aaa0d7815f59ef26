"""A report as text. The table is also Markdown."""

import statistics
import textwrap
from collections.abc import Iterator

from daypack.evaluation.intervals import FEWEST_QUESTIONS, Difference
from daypack.evaluation.questions import Item
from daypack.evaluation.report import Report
from daypack.evaluation.scoring import Returned, Run

_SHOWN_HITS = 3
_SHOWN_PROBLEMS = 10
_QUERY_WIDTH = 200


def render_report(report: Report, worst: int = 5) -> str:
    parts = [f"Questions: {len(report.questions):,}, ranked by {report.plan.by}", _table(report)]
    if report.differences:
        parts.append(
            f"Differences are from {report.runs[0].name}, with a paired 95% interval (from {FEWEST_QUESTIONS} "
            "questions up). * marks one that leaves out zero."
        )
    if failures := "\n\n".join(_worst(report, worst)):
        parts += [f"Worst questions under {report.runs[0].name}", failures]
    return "\n\n".join(parts)


def warnings(report: Report) -> Iterator[str]:
    """Whatever makes the scores mean less than they seem to."""
    if bad := report.bad_labels:
        yield f"Labels that do not fit the corpus, and were scored as they stand: {len(bad):,}"
        yield from (f"  question {label.question}, {label.path}: {label.reason}" for label in bad[:_SHOWN_PROBLEMS])
        if len(bad) > _SHOWN_PROBLEMS:
            yield "  --json lists them all"
    if ids := report.unlabelled:
        more = "..." if len(ids) > _SHOWN_PROBLEMS else ""
        yield f"Questions left out for having no relevant item: {len(ids):,} ({', '.join(ids[:_SHOWN_PROBLEMS])}{more})"
    for run in report.runs:
        yield from (f"{run.name}: {note}" for note in run.notes[:_SHOWN_PROBLEMS])


def _table(report: Report) -> str:
    runs = report.runs
    rows = [["measure", *(run.name.replace("|", "\\|") for run in runs)]]
    for name in runs[0].means:
        cells = (f"{run.means[name]:.3f}{_difference(report.differences.get(run.name, {}).get(name))}" for run in runs)
        rows.append([name, *cells])
    rows += [[f"{tool} ms, median / p95", *(_latency(run, tool) for run in runs)] for tool in runs[0].latency]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |" for row in rows)


def _latency(run: Run, tool: str) -> str:
    return f"{run.latency[tool].median_ms:.1f} / {run.latency[tool].p95_ms:.1f}"


def _difference(difference: Difference | None) -> str:
    if difference is None:
        return ""
    interval = "" if difference.low is None else f" [{difference.low:+z.3f}, {difference.high:+z.3f}]"
    return f"  {difference.mean:+z.3f}{interval}{' *' if difference.clear else ''}"


def _worst(report: Report, count: int) -> Iterator[str]:
    """By the mean of all its scores, so that a packing failure shows as well as a ranking failure."""
    pairs = zip(report.questions, report.runs[0].answers, strict=True)
    for question, answer in sorted(pairs, key=lambda pair: statistics.fmean(pair[1].scores.values()))[:count]:
        if short := [f"{name} {score:.2f}" for name, score in answer.scores.items() if score < 1]:
            lines = [f"{question.id}: {textwrap.shorten(question.query, _QUERY_WIDTH, placeholder='...')}"]
            lines.append(f"  {', '.join(short)}; match {answer.match}")
            lines += [f"  wanted  {_item(item)}" for item in question.relevant[:_SHOWN_PROBLEMS]]
            hits = [_hit(rank, hit) for rank, hit in enumerate(answer.hits, 1) if rank <= _SHOWN_HITS or hit.relevant]
            yield "\n".join(lines + (hits or ["  no hits"]))


def _item(item: Item) -> str:
    lines = f":{item.start_line}-{item.end_line}" if item.start_line else ""
    return item.path + lines + ("" if item.chunk is None else f", chunk {item.chunk}")


def _hit(rank: int, hit: Returned) -> str:
    outcome = "right" if hit.relevant else ""
    return f"  {rank:<2}{outcome:<5} {hit.path}:{hit.start_line}-{hit.end_line}  {hit.section}".rstrip()

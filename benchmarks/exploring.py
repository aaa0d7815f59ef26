"""Tokens taken in before a labelled file's code is in view: `pack` against a grep-then-read agent.

python -m benchmarks.exploring SET... [--effort fast]

Each SET is a folder with `corpus/` and `queries.jsonl`. Any effort but `fast` embeds as it goes, which takes minutes.

Both agents are scripts, not models. Neither sees the labels, and each is charged for the whole of every result that
it asked for, up to the one that shows a labelled file's code (the labelled lines, where the label has them).

- The pack agent asks for a block, and for a larger one each time that it misses. It pays for all of them.
- The grep agent runs one case-insensitive grep for each of the question's keywords, as stems, in the mode that prints
  only files and counts. It ranks files by those counts, with rare words and words in the path weighing more, and reads
  them in that order. It reads as coding agents do by default, up to 2,000 lines; a thriftier variant greps the file
  and reads 100 lines around the densest matches.
"""

import argparse
import math
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean, median

import Stemmer

from daypack import Corpus
from daypack.evaluation.questions import Question, load_questions
from daypack.models.tokens import load_counter

# An agent that has taken in this much gives up, and the question is charged this much.
GIVE_UP = 50_000
WHOLE_FILE_LINES, WINDOW_LINES = 2_000, 100
STOP_WORDS = re.compile(r"and|are|does|for|from|how|into|its|that|the|this|via|what|when|where|which|why|with")

# A result's text, and the lines of code that it shows: path, first, last.
Step = tuple[str, list[tuple[str, int, int]]]
Agent = Callable[[Corpus, str], Iterator[Step]]


def pack_agent(corpus: Corpus, query: str, *, budget: int, effort: str) -> Iterator[Step]:
    while budget <= GIVE_UP:
        result = corpus.pack(query, budget, effort=effort, mode="retrieve", question=False)
        yield result.context, [(hit.path, hit.start_line, hit.end_line) for hit in result.passages]
        budget *= 4


def keywords(query: str) -> list[str]:
    """Each cut to what it shares with its stem, so that "routing" also finds "route"."""
    words = [word for word in re.findall(r"\w{3,}", query.lower()) if not STOP_WORDS.fullmatch(word)]
    stems = Stemmer.Stemmer("english").stemWords(words)
    return list(dict.fromkeys(s if w.startswith(s) else s[:-1] for w, s in zip(words, stems, strict=True))) or [query]


def grep_agent(corpus: Corpus, query: str, *, windows: bool) -> Iterator[Step]:
    words, files = keywords(query), corpus.list().files
    scores: Counter[str] = Counter()
    for word in words:
        found, text = corpus.show("grep", {"pattern": word, "literal": True, "case": "insensitive", "mode": "count"})
        yield text, []
        rarity = math.log(1 + files / max(1, len(found.files) + found.more))
        for file in found.files:
            scores[file.path] += rarity * (1 + math.log(file.count) + 3 * (word in file.path.lower()))
    for path, _ in scores.most_common():
        first, length = 1, WHOLE_FILE_LINES
        if windows:
            pattern = "|".join(map(re.escape, words))
            found, text = corpus.show("grep", {"pattern": pattern, "case": "insensitive", "paths": f"./{path}"})
            yield text, []
            lines = [match.line for match in found.matches]
            densest = max(lines, key=lambda line: sum(line <= other < line + WINDOW_LINES for other in lines))
            first, length = max(1, densest - 5), WINDOW_LINES
        arguments = {"path": path, "start_line": first, "end_line": first + length - 1, "budget": GIVE_UP}
        read, text = corpus.show("read", arguments)
        yield text, [(path, read.start_line, read.end_line)]


def tokens_until_seen(steps: Iterator[Step], question: Question) -> int:
    count, spent = load_counter("o200k_base").count, 0
    for text, shown in steps:
        if (spent := spent + count(text)) >= GIVE_UP:
            break
        if any(
            item.path == path
            and (item.start_line or first) <= last
            and first <= (item.end_line or item.start_line or last)
            for item in question.relevant
            for path, first, last in shown
        ):
            return spent
    return GIVE_UP


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--effort", default="fast")
    parser.add_argument("--home", type=Path, help="keep indexes and models here (default: a temporary folder)")
    args = parser.parse_args()
    agents: dict[str, Agent] = {
        "grep, then read files (script)": partial(grep_agent, windows=False),
        "grep, then read 100 lines (script)": partial(grep_agent, windows=True),
        **{f"`pack`, first budget {n:,}": partial(pack_agent, budget=n, effort=args.effort) for n in (500, 1000, 4000)},
    }
    spent: dict[str, list[int]] = {name: [] for name in agents}
    with tempfile.TemporaryDirectory() as temporary:
        for folder in args.sets:
            with Corpus.open(folder / "corpus", home=args.home or temporary) as corpus:
                corpus.index(vectors=False)
                for question in load_questions(folder / "queries.jsonl"):
                    for name, agent in agents.items():
                        spent[name].append(tokens_until_seen(agent(corpus, question.query), question))

    files, windows, *_ = spent.values()
    print(f"{len(files)} questions, effort {args.effort}. A question given up is charged {GIVE_UP:,} tokens.\n")
    print("| Agent | Median tokens | Mean tokens | Given up | Mean over reading files | Mean over reading 100 lines |")
    print("|---|---|---|---|---|---|")
    for name, tokens in spent.items():
        mean = fmean(tokens)
        shares = f"{mean / fmean(files):.2f} | {mean / fmean(windows):.2f}"
        print(f"| {name} | {median(tokens):,.0f} | {mean:,.0f} | {tokens.count(GIVE_UP)} | {shares} |")


if __name__ == "__main__":
    main()

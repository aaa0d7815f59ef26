"""The default models on a GPU (`st:NAME`), beside sentence-transformers called directly and the int8 path on the CPU.

    python -m benchmarks.gpu FOLDER

Needs the `transformers` extra and a GPU. Each round has texts of its own, as a real index has: a kernel that is planned
for each new shape would look fast on repeated ones. Agreement is with float32 on the CPU.
"""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.inference import (
    FLOAT_ON_CPU,
    QUERY,
    agreement,
    by_daypack,
    by_sentence_transformers,
    sample_texts,
    timed,
)
from daypack import Corpus
from daypack.evaluation.questions import load_questions
from daypack.models.names import Role
from daypack.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER, Settings

BATCH_SIZES = (32, 256)
CHECKED = 256


def throughput(name: str, role: Role, folder: Path, count: int, rounds: int) -> None:
    texts = sample_texts(folder, name, CHECKED + count * rounds)
    checked, rest = texts[:CHECKED], texts[CHECKED:]
    expected = by_sentence_transformers(name, role, **FLOAT_ON_CPU)(checked, 32)
    direct = by_sentence_transformers(name, role)
    sides = {"Daypack, GPU": by_daypack(f"st:{name}", role), "Daypack, int8 on the CPU": by_daypack(name, role)}
    sides |= {f"sentence-transformers, GPU, batches of {size}": partial(direct, size=size) for size in BATCH_SIZES}
    for side, run in sides.items():
        agrees = agreement(role, run(checked), expected)
        seconds = statistics.median(timed(run, rest[start::rounds])[0] for start in range(rounds))
        print(f"| {name.partition('/')[2]} | {side} | {count / seconds:,.0f} | {agrees} |", flush=True)


def whole_corpus(folder: Path, prefix: str, queries: list[str]) -> None:
    models = {"embedder": prefix + DEFAULT_EMBEDDER, "reranker": prefix + DEFAULT_RERANKER}
    with tempfile.TemporaryDirectory() as scratch:
        environment = peers.empty_home(Path(scratch), Settings.load().home)
        environment |= {f"DAYPACK_{role.upper()}": name for role, name in models.items()}
        indexing = peers.run([*peers.DAYPACK, "index", folder], environment).to_exit
        once = peers.run([*peers.DAYPACK, "search", QUERY, "-C", folder], environment).to_output
        with Corpus.open(folder, home=environment["DAYPACK_HOME"], **models) as corpus:
            warm = [
                peers.time_queries(lambda query, effort=effort: corpus.search(query, effort=effort), queries)[0]
                for effort in ("balanced", "thorough")
            ]
    cells = [f"{indexing:.0f} s", f"{once:.1f} s", *(f"{seconds * 1000:.0f} ms" for seconds in warm)]
    print(f"| {'GPU' if prefix else 'int8 on the CPU'} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--texts", type=int, default=1024, help="in each round")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()
    import torch

    if not torch.cuda.is_available():
        raise SystemExit("torch sees no CUDA device")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| Model | Run by | Texts a second | Agreement |\n|---|---|---|---|")
    throughput(DEFAULT_EMBEDDER, "embedder", arguments.folder, arguments.texts, arguments.rounds)
    throughput(DEFAULT_RERANKER, "reranker", arguments.folder, arguments.texts, arguments.rounds)
    print("\n| | `daypack index` | `daypack search` | Warm `balanced` | Warm `thorough` |\n|---|---|---|---|---|")
    queries = [question.query for question in load_questions(Path(__file__).parent / "labels/stdlib.jsonl")]
    for prefix in ("st:", ""):
        whole_corpus(arguments.folder, prefix, queries)


if __name__ == "__main__":
    main()

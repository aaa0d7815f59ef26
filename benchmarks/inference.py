"""Embedding and reranking throughput, beside sentence-transformers on the same models, texts and cores.

    python -m benchmarks.inference FOLDER

Needs the `transformers` extra. Texts are cut from the folder's files, about 205 of the model's tokens each.
sentence-transformers runs in float32 on the CPU, at the best of several batch sizes.

The share of the int8 peak is the multiply-adds that the graph's int8 products perform in a second of the whole run,
over the peak. The peak is measured: the runtime's bare int8 product, on matrices that stay in the cache, on every core
at once. `--peak` replaces it with a data sheet's figure (cores x GHz x multiply-adds a cycle; 32 with AVX2).
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from daypack.models.cores import usable_cores
from daypack.models.embedder import load_embedder
from daypack.models.hub import load_tokenizer
from daypack.models.inference.encoder import GRAPH
from daypack.models.names import KNOWN, Role, parse_name
from daypack.models.reranker import load_reranker
from daypack.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER, Settings

MODELS: list[tuple[str, Role]] = [
    (DEFAULT_EMBEDDER, "embedder"),
    ("sentence-transformers/all-MiniLM-L6-v2", "embedder"),
    (DEFAULT_RERANKER, "reranker"),
]
QUERY = "how is an error reported to the caller?"
TOKENS = 205
BATCH_SIZES = (4, 32)
FLOAT_ON_CPU = {"device": "cpu", "model_kwargs": {"dtype": "float32"}}
SUFFIXES = {".md", ".rst", ".txt", ".py", ".js", ".ts", ".go", ".rs", ".java", ".c"}


def sample_texts(folder: Path, model: str, count: int) -> list[str]:
    """Pieces of 150 to 260 tokens, as chunks are."""
    chance, encode = random.Random(0), load_tokenizer(model)
    files = sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES and path.stat().st_size > 2000)
    if not files:
        raise SystemExit(f"{folder} holds no text file of 2,000 bytes or more")
    texts = []
    for path in chance.choices(files, k=count):
        text = path.read_text(errors="replace")
        text = text[chance.randrange(max(1, len(text) - 2000)) :][:2000]
        wanted = chance.randint(TOKENS - 55, TOKENS + 55)
        while len(encode(text).ids) > wanted:
            text = text[:-10]
        texts.append(text)
    return texts


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def session_of(model: Any) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def measured_peak(cores: int) -> float:
    """Multiply-adds a second."""
    from onnx import TensorProto, helper, numpy_helper

    rows, inner, columns, repeats = 240, 768, 256, 200
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b"], ["c"])],
        "peak",
        [helper.make_tensor_value_info("a", TensorProto.UINT8, [rows, inner])],
        [helper.make_tensor_value_info("c", TensorProto.INT32, None)],
        [numpy_helper.from_array(np.ones((inner, columns), np.int8), "b")],
    )
    session = session_of(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10))
    inputs = {"a": np.ones((rows, inner), np.uint8)}

    def multiply(_: int) -> None:
        for _ in range(repeats):
            session.run(None, inputs)

    with ThreadPoolExecutor(cores) as threads:
        seconds = min(timed(lambda: list(threads.map(multiply, range(cores))))[0] for _ in range(5))
    return cores * repeats * rows * inner * columns / seconds


def int8_work(graph: Path, length: int) -> int:
    """Multiply-adds that the int8 products really perform on a text of `length` tokens."""
    import onnx

    model = onnx.load(graph)
    inner = {tensor.name: tensor.dims[0] for tensor in model.graph.initializer if tensor.dims}
    products = [node for node in model.graph.node if node.op_type == "DynamicQuantizeMatMul"]
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(node.output[0]) for node in products)
    session = session_of(model)
    width = session.get_inputs()[0].shape[2]
    inputs = {"tokens": np.ones((1, length, width), np.float32), "segments": np.zeros(length, np.int64)}
    wanted = {item.name: inputs[item.name] for item in session.get_inputs()}
    outputs = session.run([node.output[0] for node in products], wanted)
    return sum(output.size * inner[node.input[1]] for node, output in zip(products, outputs, strict=True))


def by_daypack(written: str, role: Role) -> Callable[[list[str]], Any]:
    home = Settings.load().home
    if role == "embedder":
        return load_embedder(written, home).embed
    return lambda texts: load_reranker(written, home).score(QUERY, texts)


def by_sentence_transformers(name: str, role: Role, **options: Any) -> Callable[[list[str], int], Any]:
    """What it returns takes the texts and a batch size."""
    from sentence_transformers import CrossEncoder, SentenceTransformer

    if role == "embedder":
        model = SentenceTransformer(name, revision=KNOWN[name].revision, **options)
        return lambda texts, size: model.encode(texts, batch_size=size, normalize_embeddings=True)
    cross_encoder = CrossEncoder(name, revision=KNOWN[name].revision, **options)
    return lambda texts, size: cross_encoder.predict([(QUERY, text) for text in texts], batch_size=size)


def agreement(role: Role, found: Any, expected: Any) -> str:
    if role == "reranker":
        return f"correlation {np.corrcoef(found, expected)[0, 1]:.4f}"
    cosines = (found * expected).sum(axis=1)
    return f"cosine {cosines.mean():.4f}, least {cosines.min():.4f}"


def compare(name: str, role: Role, texts: list[str], rounds: int, peak: float) -> str:
    home = Settings.load().home
    ours, theirs = by_daypack(name, role), by_sentence_transformers(name, role, **FLOAT_ON_CPU)
    ours(texts[:2])
    theirs(texts[:2], 2)
    our_runs, their_runs = [], []
    for _ in range(rounds):
        our_runs.append(timed(ours, texts))
        their_runs += [timed(theirs, texts, size) for size in BATCH_SIZES]
    (our_seconds, found), (their_seconds, expected) = (
        min(runs, key=lambda run: run[0]) for runs in (our_runs, their_runs)
    )
    encode = load_tokenizer(name)
    framing = 2 if role == "embedder" else len(encode(QUERY).ids) + 3
    length = round(statistics.mean(len(encode(text).ids) for text in texts)) + framing
    work = int8_work(home / "models" / f"{role}-{parse_name(name).key}" / GRAPH, length) * len(texts)
    cells = [name.partition("/")[2], length, f"{len(texts) / their_seconds:.1f}", f"{len(texts) / our_seconds:.1f}"]
    cells += [f"{their_seconds / our_seconds:.2f}x", agreement(role, found, expected)]
    cells += [f"{work / our_seconds / peak:.0%}"]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--texts", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=2, help="the best round counts")
    parser.add_argument("--peak", type=float, help="billions of int8 multiply-adds a second, all cores together")
    arguments = parser.parse_args()
    import torch

    cores = usable_cores()
    torch.set_num_threads(cores)
    peak = arguments.peak * 1e9 if arguments.peak else measured_peak(cores)
    print(f"Texts a second on {cores} cores. The int8 peak is {peak / 1e9:.0f} billion multiply-adds a second.\n")
    print("| Model | Tokens | sentence-transformers | Daypack | Ratio | Agreement | Share of int8 peak |")
    print("|---|---|---|---|---|---|---|")
    for name, role in MODELS:
        texts = sample_texts(arguments.folder, name, arguments.texts)
        print(compare(name, role, texts, arguments.rounds, peak), flush=True)


if __name__ == "__main__":
    main()

"""Load a built model and run it on every core. Nothing here imports onnx or the hub's client."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from daypack.futures import native_call
from daypack.models.arrays import Floats, unit_rows
from daypack.models.cores import usable_cores
from daypack.models.tokenizer import Encoding, Text, open_tokenizer

GRAPH, TABLE, TOKENIZER, MANIFEST = "graph.onnx", "table.npy", "tokenizer.json", "manifest.json"


class Manifest(msgspec.Struct, frozen=True):
    max_tokens: int
    prompts: dict[str, str]
    english_only: bool
    digests: dict[str, str]


class Network:
    """A graph and its table of token vectors. Threads share one, and each run stays on its caller's thread."""

    @native_call()
    def __init__(self, graph: bytes | Path, table: np.ndarray) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The graph is written already fused, so the optimiser would only add to the load time.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # A memory plan is kept for each input length, and nearly every text has another.
        options.enable_mem_pattern = False
        # Its fallback to other providers prints to stdout.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)
        self._has_segments = any(item.name == "segments" for item in self._session.get_inputs())
        self._table = table

    @native_call()
    def run(self, encoding: Encoding, weights: Mapping[str, np.ndarray] | None = None) -> list[Floats]:
        inputs = {"tokens": self._table[encoding.ids].astype(np.float32)[None], **(weights or {})}
        if self._has_segments:
            inputs["segments"] = np.array(encoding.type_ids, np.int64)
        return list(self._session.run(None, inputs))


class Encoder:
    """An Embedder or a Reranker, according to the graph in `folder`."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.english_only = manifest.english_only
        self._prompts = manifest.prompts
        self._cores = usable_cores()
        table = np.asarray(np.load(folder / TABLE, mmap_mode="r"))
        self._dimensions = table.shape[1]
        # These two are nearly all of the load time, and both release the GIL.
        with ThreadPoolExecutor(1) as thread:
            encode = thread.submit(open_tokenizer, folder / TOKENIZER, manifest.max_tokens)
            self._network = Network(folder / GRAPH, table)
        self._encode = encode.result()

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        prompt = self._prompts["query" if query else "document"]
        return unit_rows(self._run([prompt + text for text in texts], self._dimensions))

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        return self._run([(query, text) for text in texts], 1)[:, 0]

    def _run(self, texts: Sequence[Text], width: int) -> Floats:
        """One unpadded text a run: no work goes into padding, and a result never depends on its batch."""
        results = np.empty((len(texts), width), np.float32)

        def run(number: int) -> None:
            results[number] = self._network.run(self._encode(texts[number]))[0].ravel()

        if len(texts) == 1:
            run(0)
            return results
        # Longest first, so that the threads finish together.
        sizes = [len(text if isinstance(text, str) else text[1]) for text in texts]
        order = sorted(range(len(texts)), key=sizes.__getitem__, reverse=True)
        # Each call has threads of its own, so a query never queues behind a background batch.
        with ThreadPoolExecutor(self._cores, "daypack-model") as threads:
            list(threads.map(run, order))
        return results


def open_encoder(folder: Path) -> Encoder | None:
    """None if the folder's files are absent, incomplete or damaged."""
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        intact = manifest.digests == {file: _digest(folder / file) for file in (GRAPH, TABLE, TOKENIZER)}
    except OSError, ValueError:
        return None
    return Encoder(folder, manifest) if intact else None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()

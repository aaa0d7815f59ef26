"""Turn a checkpoint into the files that an Encoder loads."""

import io
from importlib import resources
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from daypack.disk import write_atomically
from daypack.models.arrays import Floats, unit_rows
from daypack.models.inference.architectures import add_encoder
from daypack.models.inference.checkpoint import Checkpoint
from daypack.models.inference.encoder import GRAPH, MANIFEST, TABLE, TOKENIZER, Manifest, Network
from daypack.models.inference.graph import Graph
from daypack.models.languages import knows_only_english
from daypack.models.names import ModelName
from daypack.models.tokenizer import Encoding, open_tokenizer

# A model that int8 moves further than this from its float results, on the calibration texts, is kept in float.
_MIN_AGREEMENT = 0.99


def build(name: ModelName, model: Checkpoint, folder: Path) -> None:
    """The manifest is written last and holds the other files' digests, so a build that was cut short is not used."""
    table = model.token_table()
    samples = _samples(model)
    ranges, exact = _calibrate(model, table, samples)
    graph = _serialised(Graph(ranges), model)
    if not name.known and _agreement(Network(graph, table), samples, exact) < _MIN_AGREEMENT:
        graph = _serialised(Graph(), model)
    saved_table = io.BytesIO()
    np.save(saved_table, table)
    files = {GRAPH: graph, TABLE: saved_table.getvalue(), TOKENIZER: (model.folder / TOKENIZER).read_bytes()}
    for file, data in files.items():
        write_atomically(folder / file, data, mode=0o644)
    manifest = Manifest(
        max_tokens=model.max_tokens,
        prompts=model.prompts,
        english_only=knows_only_english(name, model.folder),
        digests={file: xxhash.xxh3_64_hexdigest(data) for file, data in files.items()},
    )
    write_atomically(folder / MANIFEST, msgspec.json.encode(manifest), mode=0o644)


def _serialised(graph: Graph, model: Checkpoint) -> bytes:
    return graph.serialise([add_encoder(graph, model)])


def _samples(model: Checkpoint) -> list[Encoding]:
    """Prose, code, tables and queries. Changing them changes every vector a little: raise names.GRAPH_VERSION."""
    texts = resources.files(__package__).joinpath("calibration.txt").read_text("utf-8").split("\n---\n")
    encode = open_tokenizer(model.folder / TOKENIZER, model.max_tokens)
    if model.pooling != "classifier":
        return [encode(text) for text in texts]
    # Half the pairs match and half do not.
    queries = [" ".join(texts[number - number % 2].split()[:6]) for number in range(len(texts))]
    return [encode(pair) for pair in zip(queries, texts, strict=True)]


def _calibrate(model: Checkpoint, table: np.ndarray, samples: list[Encoding]) -> tuple[dict[str, Floats], Floats]:
    """Run the model in float. Return each watched value's size by channel, and the results."""
    graph = Graph()
    result = add_encoder(graph, model)
    weights = {name: array for name, array in graph.constants.items() if array.ndim == 2}
    network = Network(graph.serialise([result, *graph.watched.values()], fed=weights), table)
    results = []
    # The fourth moment lies between the mean, which misses a channel's peaks, and the maximum, which is one token's.
    moments: dict[str, Floats] = {}
    rows = dict.fromkeys(graph.watched, 0)
    for sample in samples:
        output, *values = network.run(sample, weights)
        results.append(output.ravel())
        for name, value in zip(graph.watched, values, strict=True):
            moments[name] = moments.get(name, 0) + np.square(np.square(value[0])).sum(axis=0)
            rows[name] += value.shape[1]
    stacked = np.array(results)
    if not np.isfinite(stacked).all():
        raise ValueError("its weights give results that are not numbers")
    return {name: np.sqrt(np.sqrt(moment / rows[name])) for name, moment in moments.items()}, stacked


def _agreement(network: Network, samples: list[Encoding], exact: Floats) -> float:
    rounded = np.array([network.run(sample)[0].ravel() for sample in samples])
    if exact.shape[1] == 1:
        return float(np.corrcoef(rounded[:, 0], exact[:, 0])[0, 1])
    return float((unit_rows(rounded) * unit_rows(exact)).sum(axis=1).min())

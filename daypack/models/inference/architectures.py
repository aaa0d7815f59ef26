"""BERT and ModernBERT as graphs over one unpadded sequence of looked-up token vectors.

Plain Add and LayerNormalization are deliberate: the fused SkipLayerNormalization is several times slower on AVX2.
The tanh form of GELU is faster than the exact one, and differs from it by far less than int8 rounding does.
"""

import numpy as np

from daypack.models.arrays import Floats
from daypack.models.inference.checkpoint import Checkpoint
from daypack.models.inference.graph import Graph


def add_encoder(graph: Graph, model: Checkpoint) -> str:
    """Add the whole model to `graph` and return its result: a pooled vector, or a cross-encoder's logit."""
    tokens = graph.input("tokens", np.float32, [1, "length", model.config["hidden_size"]])
    length = graph.op("Shape", tokens, start=1, end=2)
    hidden = (_bert if model.config["model_type"] == "bert" else _modernbert)(graph, model, tokens, length)
    if model.pooling == "classifier":
        pooled = graph.linear(
            hidden, model.tensor("pooler.dense.weight"), model.tensor("pooler.dense.bias"), exact=True
        )
        weight, bias = model.tensor("classifier.weight"), model.tensor("classifier.bias")
        return graph.linear(graph.op("Tanh", pooled), weight, bias, exact=True)
    return graph.op("ReduceMean", hidden, [1]) if model.pooling == "mean" else hidden


def _rows_needed(model: Checkpoint, reaches: list[int | None]) -> list[int | None]:
    """How many leading rows of each layer's input, and last of the output, bear on the result. None is all.

    Where only the first token is pooled, the last layer computes one row; a layer that attends within a window needs
    only that many more rows from the layer before it.
    """
    rows = [None if model.pooling == "mean" else 1]
    for reach in reversed(reaches):
        rows.insert(0, None if rows[0] is None or reach is None else rows[0] + reach)
    return rows


def _bert(graph: Graph, model: Checkpoint, tokens: str, length: str) -> str:
    config = model.config

    def pair(name: str) -> tuple[Floats, Floats]:
        return model.tensor(f"{name}.weight"), model.tensor(f"{name}.bias")

    def add_and_norm(first: str, second: str, name: str) -> str:
        total = graph.op("Add", first, second)
        return graph.op("LayerNormalization", total, *pair(f"{name}.LayerNorm"), epsilon=config["layer_norm_eps"])

    def smoothed(value: str, name: str, weight: Floats) -> tuple[str, Floats]:
        factors = graph.smoothing(name, weight)
        return graph.op("Mul", graph.watch(name, value), 1 / factors), weight * factors

    def layer(hidden: str, name: str, rows: int | None) -> str:
        weights, biases = zip(
            *(pair(f"{name}.attention.self.{part}") for part in ("query", "key", "value")), strict=True
        )
        source, weight = smoothed(hidden, f"{name}.in", np.concatenate(weights))
        query, key, value = np.split(weight, 3)
        weight, bias = pair(f"{name}.attention.output.dense")
        factors = graph.smoothing(f"{name}.mixed", weight)
        mixed = graph.op(
            "MultiHeadAttention",
            graph.linear(graph.head(source, rows), query, biases[0]),
            graph.linear(source, key, biases[1]),
            graph.linear(source, value / factors[:, None], biases[2] / factors),
            num_heads=config["num_attention_heads"],
        )
        attended = graph.linear(graph.watch(f"{name}.mixed", mixed), weight * factors, bias)
        hidden = add_and_norm(graph.head(hidden, rows), attended, f"{name}.attention.output")

        weight, bias = pair(f"{name}.intermediate.dense")
        wide = graph.op("FastGelu", graph.linear(*smoothed(hidden, f"{name}.up", weight), bias))
        weight, bias = pair(f"{name}.output.dense")
        return add_and_norm(
            hidden, graph.linear_by_rows(*smoothed(wide, f"{name}.down", weight), bias), f"{name}.output"
        )

    positions = graph.op("Slice", model.tensor("embeddings.position_embeddings.weight"), [0], length, [0])
    segments = graph.input("segments", np.int64, ["length"])
    segments = graph.op("Gather", model.tensor("embeddings.token_type_embeddings.weight"), segments)
    hidden = add_and_norm(tokens, graph.op("Add", positions, segments), "embeddings")
    for number, rows in enumerate(_rows_needed(model, [None] * config["num_hidden_layers"])[1:]):
        hidden = layer(hidden, f"encoder.layer.{number}", rows)
    return hidden


def _modernbert(graph: Graph, model: Checkpoint, tokens: str, length: str) -> str:
    config = model.config
    heads, reach = config["num_attention_heads"], config["local_attention"] // 2
    head_size = config["hidden_size"] // heads
    positions = np.arange(model.max_tokens)
    window = np.where(np.abs(positions[:, None] - positions) > reach, -1e9, 0.0)[None, None]
    window_bias = graph.op("Slice", window, [0, 0], graph.op("Concat", length, length, axis=0), [2, 3])

    def norm(value: str, name: str, divisor: Floats | float = 1.0) -> str:
        scale = model.tensor(f"{name}.weight") / divisor
        return graph.op("LayerNormalization", value, scale, epsilon=config["norm_eps"])

    def rotated(value: str, theta: float) -> str:
        angles = np.outer(positions, theta ** (-np.arange(0, head_size, 2) / head_size))
        tables = np.cos(angles), np.sin(angles)
        return graph.op("RotaryEmbedding", value, [0], *tables, num_heads=heads, rotary_embedding_dim=head_size)

    def attention(hidden: str, name: str, kind: str, rows_in: int | None, rows: int | None) -> str:
        weight = model.tensor(f"{name}.attn.Wqkv.weight")
        factors = graph.smoothing(f"{name}.in", weight)
        # The first layer has no norm of its own.
        source = graph.op("Div", hidden, factors) if name == "layers.0" else norm(hidden, f"{name}.attn_norm", factors)
        query, key, value = np.split(weight * factors, 3)
        weight = model.tensor(f"{name}.attn.Wo.weight")
        factors = graph.smoothing(f"{name}.mixed", weight)
        theta = config["rope_parameters"][kind]["rope_theta"]
        bias = [] if kind == "full_attention" else ["", "", graph.head(graph.head(window_bias, rows, 2), rows_in, 3)]
        mixed = graph.op(
            "MultiHeadAttention",
            rotated(graph.linear(graph.head(source, rows), query), theta),
            rotated(graph.linear(graph.watch(f"{name}.in", source), key), theta),
            graph.linear(source, value / factors[:, None]),
            *bias,
            num_heads=heads,
        )
        return graph.linear(graph.watch(f"{name}.mixed", mixed), weight * factors)

    def mlp(hidden: str, name: str) -> str:
        weight = model.tensor(f"{name}.mlp.Wi.weight")
        factors = graph.smoothing(f"{name}.up", weight)
        source = graph.watch(f"{name}.up", norm(hidden, f"{name}.mlp_norm", factors))
        up, gate = np.split(weight * factors, 2)
        weight = model.tensor(f"{name}.mlp.Wo.weight")
        factors = graph.smoothing(f"{name}.down", weight)
        activated = graph.op("FastGelu", graph.linear(source, up))
        wide = graph.op("Mul", activated, graph.linear(source, gate / factors[:, None]))
        return graph.linear_by_rows(graph.watch(f"{name}.down", wide), weight * factors)

    kinds = config["layer_types"]
    rows = _rows_needed(model, [None if kind == "full_attention" else reach for kind in kinds])
    hidden = graph.head(norm(tokens, "embeddings.norm"), rows[0])
    for number, kind in enumerate(kinds):
        name = f"layers.{number}"
        attended = attention(hidden, name, kind, rows[number], rows[number + 1])
        hidden = graph.op("Add", graph.head(hidden, rows[number + 1]), attended)
        hidden = graph.op("Add", hidden, mlp(hidden, name))
    return norm(hidden, "final_norm")

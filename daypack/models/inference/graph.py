"""An ONNX graph under construction, and the int8 matrix product that takes most of its time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from daypack.models.arrays import Floats

_FUSED = {"DynamicQuantizeMatMul", "FastGelu", "FusedMatMul", "MultiHeadAttention", "RotaryEmbedding"}


class Graph:
    """Values are strings. With `ranges`, each watched value's size by channel, products are int8; without, float."""

    def __init__(self, ranges: Mapping[str, Floats] | None = None) -> None:
        self.ranges = ranges
        self.inputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}
        self.watched: dict[str, str] = {}

    def input(self, name: str, dtype: type, shape: Sequence[int | str]) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input that is not a value becomes a constant."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"v{len(self.nodes)}"
        domain = "com.microsoft" if kind in _FUSED else ""
        self.nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"c{len(self.constants)}"
        self.constants[name] = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        return name

    def head(self, value: str, count: int | None, axis: int = 1) -> str:
        """At most `count` leading rows; all of them for None."""
        return value if count is None else self.op("Slice", value, [0], [count], [axis])

    def watch(self, name: str, value: str) -> str:
        """Have calibration measure `value`, for `smoothing(name, ...)`."""
        self.watched[name] = value
        return value

    def smoothing(self, name: str, weight: Floats) -> Floats:
        """Divide the watched input by this and multiply `weight` by it: the product is the same, and rounds better.

        A few channels of a transformer's activations are far larger than the rest, and would use up the 8 bits. This
        shares that difficulty evenly with the weights, as SmoothQuant does.
        """
        if self.ranges is None:
            return np.ones(weight.shape[1], np.float32)
        inputs, weights = self.ranges[name], np.sqrt(np.square(weight).mean(axis=0))
        # The floors stop a channel that was quiet in calibration from being amplified without bound.
        factors: Floats = np.sqrt((inputs + 0.1 * np.median(inputs)) / (weights + 0.01 * np.median(weights)))
        return factors

    def linear(self, value: str, weight: Floats, bias: Floats | None = None, *, exact: bool = False) -> str:
        """value @ weight.T + bias"""
        if exact or self.ranges is None:
            product = self.op("FusedMatMul", value, weight, transB=1)
            return product if bias is None else self.op("Add", product, bias)
        integers, scales = quantise(weight)
        return self.op("DynamicQuantizeMatMul", value, integers.T, scales, *([] if bias is None else ["", bias]))

    def linear_by_rows(self, value: str, weight: Floats, bias: Floats | None = None) -> str:
        """`linear` with a scale for each token, for the MLP's output, where some tokens dwarf the others.

        The runtime's product has one scale for the whole input, so rows are levelled before it and restored after.
        """
        if self.ranges is None:
            return self.linear(value, weight, bias)
        lowest = self.op("Neg", self.op("ReduceMin", value, [-1]))
        peak = self.op("Max", self.op("ReduceMax", value, [-1]), lowest, 1e-12)
        levelled = self.op("Mul", value, self.op("Reciprocal", peak))
        product = self.op("Mul", self.linear(levelled, weight), peak)
        return product if bias is None else self.op("Add", product, bias)

    def serialise(self, outputs: Sequence[str], fed: Mapping[str, np.ndarray] | None = None) -> bytes:
        """The model. Constants in `fed` are left out and declared as inputs, which saves three copies of each."""
        fed = fed or {}
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, array.shape) for name, array in fed.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(self.nodes, "encoder", self.inputs + inputs, results)
        model = helper.make_model(graph, opset_imports=versions, ir_version=10)
        kept = (numpy_helper.from_array(array, name) for name, array in self.constants.items() if name not in fed)
        model.graph.initializer.extend(kept)
        return bytes(model.SerializeToString())


def quantise(weight: Floats) -> tuple[np.ndarray, Floats]:
    """Signed 8-bit weights, and a scale for each output, that no processor's product can overflow.

    Without VNNI, x86 adds each two neighbouring products in 16 bits and saturates. Inputs reach 255, so that cannot
    happen while neighbouring weights sum to 128 at most. This keeps more precision than 7-bit weights, and the
    fastest kernel: unsigned weights and MatMulNBits are both slower there.
    """
    pairs = np.abs(weight[:, 0:-1:2] + weight[:, 1::2]).max(axis=1)
    scales = np.maximum(np.maximum(np.abs(weight).max(axis=1), pairs) / 127, np.float32(1e-20))
    return np.rint(weight / scales[:, None]).astype(np.int8), scales

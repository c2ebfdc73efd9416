"""A converted model rewritten to multiply in 8 bits, which is twice as fast."""

from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

_RUNTIME = "com.microsoft"  # The domain of onnxruntime's own operators.
# An x86 processor without VNNI adds two products in 16 bits, and 2 * 255 * 64 just fits.
MAX_WEIGHT = 64
# A few features are far larger than the rest, which rounding would flatten. Rotating each block of
# 32 by a Hadamard matrix evens them out, and rotating the weights likewise keeps the product.
_BLOCK = 32
_ROTATION = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5) / _BLOCK**0.5).astype(np.float32)


def quantised(folder: Path) -> bytes:
    """Give the faster graph. Its embeddings are still read from the folder's file of weights."""
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    nodes, constants = _Rewriter(model.graph, folder).rewrite()
    graph = helper.make_graph(nodes, "quantised", model.graph.input, model.graph.output, constants)
    operators = [*model.opset_import, helper.make_opsetid(_RUNTIME, 1)]
    faster = helper.make_model(graph, opset_imports=operators, ir_version=model.ir_version)
    return bytes(faster.SerializeToString())


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto, folder: Path) -> None:
        self._folder = folder
        self._original = list(graph.node)
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._nodes: list[NodeProto] = []
        self._rotated: dict[str, str] = {}

    def rewrite(self) -> tuple[list[NodeProto], list[TensorProto]]:
        last = {node.op_type: at for at, node in enumerate(self._original)}
        # The last attention ends in a Reshape, and a Gather then hands one token to the classifier.
        attended, pooled = last["Reshape"] + 1, last["Gather"]
        if pooled < attended:  # An embedding model, which needs every token.
            attended = pooled = len(self._original)
        self._copy(self._original[:attended])
        self._copy(self._for_first_token(self._original[attended:pooled]))
        self._nodes += self._original[pooled:]
        used = {name for node in self._nodes for name in node.input}
        return self._nodes, [x for name, x in self._constants.items() if name in used]

    def _for_first_token(self, nodes: list[NodeProto]) -> list[NodeProto]:
        """Spare these nodes all the tokens that the classifier does not read."""
        own = {node.output[0] for node in nodes} | set(self._constants)
        for node in nodes:
            node.input[:] = [
                name if name in own else self._op("Gather", name, np.array([0], np.int64))
                for name in node.input
            ]
        return nodes

    def _copy(self, nodes: list[NodeProto]) -> None:
        remaining = iter(nodes)
        for node in remaining:
            if node.op_type == "MatMul" and node.input[1] in self._constants:
                self._linear(node, next(remaining))
            else:
                self._nodes.append(node)

    def _linear(self, product: NodeProto, add_bias: NodeProto) -> None:
        x, name = product.input
        weights = numpy_helper.to_array(self._constants.pop(name), str(self._folder))
        rows, columns = weights.shape
        weights = (_ROTATION @ weights.reshape(-1, _BLOCK, columns)).reshape(rows, columns)
        scales = abs(weights).max(axis=0) / np.float32(MAX_WEIGHT)
        rounded = np.rint(weights / scales).astype(np.int8)
        inputs = self._names(self._rotate(x, rows), rounded, scales, "", add_bias.input[1])
        self._nodes.append(
            helper.make_node("DynamicQuantizeMatMul", inputs, add_bias.output, domain=_RUNTIME)
        )

    def _rotate(self, x: str, width: int) -> str:
        if x not in self._rotated:
            blocks = self._op("Reshape", x, np.array([-1, _BLOCK], np.int64))
            rotated = self._op("MatMul", blocks, _ROTATION)
            self._rotated[x] = self._op("Reshape", rotated, np.array([-1, width], np.int64))
        return self._rotated[x]

    def _op(self, kind: str, *inputs: str | NDArray[Any]) -> str:
        output = f"added_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, self._names(*inputs), [output]))
        return output

    def _names(self, *inputs: str | NDArray[Any]) -> list[str]:
        """Name the next node's inputs. Those that are arrays become constants."""
        names = []
        for place, x in enumerate(inputs):
            name = x if isinstance(x, str) else f"added_{len(self._nodes)}_{place}"
            if not isinstance(x, str):
                self._constants[name] = numpy_helper.from_array(x, name)
            names.append(name)
        return names

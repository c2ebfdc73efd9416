"""An ONNX graph built from BERT, XLM-RoBERTa or DeBERTa-v3 weights, so users need no torch.

The graph takes one text or pair with no padding, so it has no batch axis and no attention mask.
"""

import json
from functools import reduce
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, load, numpy_helper
from safetensors import safe_open

_WEIGHTS = "weights.bin"
_ALIGNMENT = 65536  # Lets onnxruntime map weights from the disk, on every system.
_RUNTIME = "com.microsoft"  # The domain of onnxruntime's own operators.
# An x86 processor without VNNI adds two products in 16 bits, and 2 * 255 * 64 just fits.
MAX_WEIGHT = 64
# A few features are far larger than the rest, which rounding would flatten. Rotating each block of
# 32 by a Hadamard matrix evens them out, and rotating the weights likewise keeps the product.
_BLOCK = 32
_ROTATION = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5) / _BLOCK**0.5).astype(np.float32)


def convert(source: Path, target: Path) -> None:
    """Write the graph of a file of weights into a folder that holds the model's settings."""
    config = json.loads((target / "config.json").read_bytes())
    architectures = {"bert": _Bert, "xlm-roberta": _Roberta, "deberta-v2": _Deberta}
    architecture = architectures[config["model_type"]]
    with (
        safe_open(source, "numpy") as checkpoint,
        (target / _WEIGHTS).open("wb") as weights,
    ):
        model = architecture(config, checkpoint, weights).build()
    (target / "model.onnx").write_bytes(model.SerializeToString())


class _Graph:
    """A list of nodes, and the constants that they read."""

    label: str  # It starts the names of the nodes and constants that are made here.

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, TensorProto] = {}

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node, and name its output. Inputs that are arrays become constants."""
        output, names = f"{self.label}_{len(self.nodes)}", []
        for place, x in enumerate(inputs):
            names.append(name := x if isinstance(x, str) else f"{output}_{place}")
            if not isinstance(x, str):
                self.constants[name] = self.tensor(x, name)
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def tensor(self, array: NDArray[Any], name: str) -> TensorProto:
        return numpy_helper.from_array(array, name)


class _Bert(_Graph):
    label, prefix = "built", "bert."
    inputs: tuple[tuple[str, int], ...] = (("ids", 1), ("positions", 1), ("types", 1))
    projection = ""  # What follows "query", "key" and "value" in the names of weights.
    pooler, pooler_activation, classifier = "pooler.dense", "Tanh", "classifier"

    def __init__(self, config: dict[str, Any], checkpoint: Any, weights: BinaryIO) -> None:
        super().__init__()
        self.weights = weights
        self.config = config
        self.checkpoint = checkpoint
        self.names = {name.removeprefix(self.prefix): name for name in list(checkpoint.keys())}
        self.heads: int = config["num_attention_heads"]
        self.head_size: int = config["hidden_size"] // self.heads

    def build(self) -> ModelProto:
        x = self.normalise(self.embed(), "embeddings.LayerNorm")
        for index in range(self.config["num_hidden_layers"]):
            x = self.layer(x, f"encoder.layer.{index}")
        if f"{self.classifier}.weight" in self.names:  # An embedding model has none.
            first_token = self.op("Gather", x, np.array([0], np.int64))
            pooled = self.op(self.pooler_activation, self.linear(first_token, self.pooler))
            x = self.linear(pooled, self.classifier)
        describe = helper.make_tensor_value_info
        inputs = [describe(name, TensorProto.INT64, [None] * rank) for name, rank in self.inputs]
        outputs, constants = [describe(x, TensorProto.FLOAT, None)], [*self.constants.values()]
        graph = helper.make_graph(self.nodes, "classifier", inputs, outputs, constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)

    def tensor(self, array: NDArray[Any], name: str) -> TensorProto:
        """Write a large constant straight to the file, which keeps memory low."""
        if array.nbytes < _ALIGNMENT:
            return super().tensor(array, name)
        offset = self.weights.seek(-self.weights.tell() % _ALIGNMENT, 1)
        self.weights.write(np.ascontiguousarray(array).data)
        place = {"location": _WEIGHTS, "offset": offset, "length": array.nbytes}
        return TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
            external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
        )

    def embed(self, positions: str = "positions") -> str:
        x = self.op("Add", self.look_up("word", "ids"), self.look_up("position", positions))
        return self.op("Add", x, self.look_up("token_type", "types"))

    def layer(self, x: str, name: str) -> str:
        attended = self.attend(x, f"{name}.attention.self")
        x = self.add_residual(x, attended, f"{name}.attention.output")
        widened = self.op("Gelu", self.linear(x, f"{name}.intermediate.dense"))
        return self.add_residual(x, widened, f"{name}.output")

    def attend(self, x: str, name: str) -> str:
        query, key, value = (
            self.split_heads(self.linear(x, f"{name}.{part}{self.projection}"))
            for part in ("query", "key", "value")
        )
        mixed = self.op("MatMul", self.op("Softmax", self.attention(query, key, name)), value)
        shape = np.array([-1, self.heads * self.head_size], np.int64)
        return self.op("Reshape", self.op("Transpose", mixed, perm=(1, 0, 2)), shape)

    def attention(self, query: str, key: str, name: str) -> str:
        scores = self.op("MatMul", query, self.transpose(key))
        return self.op("Mul", scores, np.array(self.head_size**-0.5, np.float32))

    def add_residual(self, x: str, change: str, name: str) -> str:
        total = self.op("Add", x, self.linear(change, f"{name}.dense"))
        return self.normalise(total, f"{name}.LayerNorm")

    def look_up(self, table: str, indices: str) -> str:
        """Look up embeddings in their own precision. Widening would add hundreds of megabytes."""
        rows = self.checkpoint.get_tensor(self.names[f"embeddings.{table}_embeddings.weight"])
        return self.op("Cast", self.op("Gather", rows, indices), to=TensorProto.FLOAT)

    def linear(self, x: str, name: str) -> str:
        product = self.op("MatMul", x, self.weight(f"{name}.weight").T)
        return self.op("Add", product, self.weight(f"{name}.bias"))

    def normalise(self, x: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.config["layer_norm_eps"])

    def split_heads(self, x: str) -> str:
        shape = np.array([-1, self.heads, self.head_size], np.int64)
        return self.op("Transpose", self.op("Reshape", x, shape), perm=(1, 0, 2))

    def transpose(self, x: str) -> str:
        return self.op("Transpose", x, perm=(0, 2, 1))

    def weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self.checkpoint.get_tensor(self.names[name]), np.float32)


class _Roberta(_Bert):
    """RoBERTa counts positions from 2, and has one type of token."""

    prefix = "roberta."
    pooler, classifier = "classifier.dense", "classifier.out_proj"

    def embed(self, positions: str = "positions") -> str:
        return super().embed(self.op("Add", positions, np.array(2, np.int64)))


class _Deberta(_Bert):
    """DeBERTa has no positions in its embeddings. Its attention weighs distances between tokens.

    `buckets` lists the distances that occur in a text, and `distances` points each pair of tokens
    to its place in that list.
    """

    prefix = "deberta."
    inputs = (("ids", 1), ("buckets", 1), ("distances", 2))
    projection = "_proj"
    pooler_activation = "Gelu"

    def embed(self, positions: str = "positions") -> str:
        return self.look_up("word", "ids")

    def attention(self, query: str, key: str, name: str) -> str:
        distances = self.op("Expand", "distances", np.array([self.heads, 1, 1], np.int64))
        from_query = self.by_distance(query, f"{name}.key_proj", distances)
        from_key = self.by_distance(key, f"{name}.query_proj", self.transpose(distances))
        content = self.op("MatMul", query, self.transpose(key))
        scores = self.op("Add", self.op("Add", content, from_query), self.transpose(from_key))
        return self.op("Mul", scores, np.array((3 * self.head_size) ** -0.5, np.float32))

    def by_distance(self, x: str, projection: str, distances: str) -> str:
        used = self.split_heads(self.op("Gather", self.distance_table(projection), "buckets"))
        scores = self.op("MatMul", x, self.transpose(used))
        return self.op("GatherElements", scores, distances, axis=2)

    def distance_table(self, projection: str) -> NDArray[Any]:
        """Compute the distance embeddings once, since they are the same for every text."""
        table: NDArray[Any] = self.weight("encoder.rel_embeddings.weight")
        spread = np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        table = (table - table.mean(axis=1, keepdims=True)) / spread
        table = table * self.weight("encoder.LayerNorm.weight")
        table = table + self.weight("encoder.LayerNorm.bias")
        weight, bias = self.weight(f"{projection}.weight"), self.weight(f"{projection}.bias")
        return np.asarray(table @ weight.T + bias)


def quantised(folder: Path) -> bytes:
    """Rewrite a graph to multiply in 8 bits, twice as fast. Its embeddings stay in their file."""
    model = load(folder / "model.onnx", load_external_data=False)
    nodes, constants = _Rewriter(model.graph, folder).rewrite()
    graph = helper.make_graph(nodes, "quantised", model.graph.input, model.graph.output, constants)
    operators = [*model.opset_import, helper.make_opsetid(_RUNTIME, 1)]
    faster = helper.make_model(graph, opset_imports=operators, ir_version=model.ir_version)
    return bytes(faster.SerializeToString())


class _Rewriter(_Graph):
    label = "added"

    def __init__(self, graph: GraphProto, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._original = list(graph.node)
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self._rotated: dict[str, str] = {}

    def rewrite(self) -> tuple[list[NodeProto], list[TensorProto]]:
        last = {node.op_type: at for at, node in enumerate(self._original)}
        # The last attention ends in a Reshape, and a Gather then hands one token to the classifier.
        attended, pooled = last["Reshape"] + 1, last["Gather"]
        if pooled < attended:  # An embedding model, which needs every token.
            attended = pooled = len(self._original)
        self._copy(self._original[:attended])
        self._copy(self._for_first_token(self._original[attended:pooled]))
        self.nodes += self._original[pooled:]
        used = {name for node in self.nodes for name in node.input}
        return self.nodes, [x for name, x in self.constants.items() if name in used]

    def _for_first_token(self, nodes: list[NodeProto]) -> list[NodeProto]:
        """Spare these nodes all the tokens that the classifier does not read."""
        own = {node.output[0] for node in nodes} | set(self.constants)
        for node in nodes:
            node.input[:] = [
                name if name in own else self.op("Gather", name, np.array([0], np.int64))
                for name in node.input
            ]
        return nodes

    def _copy(self, nodes: list[NodeProto]) -> None:
        remaining = iter(nodes)
        for node in remaining:
            if node.op_type == "MatMul" and node.input[1] in self.constants:
                self._linear(node, next(remaining))
            else:
                self.nodes.append(node)

    def _linear(self, product: NodeProto, add_bias: NodeProto) -> None:
        x, name = product.input
        weights = numpy_helper.to_array(self.constants.pop(name), str(self._folder))
        rows, columns = weights.shape
        weights = (_ROTATION @ weights.reshape(-1, _BLOCK, columns)).reshape(rows, columns)
        scales = abs(weights).max(axis=0) / np.float32(MAX_WEIGHT)
        rounded = np.rint(weights / scales).astype(np.int8)
        inputs = self._rotate(x, rows), rounded, scales, "", add_bias.input[1]
        self.op("DynamicQuantizeMatMul", *inputs, domain=_RUNTIME)
        self.nodes[-1].output[:] = add_bias.output

    def _rotate(self, x: str, width: int) -> str:
        if x not in self._rotated:
            blocks = self.op("Reshape", x, np.array([-1, _BLOCK], np.int64))
            rotated = self.op("MatMul", blocks, _ROTATION)
            self._rotated[x] = self.op("Reshape", rotated, np.array([-1, width], np.int64))
        return self._rotated[x]

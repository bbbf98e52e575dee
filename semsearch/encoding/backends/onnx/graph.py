"""An ONNX graph from token ids to outputs, written one node at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = {"MatMulIntegerToFloat", "MultiHeadAttention", "QuickGelu"}
_INLINE_BYTES = 1024
_ALIGNMENT = 64


class Graph:
    """Collects nodes in order. Large constants go to a separate file, which the runtime maps into memory."""

    def __init__(self, weights_file: BinaryIO) -> None:
        self._weights_file = weights_file
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output's name. An input is an earlier output, "" for none, or a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def save(self, file: Path, outputs: Sequence[str]) -> None:
        """Write the graph, whose one input is "ids", of shape (texts, tokens)."""
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        versions = [helper.make_opsetid("", 23), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        file.write_bytes(helper.make_model(graph, ir_version=10, opset_imports=versions).SerializeToString())

    def constant(self, value: Any) -> str:
        """Add a constant and return its name. Floats become float32."""
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        if array.nbytes <= _INLINE_BYTES:
            tensor = numpy_helper.from_array(array, name)
        else:
            file = self._weights_file
            file.write(bytes(-file.tell() % _ALIGNMENT))
            location = {"location": Path(file.name).name, "offset": file.tell(), "length": array.nbytes}
            file.write(np.ascontiguousarray(array).data)
            tensor = TensorProto(
                name=name,
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=TensorProto.EXTERNAL,
                external_data=[{"key": key, "value": str(entry)} for key, entry in location.items()],
            )
        self._constants.append(tensor)
        return name

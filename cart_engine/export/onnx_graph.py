"""A small builder of ONNX graphs, and the only module that needs the `onnx` package."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, helper, numpy_helper

_ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 17, _ML: 3}, 8  # old enough for the runtimes that people have

Port = tuple[str, Any, Sequence[str | int] | None]  # a name, a numpy type and a shape


class Graph:
    """Values are known by name. An array or a number given in place of a name becomes a constant."""

    def __init__(self, names: Iterator[str]) -> None:
        self._names = names
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    @classmethod
    def avoiding(cls, taken: set[str]) -> "Graph":
        return cls(name for i in count() if (name := f"v{i}") not in taken)

    def inner(self) -> "Graph":
        """Start the body of a loop. It sees this graph's values."""
        return Graph(self._names)

    def fresh(self) -> str:
        return next(self._names)

    def constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), name := self.fresh()))
        return name

    def op(self, kind: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [name := name or self.fresh()], **attributes))
        return name

    def cast(self, value: str, dtype: type) -> str:
        return self.op("Cast", value, to=_element(dtype))

    def look_up(self, value: str, table: dict[Any, int], default: int) -> str:
        keys: dict[str, Any] = {"keys_strings" if isinstance(next(iter(table)), str) else "keys_int64s": list(table)}
        values = list(table.values())
        return self.op("LabelEncoder", value, domain=_ML, values_int64s=values, default_int64=default, **keys)

    def finish(self, inputs: Sequence[Port], outputs: Sequence[Port]) -> GraphProto:
        inner, outer = (
            [helper.make_tensor_value_info(name, _element(dtype), shape) for name, dtype, shape in ports]
            for ports in (inputs, outputs)
        )
        return helper.make_graph(self._nodes, self.fresh(), inner, outer, self._constants)

    def to_bytes(self, inputs: Sequence[Port], outputs: Sequence[Port], metadata: dict[str, str]) -> bytes:
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        graph = self.finish(inputs, outputs)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="cart-service")
        helper.set_model_props(model, metadata)
        return model.SerializeToString()


def _element(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

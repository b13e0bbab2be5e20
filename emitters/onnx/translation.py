"""How the ONNX form of a WebNN operator is declared."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from webnn_graph.emitters.onnx.sizes import SizeWriter
from webnn_graph.emitters.onnx.writer import Term, Writer
from webnn_graph.ir.graph import Value
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import Shape

OPSET = 21  # the first with 4-bit and blocked quantization


class Site(NamedTuple):
    """Where a translation writes, and what it must produce."""

    writer: Writer
    sizes: SizeWriter
    result_shape: Shape
    read: Callable[[Value], Term]
    # Writes what a function of values builds with `ops`, applied to terms.
    inline: Callable[[Callable[..., Sequence[Value]], Sequence[Term | None]], list[Term]]

    def op(self, op_type: str, *inputs: Any, **attributes: Any) -> Term:
        return self.writer.op(op_type, *inputs, **attributes)

    def cast(self, x: Term, dtype: str) -> Term:
        return self.writer.cast(x, dtype)

    def vector(self, *sizes: Size) -> Term:
        return self.sizes.vector(sizes)

    def reshape(self, x: Term, shape: Sequence[Size]) -> Term:
        """A constant stays an initializer, which is what fusions look for."""
        if x.content and all(isinstance(size, int) for size in shape):
            return self.writer.initializer(x.content.reshaped([*map(int, shape)]), x.name)
        return self.op("Reshape", x, self.vector(*shape), allowzero=1)

    def full(self, shape: Sequence[Size], fill: float, dtype: str) -> Term:
        return self.op("Expand", self.writer.literal(fill, dtype), self.vector(*shape))

    def arange(self, length: Size) -> Term:
        return self.op("Range", 0, self.sizes.scalar(length), 1)


# Takes the site, the operands, and every option by keyword. Its results are cast to their types.
Translation = Callable[..., Term | Sequence[Term]]
T = TypeVar("T", bound=Translation)

TRANSLATIONS: Registry[Translation] = Registry("translation", "webnn_graph.emitters.onnx.operators")
# The operands that arrive as bool, by operator: truth values stay bool from node to node.
TRUTH_OPERANDS: dict[str, int] = {}


def translates(name: str, truth_operands: int = 0, dialect: str = "webnn") -> Callable[[T], T]:
    """Register a function that writes the ONNX form of the operator `name`."""

    def register(function: T) -> T:
        TRANSLATIONS.add(f"{dialect}.{name}", function)
        TRUTH_OPERANDS[f"{dialect}.{name}"] = truth_operands
        return function

    return register

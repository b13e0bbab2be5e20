"""The one definition of a WebNN operator, which drives building, checking, folding and emitting."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Real
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, overload

import numpy as np

from webnn_graph.ir.arithmetic import active_builder
from webnn_graph.ir.errors import suggestion
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import Array, TensorType, is_float, numpy_type, saturated

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
R = TypeVar("R")
# A value, or a number, size or array that takes the data type of the value beside it.
Operand = Value | Size | float | Array
SELECTORS = ("indices", "condition")  # the operands that choose among the elements of the others
ELEMENT_OPTIONS = {"webnn.pad": ("value",), "webnn.clamp": ("minValue", "maxValue")}


class Trait(enum.Flag):
    """What is true of an operator, so that a pass can treat all operators of a kind alike."""

    NONE = 0
    ELEMENTWISE = enum.auto()  # each result element comes from the same place in the operands
    COMMUTATIVE = enum.auto()  # its two operands can swap
    PREDICATE = enum.auto()  # its uint8 result is a truth value
    COMPARISON = enum.auto()
    REDUCTION = enum.auto()  # it combines the elements along `axes`
    POSITION = enum.auto()  # its result holds positions along an axis
    ALONG_AXIS = enum.auto()  # it works along `axis`, and alike at each place on the other axes
    INDEXING = enum.auto()  # a gather or a scatter
    SELECTION = enum.auto()  # each result element is an element of an operand
    SIGN_BLIND = enum.auto()  # it gives the same bits for signed and unsigned integers
    SHAPE_BLIND = enum.auto()  # it can be translated without knowing its operands' shapes
    NORMALIZATION = enum.auto()
    QUANTIZATION = enum.auto()
    RECURRENT = enum.auto()
    PARTIAL = enum.auto()  # it can give an infinity or NaN for moderate operands


COPYING = Trait.SELECTION | Trait.SIGN_BLIND  # it copies elements without looking at them


class Operator:
    """An operator, declared by its type rule: a function from its arguments to its result's type.

    The rule's parameters have the specification's names. Those annotated `Value` are the operands,
    and the rest are the options. In WebNN, those with a default travel in the options dictionary.
    """

    def __init__(
        self, infer: Callable[..., Any], name: str, traits: Trait, dialect: str = "webnn"
    ) -> None:
        code, annotations = infer.__code__, dict(infer.__annotations__)
        self.infer, self.name, self.op, self.traits = infer, name, f"{dialect}.{name}", traits
        self.returns_list = annotations.pop("return") is not TensorType
        self.operands = tuple(k for k, x in annotations.items() if x in (Value, Value | None))
        self.options = tuple(k for k in annotations if k not in self.operands)
        self.is_variadic = not code.co_argcount and bool(self.operands)
        self.required_operands = len(self.operands) - len(infer.__defaults__ or ())
        self.defaults: dict[str, Any] = infer.__kwdefaults__ or {}
        self.is_predicate = Trait.PREDICATE in traits
        self.folds = True  # whether building it on small constants evaluates it at once
        self.on_arrays: Callable[..., Any]
        self.on_sizes: Callable[..., Any] | None = None
        self._positional = code.co_varnames[: code.co_argcount]
        self._option_names = frozenset(self.options)
        # The options that stand between operands, as `steps` does before `bias`.
        self._inner_options = self._option_names & {*self._positional[: len(self.operands)]}
        OPERATORS.add(self.op, self)

    def evaluator(self, function: F) -> F:
        """Declare the numpy evaluation. It gets every option, with defaults filled in."""
        self.on_arrays = function
        return function

    def mover(self, function: F) -> F:
        """Declare an evaluation that only moves elements, and so serves arrays of sizes too."""
        self.on_arrays = self.on_sizes = function
        return function

    def cast_options(self, inputs: Sequence[Value | None], options: dict[str, Any]) -> None:
        """Fit the options that stand for elements to an integer input's type.

        Every new node passes here, so no pass, emitter or evaluator meets a uint8 of 300.
        """
        for name in ELEMENT_OPTIONS.get(self.op, ()):
            x, number = inputs[0] if inputs else None, options.get(name)
            if x and x.type and not is_float(x.dtype) and isinstance(number, Real):
                options[name] = saturated(np.asarray(number).item(), x.dtype)

    def types(self, inputs: Sequence[Value | None], options: Mapping[str, Any]) -> list[TensorType]:
        """The types of its results. Raises `InvalidGraph` if the arguments do not fit together."""
        if self._inner_options:
            result = self.infer(**dict(zip(self.operands, inputs, strict=False)), **options)
        else:
            result = self.infer(*inputs, **options)
        return result if isinstance(result, list) else [result]

    def evaluate(
        self, arrays: Sequence[Array | None], options: Mapping[str, Any], dtypes: Sequence[str]
    ) -> list[Array]:
        """Compute its results with numpy, in the data types `dtypes`."""
        options = {**self.defaults, **options}
        if "float16" in dtypes and any(isinstance(x, float) for x in options.values()):
            # numpy would round such an option to float16 too, and 1e5 to infinity.
            arrays = [x if x is None or x.dtype != np.float16 else x.astype("f4") for x in arrays]
        with np.errstate(all="ignore"):
            result = self.on_arrays(*arrays, **options)
            results = result if isinstance(result, list) else [result]
            return [np.asarray(x, numpy_type(t)) for x, t in zip(results, dtypes, strict=True)]

    def results(self, *arguments: Any, **keywords: Any) -> list[Value]:
        """Build the operator with the active builder. Gives a list, even of one result."""
        has_only_operands = self.is_variadic or len(arguments) <= len(self.operands)
        has_only_operands &= self._inner_options.issubset(keywords)
        if has_only_operands and self._option_names.issuperset(keywords):
            return active_builder().build(self, arguments, keywords)
        given = self._by_name(arguments, keywords)
        operands = [given.pop(name, None) for name in self.operands]
        return active_builder().build(self, operands, given)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        results = self.results(*arguments, **keywords)
        return results if self.returns_list else results[0]

    def _by_name(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(self._positional, arguments, strict=False))
        known = (*self._positional, *self.options)
        for name in keywords:
            if name not in known:
                raise TypeError(f"{self.name} has no option {name!r}.{suggestion(name, known)}")
            if name in given:
                raise TypeError(f"{self.name} got {name!r} twice.")
        if len(given) < len(arguments):
            raise TypeError(f"{self.name} takes only {', '.join(self._positional)} by position.")
        return given | keywords


class TypedOperator(Operator, Generic[P, R]):
    """An operator as a type checker sees it: a function with the parameters of its type rule."""

    __call__: Callable[P, R]


class _Declaration(Protocol):
    @overload
    def __call__(self, infer: Callable[P, TensorType]) -> TypedOperator[P, Value]: ...
    @overload
    def __call__(self, infer: Callable[P, list[TensorType]]) -> TypedOperator[P, list[Value]]: ...


OPERATORS: Registry[Operator] = Registry("operator", "webnn_graph.ir.webnn", "webnn_graph.ir.host")


def operator(traits: Trait = Trait.NONE, name: str = "", dialect: str = "webnn") -> _Declaration:
    """Decorate a type rule to declare an operator, by default under the rule's own name."""

    def declare(infer: Callable[..., Any]) -> Any:
        return TypedOperator(infer, name or infer.__name__, traits, dialect)

    return declare


def having(traits: Trait) -> tuple[str, ...]:
    """The operators that have any of these traits, as `Node.op` names them."""
    return tuple(op for op, x in OPERATORS.items() if x.traits & traits)


def named(names: str) -> tuple[str, ...]:
    """`named("exp log")` is `("webnn.exp", "webnn.log")`, with the spelling checked."""
    return tuple(OPERATORS.named(f"webnn.{name}").op for name in names.split())


def has_trait(node: Node, traits: Trait) -> bool:
    """Whether the node is a WebNN operator that has any of these traits."""
    return _has_trait(node.op, traits)


@cache  # arithmetic on flags is slow
def _has_trait(op: str, traits: Trait) -> bool:
    return op in OPERATORS and bool(OPERATORS[op].traits & traits)


def options_of(node: Node) -> dict[str, Any]:
    """A WebNN node's options, with defaults filled in."""
    return OPERATORS[node.op].defaults | node.attrs

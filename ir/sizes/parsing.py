"""Reads sizes back from their text, which is a subset of Python's."""

import ast
import numbers
import operator
from collections.abc import Callable, Collection, Mapping

from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.sizes.constraints import assume_at_least, assume_equal
from webnn_graph.ir.sizes.expression import FUNCTIONS, Size

MAX_SIZE = 2**32 - 1
MAX_LENGTH = 20_000
OPERATORS: dict[type[ast.operator], Callable[[Size, Size], Size]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: FUNCTIONS["//"],
    ast.Div: FUNCTIONS["//"],  # the Rust tool's spelling
    ast.Mod: operator.mod,
}


def checked_size(value: object, what: str) -> int:
    """A size that a user gave. Some programs write 16 as 16.0."""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        value = int(float(value)) if float(value).is_integer() else value
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if is_whole and 0 <= (size := int(str(value))) <= MAX_SIZE:
        return size
    raise InvalidGraph(f"{what} must be a whole number from 0 to {MAX_SIZE}, but is {value!r}")


def parse_size(text: str, known: Mapping[str, Size]) -> Size:
    """The size that `text` names, or that it computes from the `known` names."""
    return known[text] if text in known else _size(_syntax(text), known)


def parse_constraint(text: str, known: Mapping[str, Size]) -> None:
    """Assume what a printed `Constraint` says."""
    match _syntax(text):
        case ast.Compare(left, [ast.Eq()], [right]):
            assume_equal(_size(left, known), _size(right, known))
        case ast.Compare(left, [ast.GtE()], [right]):
            assume_at_least(_size(left, known), _size(right, known))
        case _:
            raise InvalidGraph(f"{text!r} is not a size constraint (a == b, or a >= b)")


def declare_sizes(names: Collection[str], free: Callable[[str], Size]) -> dict[str, Size]:
    """Sizes for the names in a graph's inputs.

    A name that is an expression over the other names follows from them. `free` supplies the rest.
    """
    sizes: dict[str, Size] = {}
    for name in sorted(names, key=len):  # an expression is longer than its terms
        try:
            sizes[name] = parse_size(name, sizes)
        except InvalidGraph:
            sizes[name] = free(name)
    return {name: sizes[name] for name in names}


def _syntax(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise InvalidGraph(f"a size expression is longer than {MAX_LENGTH} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise InvalidGraph(f"{text!r} is not a size expression") from None


def _size(node: ast.expr, known: Mapping[str, Size]) -> Size:
    match node:
        case ast.Constant(int(value)) if not isinstance(value, bool):
            return value
        case ast.Name(name) | ast.Constant(str(name)):
            if name not in known:
                raise InvalidGraph(f"no input has a dimension named {name!r}")
            return known[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_size(operand, known)
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_size(left, known), _size(right, known))
        case ast.Call(ast.Name("min" | "max" as name), [left, right], []):
            return FUNCTIONS[name](_size(left, known), _size(right, known))
    raise InvalidGraph(f"{ast.unparse(node)!r} is not a size expression")

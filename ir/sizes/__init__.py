"""Sizes: plain ints, or canonical expressions over named, bounded dimensions.

`==` compares form and never means "known to differ"; ask `equal` for that. `<`, `int()` and
`bool()` answer where the bounds decide, and raise `Undecided` otherwise.
"""

# ruff: noqa: F401
# mypy: implicit-reexport

from webnn_graph.ir.sizes.constraints import assume_at_least, assume_equal, presume_nonempty
from webnn_graph.ir.sizes.expression import (
    Constraint,
    Dimension,
    Expr,
    Size,
    Undecided,
    at_least,
    dimensions_of,
    equal,
    evaluate,
    lower_bound,
    maximum,
    minimum,
    override_advice,
    simplify,
    substitute,
    upper_bound,
)
from webnn_graph.ir.sizes.parsing import (
    MAX_SIZE,
    checked_size,
    declare_sizes,
    parse_constraint,
    parse_size,
)

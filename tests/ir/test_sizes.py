"""The size algebra, checked by substituting numbers."""

import itertools
import operator
import random
from fractions import Fraction

import pytest

from webnn_graph.ir import sizes
from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.sizes import Dimension, Undecided, evaluate, ratio

MOST = 5
POINTS = [dict(zip("abc", x, strict=True)) for x in itertools.product(range(MOST + 1), repeat=3)]
OPERATIONS = [
    *[(f, f) for f in (operator.add, operator.sub, operator.mul)],
    (lambda x, y: x // (sizes.maximum(y, 0) + 1), lambda x, y: x // (max(y, 0) + 1)),
    *[(f, f) for f in (lambda x, _: x // 2, lambda x, _: x // -3, lambda x, _: x % 4)],
    (sizes.minimum, min),
    (sizes.maximum, max),
]
seeds = pytest.mark.parametrize("seed", range(60))


def dimensions():
    return {name: Dimension(name, MOST).size for name in "abc"}


def random_size(rng, names, depth=3):
    """A size, and a function that computes it on plain numbers."""
    if depth == 0 or rng.random() < 0.15:
        name, number = rng.choice("abc"), rng.randint(-3, 8)
        if rng.random() < 0.7:
            return names[name], operator.itemgetter(name)
        return number, lambda _: number
    on_sizes, on_numbers = rng.choice(OPERATIONS)
    (x, f), (y, g) = random_size(rng, names, depth - 1), random_size(rng, names, depth - 1)
    return on_sizes(x, y), lambda point: on_numbers(f(point), g(point))


@seeds
def test_values_bounds_and_text(seed):
    rng, names = random.Random(seed), dimensions()
    size, compute = random_size(rng, names)
    reread = sizes.parse_size(str(size), names)
    for point in rng.sample(POINTS, 40):
        assert evaluate(size, point) == evaluate(reread, point) == compute(point)
    assert sizes.lower_bound(size) <= min(map(compute, POINTS))
    assert sizes.upper_bound(size) >= max(map(compute, POINTS))


@seeds
def test_comparisons_are_never_wrong(seed):
    rng, names = random.Random(seed), dimensions()
    for _ in range(10):
        (x, f), (y, g) = random_size(rng, names, 2), random_size(rng, names, 2)
        for ask, truth in (sizes.at_least, operator.ge), (sizes.equal, operator.eq):
            assert ask(x, y) is None or {truth(f(p), g(p)) for p in POINTS} == {ask(x, y)}


@seeds
@pytest.mark.parametrize(
    ("assume", "truth"), [(sizes.assume_at_least, operator.ge), (sizes.assume_equal, operator.eq)]
)
def test_an_assumption_admits_exactly_the_points_where_it_holds(seed, assume, truth):
    rng, names = random.Random(seed), dimensions()
    (x, f), (y, g), (z, h) = (random_size(rng, names, 2) for _ in range(3))
    wanted = [p for p in POINTS if truth(f(p), g(p))]
    try:
        assume(x, y)
    except InvalidGraph:
        assert not wanted
        return

    def is_admitted(point):
        return all(
            d.min <= point[d.name] <= d.max and all(c.holds(point) for c in d.constraints)
            for d in sizes.dimensions_of(names.values())
        )

    assert list(filter(is_admitted, POINTS)) == wanted
    assert all(evaluate(sizes.simplify(z), p) == h(p) for p in wanted)


def test_equal_sizes_have_one_form():
    a, b = Dimension("a", 999).size, Dimension("b", 999).size
    assert ((a + 1) // 2 + 1) // 2 == (a + 3) // 4
    assert (a + b) * 12 * a // (a * 4) == 3 * a + 3 * b
    assert (a + b) - b == a
    assert (2 * a + 1) // 2 == a
    assert str(b + a - 1) == "a + b - 1"


def test_an_open_question_raises():
    with pytest.raises(Undecided, match="length"):
        assert Dimension("length", 9).size > 3


def test_a_clamped_length_that_must_match_bounds_its_dimension():
    length = Dimension("length", 4096)
    sizes.assume_equal(sizes.minimum(length.size, 512), length.size)
    assert (length.max, length.constraints) == (512, ())


def test_no_presumption_excludes_an_empty_cache():
    past, new = Dimension("past_length", 9), Dimension("length", 9)
    past.is_cache_length = True
    sizes.presume_nonempty(past.size)
    sizes.presume_nonempty(new.size)
    assert (past.min, new.min) == (0, 1)


def test_any_name_survives_in_an_expression():
    names = {name: Dimension(name, 9).size for name in ("x.0_dim1", "in", "a 'b'")}
    total = sum(names.values())
    assert sizes.parse_size(str(total), names) == total


def test_ratios_are_exact_or_undecided():
    n = Dimension("n", 1000).size
    scaled = ratio.multiply(ratio.add(n, 0.5), 1.25)
    for k in range(20):
        assert evaluate(ratio.floor(scaled), {"n": k}) == (k + Fraction(1, 2)) * Fraction(5, 4) // 1
        assert evaluate(ratio.ceil(ratio.divide(n, 3.0)), {"n": k}) == -(-k // 3)
    with pytest.raises(Undecided):  # float32 rounds this product
        ratio.multiply(n, 0.699999988079071)


@pytest.mark.parametrize("order", [1, -1])
def test_many_equal_dimensions_do_not_pile_up(order):
    dimensions = [Dimension(f"d{i:03}", 1000 - i) for i in range(400)][::order]
    for other in dimensions[1:]:
        sizes.assume_equal(dimensions[0].size, other.size)
    assert sizes.equal(dimensions[0].size, dimensions[-1].size)
    assert sizes.upper_bound(sizes.simplify(dimensions[7].size)) == 601
    assert max(len(x.constraints) for x in dimensions) == 1  # each question searches them


def test_an_assumption_expires_what_was_derived_from_tied_dimensions_only():
    a, b, apart = (Dimension(name, 99) for name in "abc")
    half = sizes.maximum(b.size // 2, 3)
    assert sizes.upper_bound(half) == 49
    sizes.assume_equal(a.size, b.size)
    assert sizes.simplify(half) != 3
    sizes.assume_at_least(5, a.size)
    assert sizes.simplify(half) == 3
    assert apart.history.edits == 0

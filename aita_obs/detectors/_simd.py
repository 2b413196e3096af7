"""Squared distances to 32 rows at a time: the inner loop of eleven detectors.

numba's own vectoriser keeps the running sums in memory. Written as LLVM vectors, they
stay in registers on any processor. Each function has a plain body, which defines it
and runs when the JIT is off. Its arrays are all of single or all of double precision.

Differences are taken before squaring, so that a large offset costs no precision, and
every pair of rows goes through the same operations, whatever batch it comes in.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from aita_obs.detectors._layout import LANES

_Function = TypeVar("_Function", bound=Callable[..., Any])

# A block is worked through in parts, each as large as the widest register.
_PART_BITS = 512


class _VectorEmitter:
    """Emits vector instructions on the arguments of an intrinsic, by their position."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.args = signature.args, args

    @property
    def width(self) -> int:
        """How many values make up a part."""
        return int(_PART_BITS // self.kinds[0].dtype.bitwidth)

    @property
    def n_parts(self) -> int:
        return LANES // self.width

    @property
    def vector(self) -> Any:
        value = self.context.get_value_type(self.kinds[0].dtype)
        return ir.VectorType(value, self.width)

    def array(self, arg: int) -> Any:
        make = self.context.make_array(self.kinds[arg])
        return make(self.context, self.builder, self.args[arg])

    def number(self, arg: int, kind: Any = types.intp) -> Any:
        return self.context.cast(self.builder, self.args[arg], self.kinds[arg], kind)

    def address(self, arg: int, *indices: Any) -> Any:
        at = [cgutils.intp_t(i) if isinstance(i, int) else i for i in indices]
        return cgutils.get_item_pointer(
            self.context, self.builder, self.kinds[arg], self.array(arg), at
        )

    def parts(self, count: int, arg: int, *indices: Any) -> list[Any]:
        """Return the addresses of `count` vectors that follow each other."""
        pointer = self.vector.as_pointer()
        first = self.builder.bitcast(self.address(arg, *indices), pointer)
        return [self.builder.gep(first, [cgutils.intp_t(n)]) for n in range(count)]

    def load(self, arg: int, *indices: Any) -> list[Any]:
        parts = self.parts(self.n_parts, arg, *indices)
        return [self.builder.load(part, align=4) for part in parts]

    def store(self, vectors: list[Any], arg: int, *indices: Any) -> None:
        parts = self.parts(len(vectors), arg, *indices)
        for vector, part in zip(vectors, parts, strict=True):
            self.builder.store(vector, part, align=4)

    def repeated(self, value: Any) -> Any:
        one = self.builder.insert_element(self.vector(None), value, cgutils.int32_t(0))
        zeros = ir.VectorType(cgutils.int32_t, self.width)(None)
        return self.builder.shuffle_vector(one, one, zeros)

    def element(self, arg: int, *indices: Any) -> Any:
        return self.repeated(self.builder.load(self.address(arg, *indices)))

    def better(self, sign: str, new: Any, old: Any) -> Any:
        """Take `new` where it compares so with `old`, which NaN never does."""
        return self.builder.select(self.builder.fcmp_ordered(sign, new, old), new, old)

    def at_most(self, vectors: list[Any], limits: list[Any]) -> Any:
        builder, bits = self.builder, cgutils.intp_t(0)
        for part, (vector, limit) in enumerate(zip(vectors, limits, strict=True)):
            kept = builder.fcmp_ordered("<=", vector, limit)
            own = builder.zext(builder.bitcast(kept, ir.IntType(self.width)), bits.type)
            bits = builder.or_(bits, builder.shl(own, bits.type(part * self.width)))
        return bits

    def add_product(self, total: Any, a: Any, b: Any) -> Any:
        term = self.builder.fmul(a, b, flags=["contract"])
        return self.builder.fadd(total, term, flags=["contract"])

    def sum_products(
        self, count: Any, factors: Callable[[Any], Any], n_sums: int = 1
    ) -> list[Any]:
        """Sum over `count` features the product of each part's pair of `factors`."""
        builder, zeros = self.builder, self.vector(None)
        totals = [
            cgutils.alloca_once_value(builder, zeros)
            for _ in range(n_sums * self.n_parts)
        ]
        with cgutils.for_range(builder, count) as loop:
            for total, pair in zip(totals, factors(loop.index), strict=True):
                builder.store(self.add_product(builder.load(total), *pair), total)
        return [builder.load(total) for total in totals]

    def sum_squares(self, *nearest: Callable[[Any, Any], Any]) -> list[Any]:
        """Sum (values - nearest(values, feature))² over the block in arguments 0, 1."""

        def gaps(feature: Any) -> Iterator[tuple[Any, Any]]:
            parts = self.load(0, self.number(1), feature, 0)
            for point, values in product(nearest, parts):
                gap = self.builder.fsub(point(values, feature), values)
                yield gap, gap

        n_features = self.builder.extract_value(self.array(0).shape, 1)
        return self.sum_products(n_features, gaps, len(nearest))


def _compiled_as(
    emit: Callable[[_VectorEmitter], Any], result: Any = types.void
) -> Callable[[_Function], _Function]:
    """Have kernels run the instructions of `emit` in place of a plain body."""

    def decorate(body: _Function) -> _Function:
        if config.DISABLE_JIT:  # type: ignore[attr-defined]
            return body

        def typed(context: Any, *kinds: Any) -> Any:
            return result(*kinds), lambda *arguments: emit(_VectorEmitter(*arguments))

        # numba reads the number of arguments from the signature, after the context.
        names = ["context", *inspect.signature(body).parameters]
        typed.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD)
                for n in names
            ]
        )
        return cast(_Function, intrinsic(typed))

    return decorate


def _emit_distances_to_row(code: _VectorEmitter) -> None:
    sums = code.sum_squares(lambda _, feature: code.element(2, code.number(3), feature))
    code.store(sums, 4, code.number(5))


@_compiled_as(_emit_distances_to_row)
def distances_to_row(
    blocks: np.ndarray, block: int, rows: np.ndarray, row: int, out: np.ndarray, at: int
) -> None:
    """Write a block's squared distances to one row into `out`, from position `at`."""
    out[at : at + LANES] = sum((blocks[block] - rows[row, :, None]) ** 2)


def _emit_distances_to_rows(code: _VectorEmitter) -> None:
    chosen = cgutils.unpack_tuple(code.builder, code.args[3])
    sums = code.sum_squares(
        *(lambda _, feature, row=row: code.element(2, row, feature) for row in chosen)
    )
    code.store(sums, 4, code.number(5))


@_compiled_as(_emit_distances_to_rows)
def distances_to_rows(
    blocks: np.ndarray,
    block: int,
    rows: np.ndarray,
    chosen: tuple[int, ...],
    out: np.ndarray,
    at: int,
) -> None:
    """Write a block's squared distances to each chosen row in turn into `out[at:]`.

    Several rows take little longer than one, whose additions wait for each other.
    """
    for n, row in enumerate(chosen):
        distances_to_row(blocks, block, rows, row, out, at + n * LANES)


def _emit_distances_to_box(code: _VectorEmitter) -> None:
    def clipped(values: Any, feature: Any) -> Any:
        for side, inside in enumerate("><"):
            edge = code.element(2, code.number(3), feature, side)
            values = code.better(inside, values, edge)
        return values

    code.store(code.sum_squares(clipped), 4, 0)


@_compiled_as(_emit_distances_to_box)
def distances_to_box(
    blocks: np.ndarray, block: int, boxes: np.ndarray, box: int, out: np.ndarray
) -> None:
    """Write a block's squared distances to a box: each feature's low and high."""
    nearest = blocks[block].clip(boxes[box, :, :1], boxes[box, :, 1:])
    out[:] = sum((blocks[block] - nearest) ** 2)


def _emit_add_projection(code: _VectorEmitter) -> None:
    def factors(feature: Any) -> list[tuple[Any, Any]]:
        weight = code.element(2, code.number(3), feature)
        return [(weight, values) for values in code.load(0, feature, code.number(1))]

    sums = code.sum_products(code.number(4), factors)
    pairs = zip(code.load(5, code.number(1)), sums, strict=True)
    code.store([code.add_product(old, x, x) for old, x in pairs], 5, code.number(1))


@_compiled_as(_emit_add_projection)
def add_projection(
    columns: np.ndarray,
    at: int,
    axes: np.ndarray,
    axis: int,
    count: int,
    out: np.ndarray,
) -> None:
    """Add to `out[at:]` the squared projections of the first `count` features."""
    products = axes[axis, :count, None] * columns[:count, at : at + LANES]
    out[at : at + LANES] += sum(products) ** 2


def _emit_pick(sign: str, code: _VectorEmitter) -> None:
    pairs = zip(code.load(2, code.number(3)), code.load(0, code.number(1)), strict=True)
    code.store([code.better(sign, *pair) for pair in pairs], 4, code.number(5))


@_compiled_as(partial(_emit_pick, ">"))
def larger_of(
    a: np.ndarray, i: int, b: np.ndarray, j: int, out: np.ndarray, at: int
) -> None:
    """Write the lanes of `a[i:]`, or of `b[j:]` where larger, into `out[at:]`."""
    a, b = a[i : i + LANES], b[j : j + LANES]
    out[at : at + LANES] = np.where(b > a, b, a)


@_compiled_as(partial(_emit_pick, "<"))
def smaller_of(
    a: np.ndarray, i: int, b: np.ndarray, j: int, out: np.ndarray, at: int
) -> None:
    """Write the lanes of `a[i:]`, or of `b[j:]` where smaller, into `out[at:]`."""
    a, b = a[i : i + LANES], b[j : j + LANES]
    out[at : at + LANES] = np.where(b < a, b, a)


def _emit_count_at_most(code: _VectorEmitter) -> None:
    lanes, one = code.load(0, code.number(1)), code.vector([1.0] * code.width)

    def factors(index: Any) -> Iterator[tuple[Any, Any]]:
        value = code.element(0, index)
        for part in lanes:
            counts = code.builder.fcmp_ordered("<=", value, part)
            yield code.builder.uitofp(counts, code.vector), one

    code.store(code.sum_products(code.number(2), factors), 3, code.number(1))


@_compiled_as(_emit_count_at_most)
def count_at_most(values: np.ndarray, at: int, count: int, out: np.ndarray) -> None:
    """Count for each lane of `values[at:]` those of `values[:count]` not above it."""
    out[at : at + LANES] = (values[:count, None] <= values[at : at + LANES]).sum(axis=0)


def _emit_widen(code: _VectorEmitter) -> None:
    share = code.repeated(code.number(1, code.kinds[0].dtype))
    pairs = zip(code.load(0, 0), code.load(2, code.number(3)), strict=True)
    wider = [code.add_product(x, share, code.builder.fadd(x, y)) for x, y in pairs]
    code.store(wider, 0, 0)


@_compiled_as(_emit_widen)
def widen(limits: np.ndarray, share: float, sizes: np.ndarray, at: int) -> None:
    """Raise each of `limits` by a `share` of itself and of its lane of `sizes[at:]`."""
    limits += share * (limits + sizes[at : at + LANES])


def _emit_within(code: _VectorEmitter) -> Any:
    limit = code.repeated(code.number(2, code.kinds[0].dtype))
    return code.at_most(code.load(0, code.number(1)), [limit] * code.n_parts)


@_compiled_as(_emit_within, types.intp)
def within(values: np.ndarray, at: int, limit: float) -> int:
    """Return a bit for each lane of `values[at:]` that is at most `limit`."""
    return int((1 << np.arange(LANES))[values[at : at + LANES] <= limit].sum())


def _emit_within_each(code: _VectorEmitter) -> Any:
    return code.at_most(code.load(0, code.number(1)), code.load(2, code.number(3)))


@_compiled_as(_emit_within_each, types.intp)
def within_each(values: np.ndarray, i: int, limits: np.ndarray, j: int) -> int:
    """Return a bit for each lane of `values[i:]` not above that of `limits[j:]`."""
    kept = values[i : i + LANES] <= limits[j : j + LANES]
    return int((1 << np.arange(LANES))[kept].sum())


@_compiled_as(
    lambda code: code.builder.cttz(code.number(0), cgutils.false_bit), types.intp
)
def first_lane(bits: int) -> int:
    """Return the position of the lowest bit that is set, or 64 if none is."""
    return int(bits & -bits).bit_length() - 1 if bits else 64


@_compiled_as(lambda code: code.builder.ctpop(code.number(0)), types.intp)
def count_lanes(bits: int) -> int:
    """Return how many bits are set."""
    return int(bits).bit_count()

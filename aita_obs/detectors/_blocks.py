"""Squared distances to 32 rows at a time: the inner loop of eight detectors.

numba's own vectoriser keeps the running sums in memory. Written as LLVM vectors, they
stay in registers on any processor. Each function has a plain body, which defines it
and runs when the JIT is off. Kernels in other files compile these in: after editing
this file, delete `__pycache__`.

Differences are taken before squaring, so that a large offset costs no precision, and
every pair of rows goes through the same operations, whatever batch it comes in.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32

# A block is worked through in parts, or its values would spill out of the registers.
_PART = 8
_PARTS = range(0, LANES, _PART)
_VECTOR = ir.VectorType(ir.DoubleType(), _PART)


def as_blocks(rows: np.ndarray) -> np.ndarray:
    """Return shape (n_blocks, n_features, LANES), the last block padded with NaN."""
    full, rest = divmod(len(rows), LANES)
    size = (full + (rest > 0)) * rows.shape[1] * LANES
    # Starting on a cache line, no vector has to be read from two.
    room = np.empty(size + 8)
    skip = -room.ctypes.data % 64 // 8
    blocks = room[skip : skip + size].reshape(-1, rows.shape[1], LANES)
    by_row = blocks.transpose(0, 2, 1)
    by_row[:full] = rows[: full * LANES].reshape(full, LANES, rows.shape[1])
    by_row[full:, :rest] = rows[full * LANES :]
    by_row[full:, rest:] = np.nan
    return blocks


def to_row(
    blocks: np.ndarray, block: int, rows: np.ndarray, row: int, out: np.ndarray, at: int
) -> None:
    """Write a block's squared distances to one row into `out`, from position `at`."""
    out[at : at + LANES] = sum((blocks[block] - rows[row, :, None]) ** 2)


def to_box(
    blocks: np.ndarray, block: int, boxes: np.ndarray, box: int, out: np.ndarray
) -> None:
    """Write a block's squared distances to a box: each feature's low and high."""
    nearest = blocks[block].clip(boxes[box, :, :1], boxes[box, :, 1:])
    out[:] = sum((blocks[block] - nearest) ** 2)


def within(values: np.ndarray, limits: np.ndarray, at: int, step: int) -> int:
    """Return a bit for each lane whose value is at most `limits[at + step * lane]`.

    `step` is 0 or 1.
    """
    lanes = np.arange(LANES)
    return int((1 << lanes)[values <= limits[at + step * lanes]].sum())


def first_lane(bits: int) -> int:
    """Return the position of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


class _Code:
    """Emits vector instructions on the arguments of an intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.args = signature.args, args

    def array(self, arg: int) -> Any:
        make = self.context.make_array(self.kinds[arg])
        return make(self.context, self.builder, self.args[arg])

    def index(self, arg: int) -> Any:
        kind = self.kinds[arg]
        return self.context.cast(self.builder, self.args[arg], kind, types.intp)

    def address(self, arg: int, *indices: Any) -> Any:
        at = [cgutils.intp_t(i) if isinstance(i, int) else i for i in indices]
        return cgutils.get_item_pointer(
            self.context, self.builder, self.kinds[arg], self.array(arg), at
        )

    def parts(self, arg: int, *indices: Any) -> list[Any]:
        """Return the addresses of the vectors that make up LANES values."""
        first = self.builder.bitcast(self.address(arg, *indices), _VECTOR.as_pointer())
        return [self.builder.gep(first, [cgutils.intp_t(n // _PART)]) for n in _PARTS]

    def load(self, part: Any) -> Any:
        return self.builder.load(part, align=8)

    def repeated(self, arg: int, *indices: Any) -> Any:
        value = self.builder.load(self.address(arg, *indices))
        one = self.builder.insert_element(_VECTOR(None), value, cgutils.int32_t(0))
        zeros = ir.VectorType(cgutils.int32_t, _PART)(None)
        return self.builder.shuffle_vector(one, one, zeros)

    def sum_squares(self, nearest: Any, out: list[Any]) -> None:
        """Sum (values - nearest(values, feature))² over the block in arguments 0, 1."""
        builder = self.builder
        totals = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in _PARTS]
        n_features = builder.extract_value(self.array(0).shape, 1)
        with cgutils.for_range(builder, n_features) as loop:
            parts = self.parts(0, self.index(1), loop.index, 0)
            for part, total in zip(parts, totals, strict=True):
                values = self.load(part)
                gap = builder.fsub(values, nearest(values, loop.index))
                square = builder.fmul(gap, gap, flags=["contract"])
                added = builder.fadd(builder.load(total), square, flags=["contract"])
                builder.store(added, total)
        for part, total in zip(out, totals, strict=True):
            builder.store(builder.load(total), part, align=8)


@intrinsic
def _to_row(typing, blocks, block, rows, row, out, at):  # type: ignore[no-untyped-def]
    def emit(*arguments: Any) -> None:
        code = _Code(*arguments)
        code.sum_squares(
            lambda _, feature: code.repeated(2, code.index(3), feature),
            code.parts(4, code.index(5)),
        )

    return types.void(blocks, block, rows, row, out, at), emit


@intrinsic
def _to_box(typing, blocks, block, boxes, box, out):  # type: ignore[no-untyped-def]
    def emit(*arguments: Any) -> None:
        code = _Code(*arguments)

        def clipped(values: Any, feature: Any) -> Any:
            for side, inside in enumerate("><"):
                edge = code.repeated(2, code.index(3), feature, side)
                kept = code.builder.fcmp_ordered(inside, values, edge)
                values = code.builder.select(kept, values, edge)
            return values

        code.sum_squares(clipped, code.parts(4, 0))

    return types.void(blocks, block, boxes, box, out), emit


@intrinsic
def _within(typing, values, limits, at, step):  # type: ignore[no-untyped-def]
    def emit(*arguments: Any) -> Any:
        code, bits = _Code(*arguments), cgutils.intp_t(0)
        builder, first = code.builder, code.index(2)
        parts = zip(_PARTS, code.parts(0, 0), code.parts(1, first), strict=True)
        for lane, part, limits in parts:
            limit = code.load(limits) if step.literal_value else code.repeated(1, first)
            kept = builder.fcmp_ordered("<=", code.load(part), limit)
            byte = builder.zext(builder.bitcast(kept, ir.IntType(_PART)), bits.type)
            bits = builder.or_(bits, builder.shl(byte, bits.type(lane)))
        return bits

    if not isinstance(step, types.IntegerLiteral):
        return None
    return types.intp(values, limits, at, step), emit


@intrinsic
def _first_lane(typing, bits):  # type: ignore[no-untyped-def]
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return bits(bits), emit


if not config.DISABLE_JIT:  # type: ignore[attr-defined]
    to_row, to_box, within, first_lane = _to_row, _to_box, _within, _first_lane  # type: ignore[assignment]

"""Tardis's book updates straight from their bytes.

Arrow's CSV reader takes 170 ns for each of these rows, which is eight times what the
book builder does. This kernel knows the one layout that Tardis writes, and gives up on
anything else, which is then left to Arrow.
"""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market.ticks._events import BUY, SELL, SNAPSHOT, UPDATE, Events

HEADER = b"exchange,symbol,timestamp,local_timestamp,is_snapshot,side,price,amount"
# A line is read ahead of its checks, so these blank lines must follow the last one.
PADDING = b"\n" * 320
_LONGEST_PREFIX = 200
_SHORTEST_LINE = 49
_COMMA, _POINT, _ZERO, _NEWLINE, _RETURN, _MINUS, _LETTER_E = b",.0\n\r-e"
_TRUE, _FALSE, _BID, _ASK = (
    int.from_bytes(word, "little") for word in (b"true,", b"false,", b"bid,", b"ask,")
)
# Up to these, a decimal is one exact number divided by another, and so rounds rightly.
_MOST_DIGITS = 15
_POWERS_OF_TEN = 10.0 ** np.arange(23)


def parse_updates(block: bytearray) -> tuple[str, Events] | None:
    """Return the symbol and events of padded lines, or None if any is unusual."""
    fields = block[:_LONGEST_PREFIX].split(b",", 2)
    if len(fields) < 3 or not block.endswith(PADDING):
        return None
    prefix = len(fields[0]) + len(fields[1]) + 2
    data = np.frombuffer(memoryview(block).toreadonly(), np.uint8)
    words = np.ndarray(len(data) - 7, "<i8", data, strides=(1,))
    events = Events.empty(len(block) // _SHORTEST_LINE + 1)
    count = _parse(data, words, len(block) - len(PADDING), prefix, events)
    if count < 0:
        return None
    return fields[1].decode(errors="replace"), events.take(slice(count))


@kernel(_nrt=False)
def _parse(
    data: np.ndarray, words: np.ndarray, length: int, prefix: int, events: Events
) -> int:
    """Fill `events` and count them, or return -1. `words[i]` is eight bytes from i."""
    at = count = 0
    while at < length:
        usual = data[at + prefix + 16] == _COMMA and data[at + prefix + 33] == _COMMA
        # The exchange and the symbol must be those of the first line.
        for offset in range(0, prefix, 8):
            difference = words[np.uint64(at + offset)] ^ words[np.uint64(offset)]
            usual &= difference << 8 * max(offset + 8 - prefix, 0) == 0
        at += prefix + 17
        high, low = _eight_digits(words[at]), _eight_digits(words[at + 8])
        is_snapshot = _starts_with(words[at + 17], _TRUE, 5)
        usual &= is_snapshot | _starts_with(words[at + 17], _FALSE, 6)
        at += 23 - is_snapshot
        is_bid = _starts_with(words[at], _BID, 4)
        usual &= is_bid | _starts_with(words[at], _ASK, 4)
        price, at = _decimal(data, at + 4)
        usual &= data[at] == _COMMA
        size, at = _decimal(data, at + 1)
        at += data[at] == _RETURN
        if not (usual and data[at] == _NEWLINE and min(high, low, price, size) >= 0):
            return -1
        events.time[count] = (high * 10**8 + low) * 1000
        events.kind[count] = SNAPSHOT if is_snapshot else UPDATE
        events.side[count] = BUY if is_bid else SELL
        events.price[count], events.size[count] = price, size
        at, count = at + 1, count + 1
    return count


@kernel(forceinline=True, _nrt=False)
def _starts_with(word: int, text: int, length: int) -> bool:
    return word & ((1 << 8 * length) - 1) == text


@kernel(forceinline=True, _nrt=False)
def _eight_digits(word: int) -> int:
    """Return the number that eight characters spell, or -1 if one is no digit."""
    digits = word ^ 0x3030303030303030
    if (digits | (digits + 0x0606060606060606)) & ~0x0F0F0F0F0F0F0F0F:
        return -1
    # Neighbours merge into numbers of two digits, then of four, then of eight.
    pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF
    return (fours * 10_000 + (fours >> 32)) & 0xFFFFFFFF


@kernel(forceinline=True, _nrt=False)
def _decimal(data: np.ndarray, at: int) -> tuple[float, int]:
    """Return a number such as 12, 0.5 or 4e-7, or else -1, and where it ends."""
    whole, end = _digits(data, at, 0)
    digits, decimals = end - at, 0
    if data[end] == _POINT:
        whole, after = _digits(data, end + 1, whole)
        decimals, end = after - end - 1, after
        digits += decimals
    if data[end] == _LETTER_E and data[end + 1] == _MINUS:
        exponent, after = _digits(data, end + 2, 0)
        decimals, end = decimals + exponent if 2 < after - end < 5 else 99, after
    if not 0 < digits <= _MOST_DIGITS or decimals >= len(_POWERS_OF_TEN):
        return -1.0, end
    return whole / _POWERS_OF_TEN[decimals], end


@kernel(forceinline=True, _nrt=False)
def _digits(data: np.ndarray, at: int, number: int) -> tuple[int, int]:
    """Append the digits from `at` to `number`, and return it and where they end."""
    for end in range(at, len(data)):
        digit = np.int64(data[np.uint64(end)]) - _ZERO
        if digit < 0 or digit > 9:
            break
        number = 10 * number + digit  # type: ignore[assignment]
    return number, end

"""Tardis's book updates and trades straight from their bytes.

Arrow's CSV reader takes 170 ns for each of these rows, which is eight times what the
book builder does. This kernel knows the two layouts that Tardis writes, and gives up on
anything else, which is then left to Arrow.
"""

from functools import partial

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market.ticks._events import BUY, SELL, SNAPSHOT, TRADE, UPDATE, Events

UPDATES = b"exchange,symbol,timestamp,local_timestamp,is_snapshot,side,price,amount"
TRADES = b"exchange,symbol,timestamp,local_timestamp,id,side,price,amount"
# A line is read ahead of its checks, so these blank lines must follow the last one.
PADDING = b"\n" * 320
_LONGEST_PREFIX = 200
_SHORTEST_LINE = 45
_COMMA, _POINT, _ZERO, _NEWLINE, _MINUS, _LETTER_E = b",.0\n-e"
# Up to eight characters are compared at once, as one number.
_word_of = partial(int.from_bytes, byteorder="little")
_TRUE, _FALSE, _BID, _ASK = map(_word_of, (b"true,", b"false,", b"bid,", b"ask,"))
_BUY, _SELL = map(_word_of, (b",buy,", b",sell,"))
_ZEROS, _RETURN_AND_NEWLINE = map(_word_of, (b"00000000", b"\r\n"))
# Up to these, a decimal is one exact number divided by another, and so rounds rightly.
_MOST_DIGITS = 15
_POWERS_OF_TEN = 10.0 ** np.arange(23)


def parse_lines(block: bytes, of_trades: bool) -> tuple[str, Events] | None:
    """Return the symbol and events of padded lines, or None if any is unusual."""
    fields = block[:_LONGEST_PREFIX].split(b",", 2)
    if len(fields) < 3 or not block.endswith(PADDING):
        return None
    prefix = len(fields[0]) + len(fields[1]) + 2
    events = Events.empty(len(block) // _SHORTEST_LINE + 1)
    data = np.frombuffer(block, np.uint8)
    count = _parse(data, len(block) - len(PADDING), prefix, of_trades, events)
    if count < 0:
        return None
    return fields[1].decode(errors="replace"), events.take(slice(count))


@kernel(_nrt=False)
def _parse(
    data: np.ndarray, length: int, prefix: int, of_trades: bool, events: Events
) -> int:
    """Fill `events` and count them, or return -1.

    Every line must begin with the first one's `prefix` bytes: its exchange and symbol.
    """
    at = count = 0
    while at < length:
        if not _repeats_start(data, at, prefix):
            return -1
        # Two stamps of 16 digits follow, and the second is the time of receipt.
        at, row = at + prefix + 17, np.uint64(count)
        high, low = _word(data, at) ^ _ZEROS, _word(data, at + 8) ^ _ZEROS
        if _has_non_digit(high) or _has_non_digit(low):
            return -1
        if _byte(data, at - 1) != _COMMA or _byte(data, at + 16) != _COMMA:
            return -1
        events.time[row] = (_number(high) * 10**8 + _number(low)) * 1000
        events.kind[row], events.side[row], at = _kind_and_side(
            data, at + 17, of_trades
        )
        if at < 0:
            return -1
        events.price[row], at = _decimal(data, at)
        if at < 0 or _byte(data, at) != _COMMA:
            return -1
        events.size[row], at = _decimal(data, at + 1)
        if at < 0:
            return -1
        if _byte(data, at) != _NEWLINE:
            if not _starts_with(data, at, _RETURN_AND_NEWLINE, 2):
                return -1
            at += 1
        at, count = at + 1, count + 1
    return count


@kernel(forceinline=True, _nrt=False)
def _repeats_start(data: np.ndarray, at: int, length: int) -> bool:
    """Return whether the `length` bytes from `at` are those that `data` begins with."""
    while length > 8:
        length -= 8
        if _word(data, at + length) != _word(data, length):
            return False
    return (_word(data, at) ^ _word(data, 0)) << 8 * (8 - length) == 0


@kernel(forceinline=True, _nrt=False)
def _kind_and_side(data: np.ndarray, at: int, of_trades: bool) -> tuple[int, int, int]:
    """Return a line's kind and side, and where its price begins or else -1."""
    if of_trades:
        # The id is passed over. Quotes and ends of lines sort before a comma.
        while _byte(data, at) > _COMMA:
            at += 1
        is_buy = _starts_with(data, at, _BUY, 5)
        known = is_buy | _starts_with(data, at, _SELL, 6)
        return TRADE, BUY if is_buy else SELL, at + 6 - is_buy if known else -1
    if _starts_with(data, at, _FALSE, 6):
        kind, at = UPDATE, at + 6
    elif _starts_with(data, at, _TRUE, 5):
        kind, at = SNAPSHOT, at + 5
    else:
        return 0, 0, -1
    # Sides follow no pattern, so a branch on them would often be guessed wrong.
    is_bid = _starts_with(data, at, _BID, 4)
    known = _starts_with(data, at, _BID if is_bid else _ASK, 4)
    return kind, BUY if is_bid else SELL, at + 4 if known else -1


@kernel(forceinline=True, _nrt=False)
def _byte(data: np.ndarray, at: int) -> int:
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@kernel(forceinline=True, _nrt=False)
def _word(data: np.ndarray, at: int) -> int:
    """Return eight bytes as one number. The compiler makes a single load of this."""
    word = 0
    for offset in range(8):
        word |= _byte(data, at + offset) << 8 * offset
    return word


@kernel(forceinline=True, _nrt=False)
def _starts_with(data: np.ndarray, at: int, text: int, length: int) -> bool:
    return _word(data, at) & ((1 << 8 * length) - 1) == text


@kernel(forceinline=True, _nrt=False)
def _has_non_digit(digits: int) -> bool:
    """Return whether any of eight bytes is over 9."""
    return (digits | (digits + 0x0606060606060606)) & ~0x0F0F0F0F0F0F0F0F != 0


@kernel(forceinline=True, _nrt=False)
def _number(digits: int) -> int:
    """Return the number that eight digits spell, one to a byte."""
    # Neighbours merge into numbers of two digits, then of four, then of eight.
    pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF
    return (fours * 10_000 + (fours >> 32)) & 0xFFFFFFFF


@kernel(forceinline=True, _nrt=False)
def _decimal(data: np.ndarray, at: int) -> tuple[float, int]:
    """Return a number such as 12, 0.5 or 4e-7, and where it ends or else -1."""
    whole, end = _digits(data, at, 0)
    digits, decimals = end - at, 0
    if _byte(data, end) == _POINT:
        whole, after = _digits(data, end + 1, whole)
        decimals, end = after - end - 1, after
        digits += decimals
    if _byte(data, end) == _LETTER_E and _byte(data, end + 1) == _MINUS:
        exponent, after = _digits(data, end + 2, 0)
        decimals, end = decimals + exponent if 2 < after - end < 5 else 99, after
    if not 0 < digits <= _MOST_DIGITS or decimals >= len(_POWERS_OF_TEN):
        return 0.0, -1
    return whole / _POWERS_OF_TEN[np.uint64(decimals)], end


@kernel(forceinline=True, _nrt=False)
def _digits(data: np.ndarray, at: int, number: int) -> tuple[int, int]:
    """Append the digits from `at` to `number`, and return it and where they end."""
    while 0 <= _byte(data, at) - _ZERO <= 9:
        number, at = 10 * number + _byte(data, at) - _ZERO, at + 1
    return number, at

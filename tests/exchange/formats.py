"""Each exchange's public REST paths, parameters and answers, over one `Venue`."""

from datetime import UTC, datetime
from functools import partial

HOUR = 3_600_000
SYMBOLS = {
    "binance": "BTC/USDT",
    "okx": "BTC/USDT",
    "bybit": "BTC/USDT",
    "kraken": "BTC/USD",
    "coinbase": "BTC/USD",
}
OKX_CONTRACT = 0.01
COIN_M_CONTRACT = 100


class Refusal(Exception):
    """A request that the real exchange would answer with status 400."""


def binance_markets(server, query):
    common = {"isSpotTradingAllowed": True, "filters": []}
    return {
        "symbols": [
            common
            | {"symbol": f"{coin}USDT", "baseAsset": coin, "quoteAsset": "USDT"}
            | {"status": venue.listing}
            for coin, venue in server.coins.items()
            if venue.listing
        ]
    }


def binance_perpetuals(server, query):
    perpetual = {"contractType": "PERPETUAL", "marginAsset": "USDT"}
    spots = binance_markets(server, query)["symbols"]
    return {"symbols": [spot | perpetual for spot in spots]}


def binance_inverse_perpetuals(server, query):
    inverse = {"symbol": "BTCUSD_PERP", "quoteAsset": "USD", "marginAsset": "BTC"}
    linear = binance_perpetuals(server, query)["symbols"][0]
    return {"symbols": [linear | inverse | {"contractSize": COIN_M_CONTRACT}]}


def binance_candles(venue, query):
    if not venue.listing:
        raise Refusal({"code": -1121, "msg": "Invalid symbol."})
    step, start = _length(query["interval"]), int(query["startTime"])
    limit, end = (
        min(int(query.get("limit", 500)), 1000),
        int(query.get("endTime", 2**62)),
    )
    inverse = "_" in query["symbol"]
    if inverse and end - start > 200 * 24 * HOUR:
        raise Refusal({"code": -4088, "msg": "Maximum time interval is 200 days"})
    rows = venue.candles(step, start, end + 1, limit=limit)
    if inverse:
        # The volume counts contracts, and the next one the base asset.
        rows = [[*row[:5], row[6] / COIN_M_CONTRACT, row[5], *row[7:]] for row in rows]
    return [
        [
            t,
            *text(o, h, lo, c, v),
            t + step - 1,
            str(value),
            int(n),
            str(buy),
            "0",
            "0",
        ]
        for t, o, h, lo, c, v, value, n, buy in rows
    ]


def binance_book(venue, query):
    if venue.listing != "TRADING":
        raise Refusal({"code": -4108, "msg": "Symbol is on delivering or settling."})
    if int(query["limit"]) not in (5, 10, 20, 50, 100, 500, 1000):
        raise Refusal({"code": -4021, "msg": "Not a valid depth limit."})
    bids, asks = (
        [text(p, q * binance_unit(query["symbol"], p)) for p, q in side]
        for side in venue.book(query["limit"])
    )
    return {"lastUpdateId": venue.book_id(), "bids": bids, "asks": asks}


def binance_trades(venue, query, hours=None):
    limit, (venue, last_fills) = query.get("limit", 500), venue.orders()
    if "fromId" in query:
        trades = venue.trades(first_id=max(1, int(query["fromId"])), oldest=limit)
    else:
        start, end = int(query["startTime"]), int(query["endTime"])
        if end - start > HOUR:
            raise Refusal({"code": -1127, "msg": "More than 1 hours between times."})
        which = "newest" if venue.other_end else "oldest"
        trades = venue.trades(start, end + 1, **{which: limit})
    oldest = int(query.get("startTime", trades[0][1] if trades else venue.now))
    if hours and oldest < venue.now - hours * HOUR:
        raise Refusal({"code": -4166, "msg": "Search window is restricted."})
    return [
        {"a": n, "f": last_fills[n - 1] + 1, "l": last_fills[n], "T": t, "m": not buy}
        | {"p": str(p), "q": str(q * binance_unit(query["symbol"], p))}
        for n, t, p, q, buy in trades
    ]


def binance_funding(venue, query):
    rates = venue.rates(int(query["startTime"]), int(query["endTime"]) + 1)
    return [
        {"symbol": query["symbol"], "fundingTime": time, "fundingRate": str(rate)}
        for time, rate in rates[: min(int(query["limit"]), venue.page_size or 1000)]
    ]


def binance_unit(name, price):
    """Return how many of the market's units one coin makes."""
    return price / COIN_M_CONTRACT if "_" in name else 1


def okx_markets(server, query):
    markets = []
    for coin in server.coins:
        spot = {"instId": f"{coin}-USDT", "baseCcy": coin, "quoteCcy": "USDT"}
        swap = {"instId": f"{coin}-USDT-SWAP", "uly": f"{coin}-USDT"}
        swap |= {"settleCcy": "USDT", "ctVal": str(OKX_CONTRACT)}
        markets += {"SPOT": [spot], "SWAP": [swap]}.get(query["instType"], [])
    common = {"instType": query["instType"], "state": "live", "tickSz": "0.1"}
    return _okx([market | common for market in markets])


def okx_candles(venue, query):
    step = _length(query["bar"].removesuffix("utc").lower())
    rows = venue.candles(step, int(query["before"]) + 1, int(query["after"]))
    unit, limit = _okx_unit(query), min(int(query["limit"]), venue.okx_newest)
    return _okx(
        [
            text(t, o, h, lo, c, v / unit, v if unit != 1 else value, value, done)
            for t, o, h, lo, c, v, value, *_ in rows[::-1][:limit]
            for done in [int(t + step <= venue.now)]
        ]
    )


def okx_book(venue, query):
    bids, asks = (
        [text(price, size / _okx_unit(query), 0, 1) for price, size in side]
        for side in venue.book(query["sz"])
    )
    return _okx([{"bids": bids, "asks": asks, "ts": str(venue.now)}])


def okx_trades(venue, query, most=500):
    newest = min(int(query.get("limit", 100)), most)
    if query.get("type") == "2":
        trades = venue.trades(end=int(query["after"]), newest=newest)
    elif "after" in query:
        trades = venue.trades(before_id=int(query["after"]), newest=newest)
    else:
        trades = venue.trades(newest=newest)
    return _okx(
        [
            {
                "instId": query["instId"],
                "tradeId": str(n),
                "px": str(p),
                "sz": str(q / _okx_unit(query)),
                "side": "buy" if buy else "sell",
                "ts": str(t),
            }
            for n, t, p, q, buy in trades[::-1]
        ]
    )


def okx_funding(venue, query):
    start = max(int(query["before"]) + 1, venue.now - 90 * 24 * HOUR)
    rates = venue.rates(start, int(query["after"]))[::-1]
    return _okx(
        [
            {
                "instId": query["instId"],
                "fundingTime": str(t),
                "realizedRate": str(rate),
            }
            for t, rate in rates[: min(int(query["limit"]), venue.page_size or 400)]
        ]
    )


def bybit_markets(server, query):
    kind = query["category"]
    listed = kind in ("spot", "linear") and "status" not in query
    perpetual = {"contractType": "LinearPerpetual", "settleCoin": "USDT"}
    markets = [
        {"symbol": f"{coin}USDT", "baseCoin": coin, "quoteCoin": "USDT"}
        | {"status": "Trading", "lotSizeFilter": {}, "priceFilter": {}}
        | (perpetual if kind == "linear" else {})
        for coin in server.coins
    ]
    return _bybit(server, category=kind, list=markets if listed else [])


def bybit_candles(venue, query):
    length = {"D": "1d", "W": "1w"}.get(query["interval"], f"{query['interval']}m")
    limit = min(int(query["limit"]), 1000)
    rows = venue.candles(_length(length), int(query["start"]), limit=limit)
    return _bybit(venue, list=[text(*row[:7]) for row in rows[::-1]])


def bybit_book(venue, query):
    bids, asks = (
        [text(*level) for level in side] for side in venue.book(query["limit"])
    )
    return _bybit(venue, s=query["symbol"], b=bids, a=asks, ts=venue.now)


def bybit_trades(venue, query):
    most = 60 if query["category"] == "spot" else 1000
    trades = venue.trades(newest=min(int(query.get("limit", 60)), most))
    rows = [
        {"execId": f"id-{n:08}", "symbol": query["symbol"], "time": str(t)}
        | {"price": str(p), "size": str(q), "side": "Buy" if buy else "Sell"}
        for n, t, p, q, buy in trades[::-1]
    ]
    return _bybit(venue, list=rows)


def bybit_funding(venue, query):
    rates = venue.rates(int(query["startTime"]), int(query["endTime"]) + 1)[::-1]
    rows = [
        {"symbol": query["symbol"], "fundingRate": str(rate)}
        | {"fundingRateTimestamp": str(time)}
        for time, rate in rates[: min(int(query["limit"]), venue.page_size or 200)]
    ]
    return _bybit(venue, list=rows)


def kraken_assets(venue, query):
    asset = {"aclass": "currency", "decimals": 8, "status": "enabled"}
    return _kraken(XXBT=asset | {"altname": "XBT"}, ZUSD=asset | {"altname": "USD"})


def kraken_markets(venue, query):
    market = {
        "altname": "XBTUSD",
        "wsname": "XBT/USD",
        "base": "XXBT",
        "quote": "ZUSD",
        "pair_decimals": 1,
        "lot_decimals": 8,
        "status": "online",
    }
    return _kraken(XXBTZUSD=market)


def kraken_candles(venue, query):
    step = int(query["interval"]) * 60_000
    oldest = (venue.now // step - 719) * step
    rows = venue.candles(step, max(int(query["since"]) * 1000 + 1, oldest))
    candles = [
        [t // 1000, *text(o, h, lo, c, c, v), int(n)]
        for t, o, h, lo, c, v, _, n, _ in rows
    ]
    return _kraken(XXBTZUSD=candles, last=venue.now // 1000)


def kraken_book(venue, query):
    bids, asks = (
        [[*text(*level), venue.now // 1000] for level in side]
        for side in venue.book(query["count"])
    )
    return _kraken(XXBTZUSD={"bids": bids, "asks": asks})


def kraken_trades(venue, query):
    since = int(query["since"])
    # A trade's own nanoseconds: half a millisecond, and then its number.
    trades = [
        (n, t * 10**6 + 500_000 + n % 400_000, p, q, buy)
        for n, t, p, q, buy in venue.trades(since // 10**6, oldest=10_000, capped=False)
    ]
    trades = [trade for trade in trades if trade[1] > since]
    trades = trades[: min(int(query["count"]), venue.page_size or 1000)]
    rows = [
        [*text(p, q), ns / 1e9, "b" if buy else "s", "m", "", n]
        for n, ns, p, q, buy in trades
    ]
    return _kraken(XXBTZUSD=rows, last=str(trades[-1][1] if trades else since))


def coinbase_markets(venue, query):
    market = {
        "product_id": "BTC-USD",
        "base_currency_id": "BTC",
        "quote_currency_id": "USD",
        "product_type": "SPOT",
        "base_increment": "0.00000001",
        "price_increment": "0.01",
    }
    return {"products": [] if "product_type" in query else [market]}


def coinbase_candles(venue, query):
    count, unit = query["granularity"].split("_")
    counts = {"ONE": 1, "TWO": 2, "FIVE": 5, "SIX": 6, "FIFTEEN": 15, "THIRTY": 30}
    step = _length(f"{counts[count]}{unit[0].lower()}")
    start, end = int(query["start"]) * 1000, int(query["end"]) * 1000
    if (end - start) // step > 350:
        raise Refusal({"error": "INVALID_ARGUMENT", "message": "Too many candles."})
    names = ("start", "open", "high", "low", "close", "volume")
    return {
        "candles": [
            dict(zip(names, text(t // 1000, *values[:5]), strict=True))
            for t, *values in venue.candles(step, start, end + 1)[::-1]
        ]
    }


def coinbase_book(venue, query):
    bids, asks = (
        [{"price": str(price), "size": str(size)} for price, size in side]
        for side in venue.book(query["limit"])
    )
    book = {"product_id": "BTC-USD", "bids": bids, "asks": asks}
    return {"pricebook": book | {"time": iso(venue.now)}}


def coinbase_trades(venue, query):
    start, end = int(query["start"]), int(query["end"]) + venue.end_second
    which = "oldest" if venue.other_end else "newest"
    trades = venue.trades(start * 1000, end * 1000, **{which: query["limit"]})
    return {
        "trades": [
            {
                "trade_id": str(n),
                "product_id": "BTC-USD",
                "price": str(p),
                "size": str(q),
                "time": iso(t),
                # Coinbase gives the maker's side.
                "side": "SELL" if buy else "BUY",
            }
            for n, t, p, q, buy in trades[::-1]
        ]
    }


def _okx(data):
    return {"code": "0", "msg": "", "data": data}


def _okx_unit(query):
    return OKX_CONTRACT if query["instId"].endswith("SWAP") else 1


def _bybit(venue, **result):
    return {"retCode": 0, "retMsg": "OK", "result": result, "time": venue.now}


def _kraken(**result):
    return {"error": [], "result": result}


def text(*values):
    return [str(value) for value in values]


def iso(time):
    seconds = datetime.fromtimestamp(time // 1000, UTC)
    return f"{seconds:%Y-%m-%dT%H:%M:%S}.{time % 1000:03}000Z"


def _length(interval):
    units = {"s": 1000, "m": 60_000, "h": HOUR, "d": 24 * HOUR, "w": 168 * HOUR}
    return int(interval[:-1]) * units[interval[-1]]


_DOLLAR = {"id": "USD", "name": "US Dollar"}
_BITCOIN = {"code": "BTC", "name": "Bitcoin"}
_COINBASE = "/api/v3/brokerage/market"
# Each path, with the kind of request that it is and what answers it.
ROUTES = {
    "/api/v3/exchangeInfo": ("markets", binance_markets),
    "/fapi/v1/exchangeInfo": ("markets", binance_perpetuals),
    "/dapi/v1/exchangeInfo": ("markets", binance_inverse_perpetuals),
    **{
        f"{base}/{name}": route
        for base in ("/api/v3", "/fapi/v1", "/dapi/v1")
        for name, route in {
            "time": ("time", lambda venue, _: {"serverTime": venue.now}),
            "klines": ("candles", binance_candles),
            "depth": ("book", binance_book),
            "fundingRate": ("funding", binance_funding),
        }.items()
    },
    "/api/v3/aggTrades": ("trades", binance_trades),
    "/fapi/v1/aggTrades": ("trades", partial(binance_trades, hours=48)),
    "/dapi/v1/aggTrades": ("trades", partial(binance_trades, hours=24)),
    "/v5/market/instruments-info": ("markets", bybit_markets),
    "/v5/market/time": ("time", lambda venue, _: _bybit(venue)),
    "/v5/market/kline": ("candles", bybit_candles),
    "/v5/market/orderbook": ("book", bybit_book),
    "/v5/market/recent-trade": ("trades", bybit_trades),
    "/v5/market/funding/history": ("funding", bybit_funding),
    "/api/v5/public/funding-rate-history": ("funding", okx_funding),
    "/api/v5/public/instruments": ("markets", okx_markets),
    "/api/v5/public/time": ("time", lambda venue, _: _okx([{"ts": str(venue.now)}])),
    "/api/v5/market/candles": ("candles", okx_candles),
    "/api/v5/market/history-candles": ("candles", okx_candles),
    "/api/v5/market/books": ("book", okx_book),
    "/api/v5/market/trades": ("trades", okx_trades),
    "/api/v5/market/history-trades": ("trades", lambda *a: okx_trades(*a, most=100)),
    "/0/public/Assets": ("markets", kraken_assets),
    "/0/public/AssetPairs": ("markets", kraken_markets),
    "/0/public/Time": ("time", lambda venue, _: _kraken(unixtime=venue.now // 1000)),
    "/0/public/OHLC": ("candles", kraken_candles),
    "/0/public/Depth": ("book", kraken_book),
    "/0/public/Trades": ("trades", kraken_trades),
    "/v2/currencies": ("markets", lambda *_: {"data": [_DOLLAR]}),
    "/v2/currencies/crypto": ("markets", lambda *_: {"data": [_BITCOIN]}),
    "/v2/exchange-rates": ("markets", lambda *_: {"data": {"rates": {"BTC": "1"}}}),
    "/v2/time": ("time", lambda venue, _: {"data": {"epoch": venue.now // 1000}}),
    f"{_COINBASE}/products": ("markets", coinbase_markets),
    f"{_COINBASE}/products/BTC-USD/candles": ("candles", coinbase_candles),
    f"{_COINBASE}/product_book": ("book", coinbase_book),
    f"{_COINBASE}/products/BTC-USD/ticker": ("trades", coinbase_trades),
}

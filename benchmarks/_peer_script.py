"""The main job as a user would write it with pandas, scikit-learn and vectorbt."""

import sys

import numpy as np
import pandas as pd
import vectorbt as vbt
from sklearn.covariance import EmpiricalCovariance
from sklearn.preprocessing import StandardScaler

path, start, end, *report = sys.argv[1:]
bars = pd.read_parquet(path).set_index("time").loc[start:end].iloc[:-1]
returns = np.log(bars.close).diff()
volume = bars.volume / bars.volume.rolling(120).mean() + 0.01
prices = bars.close.rolling(30)
features = pd.DataFrame(
    {
        "return": returns,
        "price_deviation": (bars.close - prices.mean()) / prices.std(),
        "range": np.log(bars.high / bars.low),
        "immediate_volatility": returns.rolling(5).std(),
        "realised_volatility": (returns**2).rolling(30).sum() ** 0.5,
        "volume_deviation": np.log(volume),
        "amihud": returns.abs() / volume,
    }
).dropna()
rows = StandardScaler().fit_transform(features)
scores = pd.Series(EmpiricalCovariance().fit(rows).mahalanobis(rows), features.index)
scores = ((scores - scores.min()) / (scores.max() - scores.min())).reindex(bars.index)
wanted = (-np.sign(returns) * (scores > scores.quantile(0.95))).shift().fillna(0)
portfolio = vbt.Portfolio.from_orders(
    bars.close,
    (0.3333 * wanted).where(wanted.diff() != 0),
    size_type="targetpercent",
    direction="both",
    price=bars.open,
    fees=0.0008,
    init_cash=1500,
    freq="1min",
)
print(portfolio.stats())

if report:
    import logging
    import warnings

    import quantstats

    warnings.simplefilter("ignore")
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    curves = pd.DataFrame({"strategy": portfolio.value(), "hold": bars.close})
    daily = curves.tz_localize(None).resample("D").last().pct_change().dropna()
    quantstats.reports.html(
        daily.strategy, daily.hold, output="tearsheet.html", periods_per_year=365
    )

"""The ETP study: whole runs, its fits beside scipy's, and its p-values' calibration."""

import warnings

import numpy as np
from scipy import stats

import aita_obs as ao
from aita_obs.studies.etp import FITTERS, goodness
from benchmarks._data import optional
from benchmarks._timing import show, time_call, time_python

FAMILIES = {
    "NIG": stats.norminvgauss(0.6, -0.15),
    "generalised normal": stats.gennorm(0.9),
    "Student's t": stats.t(3),
    "non-central t": stats.nct(3.5, -0.4),
    "double Weibull": stats.dweibull(0.9),
}
COMMAND = ["-c", "from aita_obs.cli import run; run()", "study", "etp"]


def fits():
    listings = optional("two_venues")
    bars = ao.load(listings / "okx_btc.parquet") if listings else ao.simulate()
    close = bars["close"].to_numpy()
    returns = 100 * np.diff(np.log(close))[:20_000]
    for name, frozen in FAMILIES.items():
        ours = time_call(lambda name=name: FITTERS[name](returns), 3)
        with warnings.catch_warnings(action="ignore"):
            theirs = time_call(lambda it=frozen.dist: it.fit(returns), 1, warm=False)
        show(f"{name}, 20,000 returns", ours, theirs, "scipy.stats")


def calibration(samples=200, size=2000):
    """Print how often each test rejects a true family at 0.05."""
    for name, frozen in FAMILIES.items():
        tests = []
        for seed in range(samples):
            values = frozen.rvs(size, random_state=seed)
            tests.append(goodness(FITTERS[name](values), values, seed))
        ks, ad = (np.mean([x[key] <= 0.05 for x in tests]) for key in ("ks_p", "ad_p"))
        print(f"{name}: KS rejects {ks:.1%} and AD {ad:.1%} of {samples}", flush=True)


def main():
    show("study etp, simulated", time_python(COMMAND, 1, warm=False))
    if listings := optional("two_venues"):
        files = [*COMMAND, "--data", listings]
        show("study etp, four files of 130,708 bars", time_python(files, 1, warm=False))
    fits()


if __name__ == "__main__":
    main()
    calibration()

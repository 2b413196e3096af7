# The public names. Editors read them here, and so does `__init__.py`.
from .core import InputError as InputError
from .core import Settings as Settings
from .detectors import detector as detector
from .exchange import fetch as fetch
from .exchange import record as record
from .market import Pair as Pair
from .market import Universe as Universe
from .market import load as load
from .market import load_scores as load_scores
from .market import pair as pair
from .market import simulate as simulate
from .market import simulate_universe as simulate_universe
from .market import simulation as simulation
from .market import universe as universe
from .market.ticks import Ticks as Ticks
from .market.ticks import load_ticks as load_ticks
from .research import Comparison as Comparison
from .research import Result as Result
from .research import backtest as backtest
from .research import compare as compare
from .research import ensemble as ensemble
from .research.auditing import Audit as Audit
from .research.auditing import audit as audit
from .research.forecasting import Forecast as Forecast
from .research.forecasting import Predictor as Predictor
from .research.forecasting import forecast as forecast
from .research.forecasting import labels as labels
from .research.forecasting import predictor as predictor
from .research.live import PaperTrader as PaperTrader
from .research.sweeping import Sweep as Sweep
from .research.sweeping import sweep as sweep
from .studies.etp import study_etp as study_etp
from .studies.lob import study_lob as study_lob

__version__: str

"""What a failed request means, and whether asking again can help."""

from typing import Any

from aita_obs.core import InputError
from aita_obs.exchange._time import HOUR
from aita_obs.reporting import show

REGION_BLOCKED = 451
PATIENCE_MS = HOUR
"""How long a running job bears a refusal: a proxy's may sound final, and pass."""

_TOO_MANY_REQUESTS = (418, 429)
_TIMED_OUT = 408
_DETAIL_LENGTH = 200
_BYBIT_BAN_SECONDS = 600


class ExchangeError(InputError):
    """An exchange did not give what was asked.

    Attributes
    ----------
    transient : bool
        Whether the same request may succeed later.
    status : int or None
        The HTTP status, if there was an answer.
    wait_seconds : float
        How long the exchange asked to be left alone.
    """

    def __init__(
        self,
        cause: str,
        remedy: str = "Try again later.",
        *,
        transient: bool = False,
        status: int | None = None,
        wait_seconds: float = 0,
    ) -> None:
        super().__init__(f"{cause}. {remedy}")
        self.cause = cause
        self.remedy = remedy
        self.transient = transient
        self.status = status
        self.wait_seconds = wait_seconds

    def reworded(self, cause: str) -> "ExchangeError":
        return ExchangeError(
            cause,
            self.remedy,
            transient=self.transient,
            status=self.status,
            wait_seconds=self.wait_seconds,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause, self.remedy), self.__dict__


def explained(name: str, family: str, error: Exception, response: Any) -> ExchangeError:
    """Translate an error from ccxt, given the last HTTP response, if one came.

    The status decides first: ccxt raises one class for 451 and 503, and three for 429.
    """
    import ccxt

    status = None if response is None else response.status_code
    # A server's words are cut to one line that cannot steer a terminal.
    words = show(str(error).removeprefix(f"{name} ")[:_DETAIL_LENGTH]).split()
    detail = " ".join(words)
    limited = isinstance(error, ccxt.RateLimitExceeded | ccxt.DDoSProtection)
    transient, remedy = True, "Try again later."
    wait = "" if response is None else response.headers.get("Retry-After", "")
    wait_seconds = int(wait) if wait.isdecimal() else 0
    if status == REGION_BLOCKED:
        cause = f"{name} does not serve your region (HTTP 451)"
        transient, remedy = False, "Choose an exchange that does."
    elif status == 403 and family == "bybit":
        cause = f"{name} has banned this address for ten minutes (HTTP 403)"
        remedy = (
            "Send it nothing for that long, from any program. If the ban stays, it "
            "does not serve your region."
        )
        wait_seconds = max(wait_seconds, _BYBIT_BAN_SECONDS)
    elif status in _TOO_MANY_REQUESTS or (limited and status != 403):
        cause = f"{name} is limiting the rate of requests (HTTP {status})"
        # Kraken says so with status 200.
        status = status if status in _TOO_MANY_REQUESTS else 429
        remedy = "Stop other programs that use it, and try again later."
    elif status and (status >= 500 or status == _TIMED_OUT):
        cause = f"{name} is unavailable (HTTP {status})"
    elif status and status >= 400:
        cause = f"{name} refused the request (HTTP {status}: {detail})"
        transient, remedy = False, "Check the symbol, the range and any --api-url."
    elif status is None and type(error.__cause__).__name__ == "SSLError":
        cause = f"The certificate of {name} could not be verified"
        transient, remedy = False, "Check this machine's date, proxy and --api-url."
    elif status is None and (error.__cause__ or isinstance(error, ccxt.NetworkError)):
        cause = f"The connection to {name} failed or timed out"
        remedy = "Check the network and any --api-url."
    elif isinstance(error, ccxt.OperationFailed):
        cause = f"{name} is unavailable ({detail})"
    elif isinstance(error, ccxt.AuthenticationError):
        cause = f"{name} serves this only with a key, and aita-obs takes none"
        transient, remedy = False, "Choose another exchange."
    elif isinstance(error, ccxt.BaseError):
        cause = f"{name} refused the request ({detail})"
        transient, remedy = False, "Check the symbol and the range."
    else:
        cause = f"{name} sent an answer that cannot be read ({detail})"
    failure = ExchangeError(
        cause, remedy, transient=transient, status=status, wait_seconds=wait_seconds
    )
    failure.__cause__ = error
    return failure

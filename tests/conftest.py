import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The first example pays for compilation, so there is no deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# It is resolved now, before any test changes the working folder.
_NAMED = os.environ.get("AITA_OBS_DATA")
DATA_FOLDER = Path(_NAMED).resolve() if _NAMED else None


@pytest.fixture(scope="session")
def shared():
    """The folder of real market data, which is not part of the repository."""
    if DATA_FOLDER is None or not (DATA_FOLDER / "data").is_dir():
        pytest.skip("needs real market data in AITA_OBS_DATA: see docs/datasets.md")
    return DATA_FOLDER

"""`python -m aita_obs` is `aita-obs`."""

from aita_obs.cli import run

if __name__ == "__main__":
    run()

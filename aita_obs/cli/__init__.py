"""Arguments in, calls out. Nothing heavy is imported until a command runs."""

from aita_obs.cli._app import main, run

__all__ = ["main", "run"]

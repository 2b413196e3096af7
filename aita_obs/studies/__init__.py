"""The two papers' studies, each run on any market."""

"""Fits the scorer that tells which way is up: `python -m fewshot_core.training.up --help`."""

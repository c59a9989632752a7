"""Talks to running nodes, for the `fewshot` command and the harness."""

"""`fewshot bench`: how fast this machine runs the pipelines, on simulated input."""

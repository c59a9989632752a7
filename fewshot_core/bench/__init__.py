"""`fewshot bench`: how fast both jobs run here, beside the papers' plain form."""

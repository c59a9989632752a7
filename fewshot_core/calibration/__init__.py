"""Finds where sensors sit, from what they see."""

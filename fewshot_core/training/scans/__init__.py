"""Trains the scan network."""

"""Whole bodies that gesture before a simulated depth camera."""

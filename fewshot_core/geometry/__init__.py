"""Poses, TF, depth as clouds, the floor and gravity."""

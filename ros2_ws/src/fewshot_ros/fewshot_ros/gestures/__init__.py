"""The gestures node: radar/points -> gesture."""

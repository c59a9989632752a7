"""Runs the real nodes on stand-ins for the sensors: for the demo, replays and tests."""

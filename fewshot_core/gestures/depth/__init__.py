"""Gestures from a depth camera or a dense LiDAR: whole-room clouds become moving people."""

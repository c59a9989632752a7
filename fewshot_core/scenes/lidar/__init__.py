"""The point path for LiDAR scans, and for other clouds that are larger than a room."""

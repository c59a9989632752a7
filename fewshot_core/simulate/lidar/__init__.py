"""Labelled LiDAR scans of made-up streets, yards and warehouses."""

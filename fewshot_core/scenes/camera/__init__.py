"""The views of a depth camera: DINOv2 and the point network, supervoxels, and DENet's head."""

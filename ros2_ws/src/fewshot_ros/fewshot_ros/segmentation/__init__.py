"""The segmentation node: points, or depth and colour images -> segmentation."""

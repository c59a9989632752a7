"""A map of what was taught: views in one fixed frame, fused into objects with lasting ids."""

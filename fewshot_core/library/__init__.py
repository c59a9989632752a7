"""The taught examples on disk, and the cache of what a model makes of them."""

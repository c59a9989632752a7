"""Weighs the directions that could be up in a cloud, by its shape and by axis conventions."""

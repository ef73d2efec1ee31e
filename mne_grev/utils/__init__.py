"""Checks of arguments, limits, logging and progress, which every layer uses."""

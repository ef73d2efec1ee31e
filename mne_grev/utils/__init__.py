"""Checks, messages, shared docstrings and the context of a call."""

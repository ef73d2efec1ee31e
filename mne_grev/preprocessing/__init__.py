"""The pipeline from a recording as it was read to clean signals, and its steps."""

"""What a result holds: its records, its measures and its axes."""

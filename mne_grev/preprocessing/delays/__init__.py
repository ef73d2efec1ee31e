"""Find and undo the delays that equipment adds between channels."""

"""From the keywords of an analysis to measured links, and to a result."""

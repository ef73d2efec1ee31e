"""Tests beyond a single link: permutations, clusters, contrasts and groups."""

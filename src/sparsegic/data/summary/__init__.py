"""Summary statistics and their linkage, as a problem that the engine can take for rows of data."""

"""Sources of candidate models: the penalized path, the stepwise search and enumeration."""

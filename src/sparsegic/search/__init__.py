"""Searches for the best models at fixed prices. None of them changes a price, or calls back to ask for one."""

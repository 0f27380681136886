"""From prepared data and checked options to a result: the one outer loop, and what runs it."""

"""One module for each kind of model: its search, its prices from the noise law, and its result."""

"""One module for each kind of model: from prepared data to a Selection."""

"""Evidence from selecting again on parts of the rows."""

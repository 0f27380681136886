"""The files of a genetic study: genotypes, relationship matrices and summary statistics."""

"""Weighing all models by their posterior probability, in place of picking one."""

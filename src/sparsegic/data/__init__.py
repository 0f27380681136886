"""Checks and converts what users pass: X, y and the vectors that go with them."""

"""The noise in the rows: its scale, the rows' correlation, and the law that an irrelevant unit's score follows."""

"""Pictures, and the page that holds them. These need the `report` extra."""

"""Take out of a target, and of the columns, what the given columns explain."""

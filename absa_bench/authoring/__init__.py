"""For plugin authors and editors: a new package, checks of its contracts, and the schema of specs."""

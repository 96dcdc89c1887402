"""The store: every expensive step, kept under a hash of all that determines it."""

"""Use a run's system on new reviews, here or on another machine."""

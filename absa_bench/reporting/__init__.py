"""Results, the run directory that holds them, and the leaderboard made from any number of those."""

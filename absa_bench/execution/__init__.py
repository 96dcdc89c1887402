"""From cells to results: plan, fit, generate, score."""

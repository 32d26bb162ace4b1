"""What lies beyond one verdict: the rules at many thresholds, and the points that charts draw."""

"""What the commands other than `check`, `suite` and `history` print."""

"""The front page and each suite's leaderboard."""

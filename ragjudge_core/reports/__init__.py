"""What a run's scores add up to, and the files that they go out in."""

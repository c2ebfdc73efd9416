"""A run's questions grouped by subject, and what to write about each."""

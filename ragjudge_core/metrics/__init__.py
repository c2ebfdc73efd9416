"""From a sample to a score."""

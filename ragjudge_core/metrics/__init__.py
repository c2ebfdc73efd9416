"""A sample's score on a metric."""

"""A real package, so that one named tests in a dependency cannot take its place."""

"""Calling a model: remote ones over HTTP, and the embedded ones in this process."""

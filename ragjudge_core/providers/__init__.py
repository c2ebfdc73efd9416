"""Calls to models: remote ones over HTTP, and the embedded ones in this process."""

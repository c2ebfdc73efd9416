"""Bytes to records: a module for each kind of file."""

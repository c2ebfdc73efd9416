"""Traces and chat exports, read as one row for each user turn."""

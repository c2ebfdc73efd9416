"""Erasing a customer, and masking rows that were stored earlier. See docs/privacy.md."""

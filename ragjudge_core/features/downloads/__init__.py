"""Samples and tables as files that open safely in a spreadsheet, and read back."""

"""Several machines on one run: with PostgreSQL, its rows are handed out in chunks."""

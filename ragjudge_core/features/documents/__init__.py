"""The built-in knowledge base: documents are read, cut into passages, and searched."""

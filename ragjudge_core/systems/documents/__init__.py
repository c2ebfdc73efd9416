"""The built-in knowledge base: documents are read, cut into passages, and searched."""

from ragjudge_core.systems.documents.chunking import chunks

__all__ = ["chunks"]

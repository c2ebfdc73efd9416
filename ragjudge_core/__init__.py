"""Evaluate RAG and LLM applications. The modules inside are not a public interface."""

"""This feature's part of the tests that cover all features."""

from ragjudge_core.features.generate.generation import Generation

READS = {Generation: "get newest estimate questions"}


def fill(workspace, run, library, llm):
    Generation(workspace).start("Questions", library, 2, llm)


def contents(workspace):
    return {}

"""The lists through which features join the core.

An entry is a module's name. It is imported when first needed, so a job loads only what it uses.
"""

# Shapes of record that are not one question each, in the order in which they are tried.
READERS = [
    "ragjudge_core.features.logs.readers",
    "ragjudge_core.features.exchange.readers",
]

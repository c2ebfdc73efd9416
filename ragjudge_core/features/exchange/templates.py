"""A few example rows in some format, to replace with one's own."""

from typing import Literal

from ragjudge_core.datasets.writing import write
from ragjudge_core.records import Passage, Sample

_EXAMPLES = [
    (
        "How long is the kettle's warranty?",
        "The kettle is covered for three years.",
        ["Every kettle has a three-year warranty.", "Keep your receipt as proof of purchase."],
        "Three years.",
        "Warranty",
    ),
    (
        "Can I return an opened item?",
        "Yes, within 30 days, and we pay for the postage.",
        ["Opened items can be returned within 30 days.", "The customer pays for return postage."],
        "Yes, within 30 days, at your own cost.",
        "Returns",
    ),
    (
        "Do you deliver on Sundays?",
        "No, deliveries run from Monday to Saturday.",
        ["We deliver from Monday to Saturday, between 8:00 and 18:00."],
        "No.",
        "Delivery",
    ),
]


def template(extension: Literal["csv", "xlsx", "jsonl"]) -> bytes:
    samples = [
        Sample(
            row=row,
            query=query,
            answer=answer,
            contexts=[Passage(text=text) for text in passages],
            reference=reference,
            category=category,
        )
        for row, (query, answer, passages, reference, category) in enumerate(_EXAMPLES, 2)
    ]
    return write(samples, "bedrock" if extension == "jsonl" else extension)

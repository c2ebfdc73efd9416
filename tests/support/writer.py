"""Replies for a generation job on the stand-in."""

import hashlib

from tests.support.stand_in import completion, obliging


def is_draft(request):
    return "question" in request.schema["properties"]


def writing(request):
    """A different question for each prompt, and a pass on every check."""
    if not is_draft(request):
        return obliging(request)
    code = hashlib.sha256(request.prompt.encode()).hexdigest()[:8]
    return completion({"question": f"What is x{code}?", "reference_answer": f"It is y{code}."})


def manuals(folder):
    folder.mkdir()
    for name, parts in {"kettle": 40, "toaster": 6, "fan": 6}.items():
        paragraphs = (f"Part {n} of the {name} lasts {n + 2} years. " * 20 for n in range(parts))
        (folder / f"{name}.txt").write_text("\n\n".join(paragraphs))
    return folder

from ragjudge_core.errors import Invalid

LONGEST = 120


def checked_name(name: str, of: str) -> str:
    name = " ".join(name.split())
    if not name:
        raise Invalid({"name": f"Give the {of} a name."})
    if len(name) > LONGEST:
        raise Invalid({"name": f"Keep the {of}'s name to {LONGEST} characters."})
    return name

"""The examples in the manual."""

import re
import shlex

from tests.support.product import ROOT


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(page):
    """The arguments of each ragjudge command in the page's shell examples."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    words = (shlex.split(line, comments=True) for line in lines)
    return [each[1:] for each in words if each and each[0].endswith("ragjudge")]

"""Whether some sentences plainly go against a claim.

The model alone finds a contradiction in one right sentence of twenty, and overlooks a "not" in a
long one. So it is believed only where the two texts visibly differ, and overruled by a near copy.
"""

from ragjudge_core.metrics import values
from ragjudge_core.metrics.embedded.evidence import Window
from ragjudge_core.metrics.embedded.words import (
    clashes,
    conditions_alike,
    denied,
    figures,
    keywords,
    negated,
    share_found,
    words_in,
)
from ragjudge_core.providers.embedded import Inference, Models

# The model's probabilities.
DOUBT = 0.3
_LIKELY = 0.7
CERTAIN = 0.95
_REPEATED = 0.9
# Shares of a claim's words.
SAME_SUBJECT = 0.25
_SAME_POINT = 0.5
_NEAR_COPY = 0.7

_SHORT = 10  # Keywords. Between sentences with no more, the model's contradictions are sound.


class Claim:
    """A claim, and what the model makes of it beside each window."""

    def __init__(
        self, text: str, hypothesis: str, polarity: bool | None, is_reckoned: bool, models: Models
    ) -> None:
        self.text = text  # For a mere yes or no, the question.
        self.words = keywords(text)
        self.hypothesis = hypothesis  # What the model reads. A bare answer has its question.
        self.polarity = polarity
        self.is_reckoned = is_reckoned  # It has a figure that follows from others, like a total.
        self.denials = denied(text) if polarity is None else frozenset()
        self._models = models
        self._inferences: dict[str, Inference] = {}

    def given(self, window: Window) -> Inference:
        if window.text not in self._inferences:
            self._inferences[window.text] = self._infer(window)
        return self._inferences[window.text]

    def doubt(self, window: Window) -> float:
        """Give the contradiction. A real one holds both ways, and false ones often do not."""
        contradiction = self.given(window).contradiction
        is_one_way = self.hypothesis != self.text or self.polarity is not None
        if contradiction < DOUBT or is_one_way:
            return contradiction
        if figures(self.words - window.words) or clashes(self.text, window.text):
            return contradiction
        return min(contradiction, self._models.infer(self.text, window.text).contradiction)

    def _infer(self, window: Window) -> Inference:
        premise = window.text
        if self.is_reckoned:  # The model would call a right total a contradiction.
            inference = Inference(entailment=CERTAIN, contradiction=0)
        elif clashes(self.text, premise):
            inference = Inference(entailment=0, contradiction=1)
        elif _repeats(self, window):
            inference = Inference(entailment=_REPEATED, contradiction=0)
        else:
            hypothesis = conditions_alike(self.hypothesis, premise)
            inference = self._models.infer(*values.spelled_alike(premise, hypothesis))
        return Inference(*reversed(inference)) if self.polarity is False else inference


def flips(claim: Claim, closest: Window, new_denials: frozenset[str]) -> bool:
    """Tell whether the claim repeats a sentence with a denial added or dropped."""
    adds = new_denials & closest.words and not negated(closest.text)
    drops = denied(closest.text) & claim.words and not negated(claim.text)
    return (
        bool(adds or drops)
        and claim.polarity is None
        and _is_same_point(claim, closest)
        and claim.given(closest).entailment < CERTAIN
    )


def find(
    claim: Claim, windows: list[Window], new_denials: frozenset[str], likeness: float
) -> Window | None:
    """Find a window that the model rightly holds against the claim. The closest comes first."""
    if any(claim.given(window).entailment >= _LIKELY for window in windows):
        return None
    if _differs(claim, windows[0], likeness):
        return windows[0]
    return _affirming(claim, windows, new_denials) if claim.denials else None


def _affirming(claim: Claim, windows: list[Window], new_denials: frozenset[str]) -> Window | None:
    """Find a window that affirms what the claim denies."""
    if denied(windows[0].text) and claim.given(windows[0]).contradiction < 0.5:
        return None
    for window in windows:
        contradiction = claim.given(window).contradiction
        is_plain = contradiction >= CERTAIN and not denied(window.text)
        is_new = contradiction >= DOUBT and new_denials
        if (is_plain or is_new) and share_found(claim.words, window.words) >= SAME_SUBJECT:
            return window
    return None


def _differs(claim: Claim, closest: Window, likeness: float) -> bool:
    """Tell whether the claim has another value, name or word in place of a sentence's."""
    sizes = len(claim.words), len(closest.words)
    is_copy = 2 * len(claim.words & closest.words) >= _NEAR_COPY * sum(sizes)
    is_short = max(sizes) <= _SHORT and likeness >= 0.5
    is_clash = _is_same_point(claim, closest) and clashes(claim.text, closest.text)
    return (is_copy or is_short or is_clash) and claim.doubt(closest) >= CERTAIN


def _repeats(claim: Claim, window: Window) -> bool:
    """Tell whether one sentence has a long claim's words in order, so the model can be spared."""
    remaining = iter(words_in(window.text))
    return (
        len(claim.words) > _SHORT
        and len(window.spans) == 1
        and claim.words <= window.words
        and all(word in remaining for word in words_in(claim.text))
        and claim.polarity is None
        and negated(claim.text) == negated(window.text)
    )


def _is_same_point(claim: Claim, window: Window) -> bool:
    return share_found(claim.words - figures(claim.words), window.words) >= _SAME_POINT

import pytest

from pages._shared.forms import read_number
from ragjudge_core.errors import UserError


@pytest.mark.parametrize(
    ("typed", "number"),
    [("0,05", 0.05), ("$ 5", 5), ("1,200.50", 1200.5), (".5", 0.5), (" ", None)],
)
def test_a_number_is_read_as_it_is_typed(typed, number):
    assert read_number(typed, 0, None, whole=False) == number


@pytest.mark.parametrize("typed", ["-1", "five", "1e999", "nan", "1,200", "1.2.3"])
def test_a_bad_or_ambiguous_number_is_refused(typed):
    with pytest.raises(UserError):
        read_number(typed, 0, None, whole=False)

import pytest

from ragjudge_core.errors import Invalid
from ragjudge_core.settings import Settings
from ragjudge_core.workspace import Workspace


def access(password):
    return Workspace(settings=Settings(password=password)).access


def test_ticket_names_its_holder_until_the_password_changes(home):
    ticket = access("pässword").sign_in(" Team  lead ", "pässword")
    assert access("pässword").holder(ticket) == "Team lead"
    assert access("another").holder(ticket) is None
    assert access("pässword").holder("forged é") is None


@pytest.mark.parametrize(("name", "password"), [("Lead", "wrong"), ("Lead", ""), (" ", "right")])
def test_sign_in_needs_a_name_and_the_password(home, name, password):
    with pytest.raises(Invalid):
        access("right").sign_in(name, password)

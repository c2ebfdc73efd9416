from threading import Event

from ragjudge_core.errors import Invalid, NotFound
from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.providers.http import SECONDS_TO_REPLY
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.records import Output, Role, Sample, System
from ragjudge_core.runs import answering
from ragjudge_core.workspace.use_cases import UseCases, checked_name, needs


class Systems(UseCases):
    def all(self) -> list[System]:
        return self._store.systems.all()

    def get(self, given: str) -> System:
        """Find a system by id or by name."""
        known = self.all()
        if found := [system for system in known if given in (system.id, system.name)]:
            return found[0]
        names = ", ".join(system.name for system in known) or "none yet"
        raise NotFound(f"There is no system {given}. The Systems page has: {names}.")

    @needs("editor")
    def save(self, system: System, secrets: dict[str, str] | None = None) -> System:
        """Save a system. A blank secret header keeps the stored value, unless the URL changes."""
        before = [saved for saved in self.all() if saved.id == system.id]
        for each in (system, *before):
            self._person.require(role_for(each.kind))
        name = checked_name(system.name, "system")
        require_sound(system)
        stored = self._store.systems.stored_secrets(system)
        wanted = system.service.secret_headers if system.service else []
        values = {h: (secrets or {}).get(h, "").strip() or stored.get(h, "") for h in wanted}
        for header, value in values.items():
            if not (value and value.isascii() and value.isprintable()):
                message = f"Enter the value of {header}. It is cleared when the URL changes."
                raise Invalid({"headers": message})
        checked = system.replace(name=name, creator=system.creator or self._person.name)
        return self._store.systems.save(checked, values)

    @needs("editor")
    def test(
        self, system: System, question: str, progress: Progress, cancelled: Event | None = None
    ) -> Output:
        """Ask one question. A service that times out gets no second try, as someone is waiting."""
        require_question(question)
        deadline = (system.service.timeout or SECONDS_TO_REPLY) if system.service else None
        policy = CallPolicy(cancelled or Event(), deadline=deadline)
        live = answering.answerer(self._store, system, policy, progress)
        return live.answer(Sample(row=1, query=question), None)

    @needs("editor")
    def delete(self, system_id: str) -> None:
        system = self.get(system_id)
        self._person.require(role_for(system.kind))
        self._store.trash.put("system", system_id, system.name, self._person.name)


def role_for(kind: str) -> Role:
    """Return the role that manages a kind. One with an address or keys is like a connection."""
    return "admin" if kind in ("service", "bedrock") else "editor"


def require_question(question: str) -> None:
    if not question.strip():
        raise Invalid({"question": "Type a test question first. Nothing was saved or sent."})


def require_sound(system: System) -> None:
    problems = answering.problems(system)
    if not problems and not system.supplies:
        problems["kind"] = f"{system.name} would give neither an answer nor passages."
    if problems:
        raise Invalid(problems)

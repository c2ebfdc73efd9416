import math
from contextlib import suppress

from ragjudge_core.errors import Invalid, JudgeFailed, JudgeUnavailable, NotFound
from ragjudge_core.metrics import catalogue, scoring
from ragjudge_core.providers import addresses
from ragjudge_core.providers.dialects import model_names
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.providers.presets import PRESETS, signs
from ragjudge_core.records import EMBEDDED, Check, Connection, Judge, Sample, Score
from ragjudge_core.runs.estimate import RUNS_REMEMBERED
from ragjudge_core.runs.judges import chat_model, environment_key, with_list_price
from ragjudge_core.workspace.use_cases import UseCases, checked_name, needs

NO_KEY = "No key"
TEST_SECONDS = 30
PROBE = Sample(row=1, query="How many days are in a week?", answer="Seven.", reference="7 days")


class Connections(UseCases):
    def all(self) -> list[Connection]:
        return self._store.connections.all()

    def judges(self) -> list[Judge]:
        return [EMBEDDED, *(Judge(kind="llm", connection=saved) for saved in self.all())]

    def tuned(self) -> list[Judge]:
        """Give the embedded judge as it was last tuned, if a recent run has it so."""
        judges = (x.judge for run in self._store.runs.newest(RUNS_REMEMBERED) for x in run.checks)
        return [judge for judge in judges if judge.tuning and not judge.is_outdated][:1]

    def judge(
        self,
        name: str,
        base_url: str | None = None,
        prices: tuple[float, float] | None = None,
        requests_per_minute: int | None = None,
        tokens_per_minute: int | None = None,
        timeout: int | None = None,
    ) -> Judge:
        """Find the judge for `embedded`, a saved connection's name, or PROVIDER:MODEL."""
        provider, _, model = name.partition(":")
        provider, model = provider.lower(), model.strip()
        every = self.judges() + self.tuned()
        known = [each for each in every if each.name.casefold() == name.strip().casefold()]
        if known := [each for each in known if each.name == name] or known:
            if base_url or prices or requests_per_minute or tokens_per_minute or timeout:
                message = "A base URL, prices and limits go with a judge given as PROVIDER:MODEL."
                raise Invalid({"base_url": message})
            return known[0]
        if provider not in PRESETS or not model:
            raise NotFound(
                f"There is no judge {name}. Use {', '.join(j.name for j in every)}, "
                f"or PROVIDER:MODEL, where PROVIDER is one of {', '.join(PRESETS)}."
            )
        self._person.require("admin")  # It may use the server's own keys, at any address.
        url = _address(provider, base_url or "")
        connection = Connection(
            name=name,
            provider=provider,
            base_url=url,
            model=model,
            input_price=prices and prices[0],
            output_price=prices and prices[1],
            requests_per_minute=requests_per_minute,
            tokens_per_minute=tokens_per_minute,
            timeout=timeout,
        )
        require_sound_figures(connection)
        return Judge(kind="llm", connection=connection)

    @needs("admin")
    def save(self, connection: Connection, key: str = "") -> Connection:
        """Save a connection, unless someone has changed it since the version that it names.

        A blank key keeps the stored one, unless the address changes.
        """
        name = checked_name(connection.name.strip() or connection.model, "connection")
        if name.casefold() in ("embedded", "code"):
            raise Invalid({"name": f"The name {name} is reserved. Choose another."})
        url = _address(connection.provider, connection.base_url)
        if not (model := connection.model.strip()):
            raise Invalid({"model": "Name the model that should judge."})
        key = _checked_key(key)
        require_sound_figures(connection)
        before = self._store.connections.get(connection.id)
        keep = not key and before is not None and before.base_url == url
        checked = connection.replace(name=name, base_url=url, model=model, list_price=None)
        return self._store.connections.save(checked, None if keep else key)

    def saved(self, connection_id: str | None) -> Connection | None:
        return self._store.connections.get(connection_id)

    @needs("admin")
    def models(self, draft: Connection, key: str = "") -> list[str]:
        """Ask the provider for its models, with the key that the draft would have once saved."""
        draft = _as_if_saved(draft.replace(base_url=_address(draft.provider, draft.base_url)))
        key = _checked_key(key) or self._store.connections.key(draft) or environment_key(draft)[1]
        return model_names(draft, key or None)

    def priced(self, draft: Connection) -> Connection:
        """Give a connection with its model's list price, if it has no prices of its own."""
        usual = PRESETS[draft.provider].base_url
        url = addresses.normalised(draft.provider, draft.base_url.strip() or usual)
        found = with_list_price(draft.replace(base_url=url, model=draft.model.strip()))
        return draft.priced_as(found)

    def loses_key(self, draft: Connection) -> bool:
        """Tell whether saving a draft with a blank key would remove the saved one."""
        saved = self.saved(draft.id)
        if not (saved and self.key_source(saved).startswith("Saved")):
            return False
        with suppress(Invalid):  # The save says what is wrong with the address.
            return _address(draft.provider, draft.base_url) != saved.base_url
        return False

    def key_source(self, connection: Connection) -> str:
        """Say where the connection's key comes from, in words for a page."""
        connection = _as_if_saved(connection)
        try:
            if self._store.connections.key(connection):
                return "Saved key"
        except JudgeUnavailable:
            return "Saved key that cannot be decrypted"
        if variable := environment_key(connection)[0]:
            return f"Key from {variable}"
        return "AWS credentials" if signs(connection, None) else NO_KEY

    @needs("editor")
    def test(self, connection: Connection) -> Score:
        """Have the model judge one easy answer. It passes only if the verdict is right."""
        metric = next(metric for metric in catalogue.built_in() if metric.name == "correctness")
        check = Check(metric=metric, judge=Judge(kind="llm", connection=connection))
        policy = CallPolicy(deadline=connection.timeout or TEST_SECONDS)
        score = scoring.score(check, PROBE, chat_model(self._store, connection, policy))
        if score.status == "failed":
            said = f" It replied: {score.reply[:300]}" if score.reply else ""
            raise JudgeFailed(score.rationale + said)
        if score.value != 1:
            raise JudgeFailed(
                f"The connection answers, but its model is a poor judge: it rated “{PROBE.answer}” "
                f"to “{PROBE.query}” as “{score.label}”. Its reason: {score.rationale}"
            )
        return score

    @needs("admin")
    def delete(self, connection_id: str) -> None:
        if saved := self._store.connections.get(connection_id):
            self._store.trash.put("connection", connection_id, saved.name, self._person.name)


def require_sound_figures(connection: Connection) -> None:
    prices = (connection.input_price, connection.output_price)
    if prices.count(None) == 1 or not all(0 <= (price or 0) < math.inf for price in prices):
        raise Invalid({"prices": "Give both prices, as 0 or more, or leave both blank."})


def _as_if_saved(draft: Connection) -> Connection:
    """Give a draft an id. One without is a command's, which may send the server's key anywhere."""
    return draft.replace(id=draft.id or "draft")


def _checked_key(key: str) -> str:
    if not ((key := key.strip()).isascii() and key.isprintable()):
        raise Invalid({"key": "The key holds characters that no key has. Paste it again."})
    return key


def _address(provider: str, url: str) -> str:
    """Check a base URL. A blank one stands for the provider's usual address."""
    if provider not in PRESETS:
        raise Invalid({"provider": f"The provider should be one of {', '.join(PRESETS)}."})
    preset = PRESETS[provider]
    if not (url := url.strip() or preset.base_url):
        what, variable = "a region such as us-east-1", "AWS_REGION"
        if provider != "bedrock":
            what, variable = "your endpoint", preset.url_variables[0]
        message = f"{preset.title} needs {what}. Give it as the base URL, or set {variable}."
        raise Invalid({"base_url": message})
    return addresses.checked(provider, url)

import json
from contextlib import suppress
from typing import Literal

from pydantic import JsonValue, PositiveInt

from ragjudge_core.records.base import Record
from ragjudge_core.records.datasets import Citation, Dataset, Passage, Sample, Turn
from ragjudge_core.records.judges import Connection
from ragjudge_core.records.scores import Metered

SYSTEM_FIELDS = ("answer", "contexts", "citations")
# These are about the dataset's own answer.
LOGGED_FIELDS = ("context_ids", "link", "feedback", "tool_calls", "next_message", "lead_up")


class Generator(Record):
    """The LLM that writes a system's answers."""

    connection: Connection
    instructions: str = ""  # Its system prompt.
    temperature: float | None = None
    most_tokens: int | None = None


class Service(Record):
    """A team's own RAG service. The values of its secret headers are kept apart."""

    url: str
    headers: dict[str, str] = {}
    secret_headers: list[str] = []
    body: str = '{"question": {{prompt}}}'
    answer_path: str = ""  # The three paths are JMESPath, and blank where the reply has none.
    passages_path: str = ""
    citations_path: str = ""
    first_number: Literal[0, 1] = 1  # Its citations give the first passage this number.
    timeout: PositiveInt | None = None  # A call waits this many seconds for its reply.


class BedrockBase(Record):
    knowledge_base_id: str
    region: str
    results: int = 5
    search_type: Literal["HYBRID", "SEMANTIC"] | None = None
    model_arn: str = ""


class Search(Record):
    library_id: str
    chunk_size: int = 800  # This and the overlap are in characters.
    overlap: int = 100
    results: int = 5
    method: Literal["keyword", "semantic", "hybrid"] = "hybrid"
    rerank: bool = False


class System(Record):
    """What is being tested. It has the parts that its kind needs."""

    id: str | None = None  # Only saved systems have one.
    name: str
    kind: str  # model, service, bedrock, function, or a feature's kind.
    creator: str = ""
    version: int = 0  # The number of its saves, so that an edit of an older one is refused.
    retrieve_only: bool = False
    generator: Generator | None = None
    service: Service | None = None
    bedrock: BedrockBase | None = None
    search: Search | None = None
    variables: dict[str, JsonValue] = {}  # The settings that a service's request names.
    # A saved system with other settings has no id, or it would follow that system's edits.
    variant_of: str | None = None

    @property
    def connection(self) -> Connection | None:
        return self.generator.connection if self.generator and not self.retrieve_only else None

    @property
    def title(self) -> str:
        """Give its name, with the model that it calls."""
        return f"{self.name} ({self.connection.model})" if self.connection else self.name

    @property
    def supplies(self) -> list[str]:
        service = self.service
        paths = service and (service.answer_path, service.passages_path, service.citations_path)
        unknown = self.kind == "function"  # Until it is called, it may give anything.
        answers = bool(unknown or self.generator or (self.bedrock and self.bedrock.model_arn))
        retrieves = bool(unknown or self.search or self.bedrock)
        given = paths or (answers, retrieves, answers and retrieves)
        fields = [field for field, there in zip(SYSTEM_FIELDS, given, strict=True) if there]
        return [field for field in fields if field == "contexts" or not self.retrieve_only]

    def answering(self, dataset: Dataset) -> Dataset:
        """Describe the dataset as metrics will find it, once this system has answered."""
        replaced = (*SYSTEM_FIELDS, *LOGGED_FIELDS)
        kept = {field: n for field, n in dataset.supplied.items() if field not in replaced}
        return dataset.replace(supplied=kept | dict.fromkeys(self.supplies, dataset.size))


class Output(Metered):
    """What a system gave for one sample."""

    status: Literal["answered", "failed"] = "answered"
    reason: str = ""  # Why it failed.
    note: str = ""  # How the system had to depart from its settings.
    query: str | None = None  # A writer of evaluation sets gives this and the reference.
    reference: str | None = None
    answer: str | None = None
    contexts: list[Passage] | None = None
    citations: list[Citation] | None = None
    history: list[Turn] | None = None  # Set if the system's own answers filled gaps.
    turns_before: int = 0  # As stored, `history` leaves this many turns to the output before it.
    session: str | None = None  # A system that keeps the conversation needs this for the next turn.
    seconds: float | None = None
    reply: str | None = None  # A failure or a test call keeps its raw reply here.
    asked: Sample | None = None  # The masked question, if the system was asked it as typed.

    def into(self, sample: Sample) -> Sample:
        given = {field: getattr(self, field) for field in SYSTEM_FIELDS}
        if self.query:
            given |= {"query": self.query, "reference": self.reference}
        given |= dict.fromkeys(LOGGED_FIELDS)
        sample = self.asked or sample
        return sample.replace(**given, history=self.history or sample.history)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_value(typed: str) -> JsonValue:
    """Read a variable's value: as JSON if it is JSON, and otherwise as text."""
    with suppress(ValueError, RecursionError):
        value: JsonValue = json.loads(typed)
        json.dumps(value, allow_nan=False)
        return value
    return typed

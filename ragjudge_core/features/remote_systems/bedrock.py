"""An Amazon Bedrock knowledge base, asked by Retrieve and RetrieveAndGenerate."""

import re
from typing import Any
from urllib.parse import quote

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.features.remote_systems.remote import TRIVIAL_QUESTION, BadReply, Remote
from ragjudge_core.providers.addresses import AWS_REGION, aws_url
from ragjudge_core.providers.dialects import Signer
from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.providers.presets import from_environment
from ragjudge_core.providers.prompts import Exchange
from ragjudge_core.records import Citation, Output, Passage, Sample, System
from ragjudge_core.store import Store
from ragjudge_core.systems import Answerer

BASE_ID = re.compile(r"[0-9a-zA-Z]{10}")
MODEL = re.compile(r"[\w:./-]{1,2048}", re.ASCII)
MANAGED = "not supported for managed knowledge bases"
MAX_RESULTS = 100
MAX_TO_RETRIEVE, MAX_TO_GENERATE = 20_000, 1000  # Characters of a question.


class BedrockAnswerer(Remote):
    credentials = (
        "that the AWS credentials are current, and allow bedrock:Retrieve, "
        "bedrock:RetrieveAndGenerate and the model"
    )
    advice = "Check its region."

    def __init__(self, system: System, policy: CallPolicy) -> None:
        assert system.bedrock
        self._base, self._url = system.bedrock, endpoint(system.bedrock.region)
        super().__init__(system, f"{self._url} {self._base.knowledge_base_id}", policy)
        self.secret_headers = ["x-amz-security-token"]
        self._signer = Signer(self._base.region, takes_key=False)
        self._generates = "answer" in system.supplies
        self._managed = False  # Only a rejection tells what kind of knowledge base it is.

    def _headers(self, url: str, content: bytes) -> dict[str, str]:
        return self._signer.headers(url, content)

    def _output(self, sample: Sample, previous: Output | None, exchange: Exchange[Any]) -> Output:
        _check_length(sample.query, MAX_TO_GENERATE if self._generates else MAX_TO_RETRIEVE)
        try:
            # RetrieveAndGenerate gives only the passages that it cites.
            found = self._retrieve(sample.query, exchange)
            passages = [_passage(result) for page in found for result in page["retrievalResults"]]
            del passages[self._base.results :]
            if not self._generates:
                return Output(contexts=passages)
            said = self._converse(sample, previous.session if previous else None, exchange)
            exchange.result = [*found, said]
            return Output(
                answer=said["output"]["text"],
                contexts=passages,
                citations=[_citation(citation) for citation in said.get("citations", [])],
                session=said.get("sessionId"),
            )
        except (LookupError, TypeError, AttributeError, ValueError):
            raise BadReply("The reply is not that of a knowledge base.") from None
        except BadReply as failure:
            if failure.status != 404:
                raise
            raise JudgeUnavailable(
                f"{failure} Check the knowledge base's id and region, and the model."
            ) from None

    def _pages(self, question: str, exchange: Exchange[Any]) -> list[Any]:
        """Fetch the replies that hold the results, since Retrieve gives only as many as fit."""
        url = f"{self._url}/knowledgebases/{quote(self._base.knowledge_base_id, safe='')}/retrieve"
        request, trivial = map(self._retrieval, (question, TRIVIAL_QUESTION))
        pages, seconds, lacking = [], 0.0, self._base.results
        while lacking > 0:
            pages.append(page := self._post(url, request, trivial, exchange))
            seconds += exchange.seconds or 0
            lacking -= len(page["retrievalResults"]) or 1
            if not page.get("nextToken"):
                break
            request["nextToken"] = page["nextToken"]
        exchange.result, exchange.seconds = pages, seconds
        return pages

    def _retrieve(self, question: str, exchange: Exchange[Any]) -> list[Any]:
        try:
            return self._pages(question, exchange)
        except BadReply:
            if MANAGED not in str(exchange.result):
                raise
        if self._generates:
            raise JudgeUnavailable(
                "This is a managed knowledge base, for which Bedrock retrieves passages but writes "
                "no answers. Remove the system's model, or run it to retrieve only."
            )
        if self._base.search_type == "SEMANTIC":
            raise JudgeUnavailable(
                "This is a managed knowledge base, whose search is always hybrid. "
                "Change the system's search type."
            )
        self._managed = True
        return self._pages(question, exchange)

    def _converse(self, sample: Sample, session: str | None, exchange: Exchange[Any]) -> Any:
        """Answer in a live session, or replay earlier questions, as Bedrock takes no history."""
        if session:
            try:
                return self._generate(sample.query, session, exchange)
            except BadReply:
                if "session" not in str(exchange.result).lower():
                    raise
        session = None
        for turn in sample.history:
            session = self._generate(turn.query, session, exchange)["sessionId"]
        return self._generate(sample.query, session, exchange)

    def _generate(self, question: str, session: str | None, exchange: Exchange[Any]) -> Any:
        _check_length(question, MAX_TO_GENERATE)
        request, trivial = map(self._generation, (question, TRIVIAL_QUESTION))
        request |= {"sessionId": session} if session else {}
        return self._post(f"{self._url}/retrieveAndGenerate", request, trivial, exchange)

    def _retrieval(self, question: str) -> dict[str, Any]:
        return {"retrievalQuery": {"text": question}} | self._search()

    def _generation(self, question: str) -> dict[str, Any]:
        base = {"knowledgeBaseId": self._base.knowledge_base_id, "modelArn": self._base.model_arn}
        settings = {"type": "KNOWLEDGE_BASE", "knowledgeBaseConfiguration": base | self._search()}
        return {"input": {"text": question}, "retrieveAndGenerateConfiguration": settings}

    def _search(self) -> dict[str, Any]:
        search: dict[str, Any] = {"numberOfResults": self._base.results}
        if self._managed:
            return {"retrievalConfiguration": {"managedSearchConfiguration": search}}
        if self._base.search_type:
            search["overrideSearchType"] = self._base.search_type
        return {"retrievalConfiguration": {"vectorSearchConfiguration": search}}


def endpoint(region: str) -> str:
    _, given = from_environment("AWS_ENDPOINT_URL_BEDROCK_AGENT_RUNTIME", "AWS_ENDPOINT_URL")
    return given.rstrip("/") or aws_url("bedrock-agent-runtime", region)


def answerer(store: Store, system: System, policy: CallPolicy, progress: Progress) -> Answerer:
    return BedrockAnswerer(system, policy)


def problems(system: System) -> dict[str, str]:
    if not (base := system.bedrock):
        return {}
    found = {}
    if not BASE_ID.fullmatch(base.knowledge_base_id):
        found["knowledge_base_id"] = "A knowledge base's id is ten letters and digits."
    if not AWS_REGION.fullmatch(base.region):
        found["region"] = "The region should look like us-east-1."
    if not 1 <= base.results <= MAX_RESULTS:
        found["results"] = f"Ask for 1 to {MAX_RESULTS} results."
    if base.model_arn and not MODEL.fullmatch(base.model_arn):
        found["model_arn"] = "Give the ARN or id of a model or of an inference profile."
    return found


def _check_length(question: str, most: int) -> None:
    if len(question) > most:
        raise BadReply(
            f"Bedrock takes a question of up to {most:,} characters, and this row has one of "
            f"{len(question):,}. Shorten it."
        )


def _citation(citation: Any) -> Citation:
    part = citation.get("generatedResponsePart", {}).get("textResponsePart", {})
    passages = [_passage(each) for each in citation.get("retrievedReferences", [])]
    return Citation(text=part.get("text", ""), passages=passages)


def _passage(result: Any) -> Passage:
    places = [each for each in result.get("location", {}).values() if isinstance(each, dict)]
    names = (place[key] for place in places for key in ("uri", "url", "id") if key in place)
    score = {"score": result["score"]} if "score" in result else {}
    metadata = result.get("metadata", {}) | score
    return Passage(text=_text(result["content"]), name=next(names, None), metadata=metadata)


def _text(content: Any) -> str:
    """Give a result's text. One with no words gets a placeholder, to keep its rank."""
    row = (f"{c.get('columnName')}: {c.get('columnValue', '')}" for c in content.get("row", []))
    return (
        content.get("text")
        or "\n".join(row)
        or content.get("audio", {}).get("transcription")
        or content.get("video", {}).get("summary")
        or f"[{content.get('type', 'TEXT').lower()} with no text]"
    )

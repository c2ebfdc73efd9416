"""A small RAG service on loopback. It ranks by shared words, and answers with the best passage."""

import re

from ragjudge_core.records import Service, System
from tests.support.stand_in import Response, StandIn

TOKEN = "rag-secret-0123456789"
SECRETS = {"Authorization": f"Bearer {TOKEN}"}
DOCUMENTS = {
    "returns.md": "Returns are free within thirty days.",
    "shipping.md": "Shipping to Canada takes five days.",
    "warranty.md": "The warranty covers the battery for two years.",
}


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def retrieve_and_answer(request):
    if request.headers.get("authorization") != SECRETS["Authorization"]:
        return Response(401, {"detail": f"{request.headers.get('authorization')} is not known."})
    asked = words(request.body["question"])
    best = sorted(DOCUMENTS, key=lambda name: -len(asked & words(DOCUMENTS[name])))[:2]
    sources = [{"title": name, "text": DOCUMENTS[name]} for name in best]
    return Response(200, {"answer": DOCUMENTS[best[0]], "sources": sources, "cited": best[:1]})


class RagService(StandIn):
    """It wants SECRETS, and can be scripted like any stand-in."""

    def __init__(self, port=0):
        super().__init__(port)
        self.url = f"http://127.0.0.1:{self.server_port}/ask"
        self.respond = retrieve_and_answer

    def system(self, name="Help desk", **changes):
        service = Service(
            url=self.url,
            secret_headers=list(SECRETS),
            answer_path="answer",
            passages_path="sources",
            citations_path="cited",
        )
        return System(name=name, kind="service", service=service.replace(**changes))

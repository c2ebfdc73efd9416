"""Where each chat product keeps its messages. The first path that leads anywhere wins."""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Product(NamedTuple):
    """One kind of record. Each text after the title is paths with spaces between."""

    title: str
    marks: tuple[str, ...]  # A record is the product's if it has a path of each.
    messages: str  # A list or a map of them. With none, the record is one.
    message: Mapping[str, str] = {}  # Each key of a plain message. With none, they are plain.
    cells: Mapping[str, str] = {}
    holds: Literal["conversation", "request", "message"] = "conversation"
    parent: str = ""  # Messages that name one are a tree.
    kept: str = ""  # The last message of the branch that the user kept.
    reply: str = ""
    order: str = ""


def _under(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


_SESSION = "conversation_id session_id thread_id chat_id"
_TIME = "timestamp created_at sent_at time"

PRODUCTS = (
    Product(
        "ChatGPT conversations",
        ("mapping", "current_node conversation_id create_time"),
        "mapping",
        {
            "id": "id",
            "role": "message.author.role",
            "name": "message.author.name",
            "content": _under("message.content.", "parts text result"),
            "recipient": "message.recipient",
            "hidden": "message.metadata.is_visually_hidden_from_conversation",
            "timestamp": "message.create_time",
            "model": "message.metadata.model_slug",
        },
        {"conversation_id": "conversation_id id", "title": "title"},
        parent="parent",
        kept="current_node",
    ),
    Product(
        "Claude conversations",
        ("chat_messages", "uuid"),
        "chat_messages",
        {"id": "uuid", "role": "sender", "content": "content text", "timestamp": "created_at"},
        {"conversation_id": "uuid", "title": "name", "timestamp": "created_at"},
        parent="parent_message_uuid",
        kept="current_leaf_message_uuid",
    ),
    Product(
        "LibreChat conversations",
        ("messagesTree messages[0].isCreatedByUser",),
        "messagesTree messages",
        {
            "id": "messageId",
            "role": "isCreatedByUser",
            "content": "content text",
            "timestamp": "createdAt",
            "feedback": "feedback",
        },
        {"conversation_id": "conversationId", "title": "title"},
        parent="parentMessageId",
    ),
    Product(
        "Open WebUI chats",
        ("chat.history.messages chat.messages history.currentId",),
        "chat.history.messages chat.messages history.messages",
        {
            **{key: key for key in ("id", "role", "content", "timestamp", "model")},
            "feedback": "annotation.rating",
            "passages": "sources[*].document citations[*].document",
            "passage_names": "sources[*].metadata[*].name citations[*].metadata[*].name",
        },
        {"conversation_id": "id", "title": "title"},
        parent="parentId",
        kept="chat.history.currentId history.currentId",
    ),
    Product(
        "Bedrock invocation logs",
        ("schemaType input.inputBodyJson", "modelId"),
        "input.inputBodyJson.messages input.inputBodyJson.prompt",
        cells={"id": "requestId", "timestamp": "timestamp", "model": "modelId"},
        holds="request",
        reply=_under(
            "output.outputBodyJson",
            ".output.message .content .choices[0].message .generation .completion"
            " .outputs[0].text [*].delta.text [*].choices[0].delta.content [*].generation",
        ),
    ),
    Product(
        "Vertex AI logs",
        ("full_request",),
        "full_request.contents full_request.messages",
        cells={"id": "request_id", "timestamp": "logging_time", "model": "model"},
        holds="request",
        reply=_under(
            "full_response",
            ".candidates[0].content .content [*].candidates[0].content.parts[0].text",
        ),
    ),
    Product(
        "n8n chat histories",
        (_SESSION, "message.type"),
        "message",
        cells={"conversation_id": _SESSION, "timestamp": _TIME},
        holds="message",
        order="id",
    ),
    Product(
        "JSONL messages",
        (_SESSION, "role sender speaker", "content text message"),
        "",
        cells={"conversation_id": _SESSION},
        holds="message",
        order=_TIME,
    ),
)

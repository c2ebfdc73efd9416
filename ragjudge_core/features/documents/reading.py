"""The text of a document, from its bytes."""

import io
import re
import threading
import unicodedata
import zipfile
from contextlib import closing
from html.parser import HTMLParser
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import NamedTuple

import regex

from ragjudge_core.datasets.files import detect_encoding
from ragjudge_core.datasets.limits import MB
from ragjudge_core.errors import needs_extra

EXTENSIONS = ("txt", "text", "md", "markdown", "html", "htm", "pdf", "docx")
MAX_BYTES = 50 * MB
MAX_WORD_XML = 20 * MB  # Unpacked, without pictures.
MAX_PAGES = 5_000

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # Word also wraps an encrypted docx in this container.
_OPENS_PAGE = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\xad\u200b\ud800-\udfff\ufeff\ufffe]")
# A full line that stops inside a sentence, in a script with no spaces between words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー、，]"
_WRAPPED = regex.compile(rf"(?<=[^\r\n]{{20}})(?<={_UNSPACED})\r\n(?={_UNSPACED})")
_pdfium_in_use = threading.Lock()  # PDFium is not safe in threads.


class Unreadable(Exception):
    """The message continues "manual.pdf was skipped: it ..."."""


class Content(NamedTuple):
    text: str
    scanned_pages: int = 0  # These pages are missing from the text.


def read(name: str, data: bytes) -> Content:
    extension = PurePath(name).suffix.lower().removeprefix(".")
    if extension not in EXTENSIONS:
        raise Unreadable("is not a txt, Markdown, HTML, PDF or Word (docx) file. Save it as one.")
    if len(data) > MAX_BYTES:
        raise Unreadable(f"is larger than the limit of {MAX_BYTES // MB} MB. Split it.")
    if not data:
        raise Unreadable("is empty.")
    if extension == "pdf" or data.startswith(b"%PDF-"):
        content = _pdf(data)
    elif extension == "docx" or data.startswith((b"PK\x03\x04", _OLD_OFFICE)):
        content = Content(visible_text(_word_as_html(data)))
    else:
        text = _decode(data)
        is_page = extension in ("html", "htm") or _OPENS_PAGE.match(text)
        content = Content(visible_text(text) if is_page else text)
    if text := _clean_text(content.text):
        return content._replace(text=text)
    if content.scanned_pages:
        raise Unreadable("is a scan, with pictures but no text. Put it through OCR first.")
    raise Unreadable("has no text.")


def _clean_text(text: str) -> str:
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, text.splitlines()))).strip()


def _decode(data: bytes) -> str:
    if (encoding := detect_encoding(data)) is None:
        raise Unreadable("does not hold text. Save it again as UTF-8 text.")
    return data.decode(encoding, errors="replace")


def _pdf(data: bytes) -> Content:
    pdfium = _import_extra("pypdfium2")
    texts, scanned = [], 0
    try:
        with _pdfium_in_use, closing(pdfium.PdfDocument(data)) as document:
            if len(document) > MAX_PAGES:
                raise Unreadable(f"has more than the limit of {MAX_PAGES:,} pages. Split it.")
            for page in document:
                with closing(page):
                    texts.append(page.get_textpage().get_text_range())
                    if not texts[-1].strip():
                        scanned += any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable("is encrypted. Save a copy without the password.") from None
        raise Unreadable("is damaged, or is not a PDF. Export it again.") from None
    return Content(_WRAPPED.sub("", "\n\n".join(texts)), scanned)


def _word_as_html(data: bytes) -> str:
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("is encrypted. Save a copy without the password.")
        raise Unreadable("is an old .doc file. Save it as docx.")
    mammoth = _import_extra("mammoth")
    file = io.BytesIO(data)
    try:
        with zipfile.ZipFile(file) as archive:
            parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        if sum(part.file_size for part in parts) <= MAX_WORD_XML:
            return str(mammoth.convert_to_html(file, convert_image=lambda image: []).value)
    except Exception as error:  # Whatever its zip and XML parsers raise.
        raise Unreadable("is damaged, or is not a Word file. Save it again as docx.") from error
    raise Unreadable(f"unpacks to more than the limit of {MAX_WORD_XML // MB} MB. Split it.")


def _import_extra(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise Unreadable(needs_extra("is of a kind that", "documents")) from None


_HIDDEN_TAGS = re.compile(r"script|style|template|noscript|svg|nav|xml|rt")
_BLOCK = re.compile(
    r"p|div|h[1-6]|title|[oud]l|pre|blockquote|section|article|header|footer|main|aside|hr"
    r"|figure|details|form|address"
)
_LINE = re.compile(r"br|li|d[td]|caption|figcaption|summary|option")
_ROW, _CELL = "\x1e", "\x1f"  # These hold a table's shape until the breaks in it are gone.


def visible_text(markup: str) -> str:
    page = _TextExtractor()
    page.feed(markup)
    page.close()
    text = "".join(page.parts)
    rows = (" | ".join(cell.strip() for cell in row.split(_CELL)) for row in text.split(_ROW))
    return "\n".join(re.sub(" +", " ", line).strip() for line in "\n".join(rows).split("\n"))


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_tags: list[str] = []
        self._preformatted = False
        self._cells = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if _HIDDEN_TAGS.fullmatch(tag):
            self._hidden_tags.append(tag)
        elif tag in ("table", "tr"):
            self._cells = 0
            self.parts.append(_ROW)
        elif tag in ("td", "th"):
            self.parts.append(_CELL if self._cells else "")
            self._cells += 1
        elif _LINE.fullmatch(tag):
            self.parts.append("\n")
        elif _BLOCK.fullmatch(tag):
            self.parts.append("\n\n")
        self._preformatted |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden_tags:
            del self._hidden_tags[self._hidden_tags.index(tag) :]
        elif tag == "table":
            self.parts.append(2 * _ROW)
        elif _BLOCK.fullmatch(tag):
            self.parts.append("\n\n")
        self._preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self._hidden_tags:
            self.parts.append(data if self._preformatted else re.sub(r"\s+", " ", data))

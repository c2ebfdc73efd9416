"""An upload may link to a file on the server. That file is never opened."""

import io
import sys
import zipfile

import pytest

from ragjudge_core.features.documents.reading import read
from tests.support.documents import word

RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
DRAWING = "http://schemas.openxmlformats.org/drawingml/2006"
PICTURE = (
    f'<w:p><w:r><w:drawing><wp:inline><a:graphic xmlns:a="{DRAWING}/main"><a:graphicData>'
    f'<pic:pic xmlns:pic="{DRAWING}/picture"><pic:blipFill><a:blip r:link="linked"/>'
    "</pic:blipFill></pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r></w:p>"
)
opened = []
sys.addaudithook(lambda event, about: event == "open" and note(about[0]))


def note(path):
    if "private-note" in str(path):
        opened.append(path)


def word_with(*edits):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(word("Public."))) as plain, zipfile.ZipFile(out, "w") as made:
        parts = {name: plain.read(name) for name in plain.namelist()}
        for name, old, new in edits:
            assert old.encode() in parts[name]
            parts[name] = parts[name].replace(old.encode(), new.encode(), 1)
        for name, data in parts.items():
            made.writestr(name, data)
    return out.getvalue()


def linked_picture(uri):
    link = (
        f'<Relationship Id="linked" Type="{RELATION}/image" Target="{uri}" TargetMode="External"/>'
    )
    return "a.docx", word_with(
        ("word/document.xml", "<w:sectPr", f"{PICTURE}<w:sectPr"),
        ("word/_rels/document.xml.rels", "</Relationships>", f"{link}</Relationships>"),
    )


def linked_entity(uri):
    doctype = f'<!DOCTYPE w:document [<!ENTITY linked SYSTEM "{uri}">]>'
    return "a.docx", word_with(
        ("word/document.xml", "<w:document", f"{doctype}<w:document"),
        ("word/document.xml", "Public.", "Public.&linked;"),
    )


def linked_html(uri):
    tags = f'<link href="{uri}"><img src="{uri}"><iframe src="{uri}"></iframe><object data="{uri}">'
    return "a.html", f"<p>Public.</p>{tags}".encode()


@pytest.mark.parametrize("upload", [linked_picture, linked_entity, linked_html])
def test_file_that_a_document_links_is_not_opened(tmp_path, upload):
    opened.clear()
    (private := tmp_path / "private-note.png").write_text("Confidential.")
    assert opened.pop()  # The hook sees an opening.
    content = repr(read(*upload(private.as_uri())))
    assert ("Public." in content, "Confidential" in content, opened) == (True, False, [])

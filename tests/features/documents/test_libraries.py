import io
import sys
import zipfile

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.features.demo import Demo
from ragjudge_core.features.documents import reading
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.documents.reading import Unreadable, read
from ragjudge_core.records import Search, System
from ragjudge_core.terminal import files
from tests.support.documents import SCAN, pdf, word

GOOD = ("good.txt", b"Refunds take five days.")
JAPANESE = "返品は商品の到着から三十日以内であれば受け付けております。送料は当社が負担します。"
PAGE = """<html><head><style>p {}</style><script>let a = "<p>";</script></head><body>
<nav>Home</nav><h1>Fees &amp; costs</h1><p>It is
  <b>fr</b>ee.<br>Really.<table><tr><th>Plan<th>Price<tr><td><p>Pro</p><td><p>$9</p></table>End"""


def zipped(name, data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return file.getvalue()


READABLE = {
    "windows.TXT": ("Café £5.\r\n\r\n\r\nNext.\r\n".encode("utf-16"), "Café £5.\n\nNext."),
    "terminal.txt": (b"\x1b[32mOK\x1b[0m" + b" word" * 60, "OK" + " word" * 60),
    "shift-jis.txt": (JAPANESE.encode("cp932"), JAPANESE),
    "notes.md": (b"\xef\xbb\xbf# Fees\n\nIf a < b, <none>.", "# Fees\n\nIf a < b, <none>."),
    "page.html": (
        PAGE.encode(),
        "Fees & costs\n\nIt is free.\nReally.\n\nPlan | Price\nPro | $9\n\nEnd",
    ),
    "two.pdf": (pdf("One.", "Two."), "One.\n\nTwo."),
    "wrapped.pdf": (pdf(f"{JAPANESE[:24]}\n{JAPANESE[24:]}", font="HeiseiMin-W3"), JAPANESE),
    "table.docx": (
        word("Fees <b>", [["Plan", "Price"], ["Pro", "$9"]], JAPANESE),
        f"Fees <b>\n\nPlan | Price\nPro | $9\n\n{JAPANESE}",
    ),
}
UNREADABLE = {
    "scan.pdf": (pdf(SCAN), "is a scan"),
    "locked.pdf": (pdf("Secret.", encrypt="password"), "is encrypted"),
    "cut.pdf": (pdf("One.")[:300], "is damaged"),
    "cut.docx": (word("One.")[:300], "is damaged"),
    "sheet.docx": (zipped("xl/workbook.xml", "<a/>"), "is not a Word file"),
    "huge.docx": (zipped("word/document.xml", bytes(reading.MAX_WORD_XML + 1)), "limit of 20 MB"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
    "old.docx": (b"\xd0\xcf\x11\xe0", "old .doc"),
    "empty.txt": (b"", "is empty"),
    "blank.html": (b"<script>draw()</script>", "has no text"),
    "binary.txt": (bytes(range(256)) * 4, "does not hold text"),
    "photo.png": (b"\x89PNG", "is not a txt"),
}


@pytest.mark.parametrize("name", READABLE)
def test_each_format_gives_its_text(name):
    data, text = READABLE[name]
    assert read(name, data).text == text


@pytest.mark.parametrize("name", UNREADABLE)
def test_bad_document_is_named_and_the_rest_go_on(workspace, name):
    data, cause = UNREADABLE[name]
    library, [problem] = Libraries(workspace).add("Help", [(name, data), GOOD])
    assert library.documents == ["good.txt"]
    assert problem.message.startswith(f"{name} was skipped")
    assert cause in problem.message


def test_scanned_pages_among_others_are_told_of(workspace):
    library, [problem] = Libraries(workspace).add("Help", [("a.pdf", pdf("One.", SCAN, ""))])
    assert library.documents == ["a.pdf"]
    assert "a.pdf has scanned pages, which were left out: 1." in problem.message


def test_nothing_is_stored_when_nothing_can_be_read(workspace):
    with pytest.raises(UserError, match=r"scan\.pdf was skipped"):
        Libraries(workspace).add("Help", [("scan.pdf", pdf(SCAN))])
    assert Libraries(workspace).all() == []


def test_missing_reader_gives_an_install_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(Unreadable, match=r"\[documents\]"):
        read("a.pdf", pdf("One."))


def test_documents_with_one_name_are_told_apart(workspace):
    library, _ = Libraries(workspace).add("Help", [GOOD, GOOD, ("good.txt", b"Other.")])
    assert library.documents == ["good.txt", "good.txt (2)"]


def test_folder_is_walked_and_stored_once(workspace, tmp_path, capsys):
    folder = tmp_path / "help"
    for name in ("a.md", "deep/b.txt", ".git/c.txt", "~$lock.docx", "broken.pdf"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("Some words.")
    first = files.library(workspace, folder)
    assert first.documents == ["a.md", "deep/b.txt"]
    assert capsys.readouterr().err.startswith("broken.pdf was skipped")
    assert files.library(workspace, folder) == first
    (folder / "a.md").write_text("Other words.")
    assert files.library(workspace, folder).id != first.id


def test_library_in_use_is_not_deleted(workspace):
    library, _ = Libraries(workspace).add("Help", [GOOD])
    system = System(name="Search", kind="documents", search=Search(library_id=library.id))
    system = workspace.systems.save(system)
    with pytest.raises(UserError, match="The system Search"):
        Libraries(workspace).delete(library.id)
    workspace.systems.delete(system.id)
    with pytest.raises(UserError, match="restored from the trash"):
        Libraries(workspace).delete(library.id)
    workspace.trash.empty()
    dataset = Demo(workspace).dataset()
    run = workspace.store.runs.add(
        name="Open",
        creator="",
        origin="page",
        dataset_id=dataset.id,
        size=1,
        checks=[],
        system=system,
    )
    with pytest.raises(UserError, match="The run Open"):
        Libraries(workspace).delete(library.id)
    workspace.store.runs.move(run.id, "completed", only_from=["queued"])
    Libraries(workspace).delete(library.id)
    assert Libraries(workspace).all() == []
    workspace.trash.restore(*workspace.trash.all())
    assert Libraries(workspace).all() == [library]
    Libraries(workspace).delete(library.id)
    workspace.trash.empty()
    with pytest.raises(UserError, match="deleted"):
        Libraries(workspace).get(library.id)

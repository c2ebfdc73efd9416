from tests.support.browser import choose, fill, press, see, visit
from tests.support.documents import SCAN, pdf, word


def test_uploaded_documents_are_searched_and_a_scan_is_named(page, url):
    visit(page, f"{url}/system", "Add a system")
    choose(page, "Kind", "A search over your documents")
    see(page, "Upload documents")
    files = {"refunds.docx": word("Refunds take five days."), "scan.pdf": pdf(SCAN)}
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    )
    see(page, "scan.pdf")
    press(page, "Add the documents")
    see(page, "scan.pdf was skipped")
    fill(page, "Name", "Help")
    fill(page, "Test question", "How long is a refund?")
    press(page, "Save and test")
    see(page, "Refunds take five days.")

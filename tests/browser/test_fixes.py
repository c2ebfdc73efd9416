from playwright.sync_api import expect

from ragjudge_core.records import CODE, Passage, Sample
from tests.support.browser import choose, fill, press, see, visit
from tests.support.product import evaluate
from tests.support.topics import SHOP, asking


def test_a_cause_lists_its_rows_and_opens_them(page, url, workspace, llm):
    right = [Passage(text="Refunds take five days.")]
    faults = [("fine", "Five days.", right)] * 6 + [("billing", "Soon.", [Passage(text="Hi.")])] * 5
    faults += [("fine", "I do not know.", right)] * 2
    samples = [
        Sample(
            row=n + 1,
            query=f"Question {n + 1}?",
            answer=answer,
            contexts=contexts,
            reference="Five days.",
            reference_contexts=right,
            category=category,
        )
        for n, (category, answer, contexts) in enumerate(faults)
    ]
    run = evaluate(workspace, samples, ["token_f1", "recall"], llm)
    visit(page, f"{url}/results?run={run.id}", "7 of 13 rows have a problem")
    see(page, "too few rows to group")
    page.get_by_role("link", name="It declined what it should have answered 2 rows").click()
    see(page, "1 of 2")
    expect(page.locator(".st-key-open-row")).to_contain_text("Question 12?")
    visit(page, f"{url}/runs", "Click a run")
    expect(page.get_by_test_id("glide-cell-2-0")).to_have_text("54")


def test_topics_appear_unasked_and_are_renamed_merged_and_read(page, url, workspace):
    samples = [x.replace(answer="Ten.", reference="Five.", contexts=[]) for x in asking(*SHOP)]
    run = evaluate(workspace, samples, ["exact_match"], CODE)
    visit(page, f"{url}/results?run={run.id}", "Rename or merge")
    press(page, "Rename or merge")
    fill(page, "Name", "*Orders*")
    press(page, "Rename", page.get_by_role("dialog"))
    see(page, "1. *Orders*")
    press(page, "Rename or merge")
    choose(page, "Merge it into", "Gift, vouchers")
    press(page, "Merge", page.get_by_role("dialog"))
    see(page, "16 of 16 questions")
    page.get_by_role("link", name="password resets").first.click()
    see(page, "1 of 8")
    page.go_back()
    page.get_by_role("link", name="Gift, vouchers 16 of 16").click()
    see(page, "1 of 16")

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pages._shared.row_detail import answer_html
from ragjudge_core.records import Span

TAGS = "p|ul|ol|li|table|thead|tbody|tr|th|td|strong|code|pre|br|hr|h6|blockquote"


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (
            "3. **One**\n4. Two",
            '<ol><li value="3"><strong>One</strong></li><li value="4">Two</li></ol>',
        ),
        ("2*3*4 __a__ $5-$6", "<p>2*3*4 __a__ $5-$6</p>"),
        ("[a](http://b) ![c](d) <i>", "<p>[a](http://b) ![c](d) &lt;i&gt;</p>"),
        ("|a|\n|-|\n|b|lost|", None),
    ],
)
def test_lists_are_laid_out_and_all_else_stays_text(answer, shown):
    assert answer_html(answer, []) == shown


def test_a_mark_keeps_its_place_in_a_table():
    answer = "|Plan|Price|\n|-|-|\n|Pro|Pro costs $5|"
    start = answer.index("Pro costs")
    mark = (Span(field="answer", start=start, end=start + 9), "unsupported")
    assert re.search(
        r"<td>Pro</td><td><mark [^>]+>Pro costs</mark> \$5", answer_html(answer, [mark])
    )


@given(
    st.lists(st.sampled_from([*"ab|-*`#><&\n ", "1. ", "```", "**", "<a>", "|-|\n"])).map("".join)
)
def test_no_letter_is_lost_and_no_tag_is_the_answers_own(answer):
    if shown := answer_html(answer, []):
        words = re.sub(rf'</?({TAGS})( value="\d+")?>', "", shown)
        assert "<" not in words
        if "```" not in answer:  # A block of code does not show its language.
            assert re.findall("[ab]", html.unescape(words)) == re.findall("[ab]", answer)

"""The blocks in which models and chat products show their reasoning and tool calls."""

import regex

_NAME = r"(?:(?:seed:)?think(?:ing)?|thoughts?|reasoning|reflection|scratchpad|analysis)"
_OPEN = rf"[<◁]\|?(?:begin_of_|start_)?(?P<name>{_NAME})(?:\s++[\w-]++=[^<>]*+)?\|?[>▷]"
_CLOSE = r"[<◁]\|?(?:/|end_of_|end_){name}\|?[>▷]"
THINKING = regex.compile(
    rf"""{_OPEN} .*? (?:{_CLOSE.format(name="(?P=name)")}|\Z)
    | \[(?P<name>think(?:ing)?)\] .*? (?:\[/(?P=name)\]|\Z)
    | <details\b (?:[^<>]*?\btype=\W{{0,2}}(?:reasoning|tool_calls|code_interpreter)
                  | [^<>]*+>\s*+<summary>\W*+(?:thinking|thought\b|思考))
      .*? (?:</details>|\Z)
    # OpenAI's harmony format, with its control tokens and without them.
    | <\|channel\|?>(?:analysis|commentary|thought)
      .*? (?:<\|(?:end|call)\|>|<channel\|>|(?=<\|channel\|>)|\Z)
    | \Aanalysis .*? assistantfinal
    | <\|start\|>\w*+ | <\|channel\|>final | <\|\w++\|>
    # Some chat templates open the block themselves, so the answer holds only its end.
    | \A (?:(?!{_OPEN}).)*? {_CLOSE.format(name=_NAME)}""",
    regex.IGNORECASE | regex.DOTALL | regex.VERBOSE,
)


def without_thinking(text: str) -> str:
    """Blank out a model's reasoning, so that the rest of the text keeps its positions."""
    return THINKING.sub(lambda block: "\n" * len(block[0]), text)

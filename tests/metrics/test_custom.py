import json

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange import metric_files
from ragjudge_core.metrics import catalogue, custom
from ragjudge_core.records import Level, Metric

GOOD = Metric(
    name="tone",
    title="tone",
    instructions="{{prediction}}",
    levels=[Level(label="Bad", value=0), Level(label="Good", value=1)],
)


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"name": ""}, "name", "Give the metric a name"),
        ({"name": "Builtin.correctness"}, "name", "built-in"),
        ({"instructions": "Is it good?"}, "instructions", "no variable"),
        ({"instructions": "{{predicton}}"}, "instructions", "Did you mean {{prediction}}"),
        ({"levels": GOOD.levels[:1]}, "levels", "at least two"),
        ({"levels": [*GOOD.levels, Level(label="Other")]}, "levels", "Some levels have a number"),
        ({"levels": [*GOOD.levels, Level(label="good", value=2)]}, "levels", "the label"),
        ({"levels": [*GOOD.levels, Level(label="Fine", value=1)]}, "levels", "the number 1"),
        ({"levels": [*GOOD.levels, Level(label="", value=2)]}, "levels", "Level 3 has no label"),
    ],
)
def test_each_problem_is_tied_to_its_field(change, field, words):
    problems = custom.problems(GOOD.replace(**change))
    assert list(problems) == [field]
    assert words in problems[field]


@pytest.mark.parametrize("starter", catalogue.starters(), ids=lambda metric: metric.name)
def test_starters_can_be_saved_as_they_are(starter):
    assert custom.problems(starter) == {}


def definition(*ratings, key="name"):
    scale = [{"definition": text, "value": value} for text, value in ratings]
    inner = {key: "tone", "instructions": "Café {{prediction}}", "ratingScale": scale}
    return json.dumps({"customMetricDefinition": inner}, ensure_ascii=False)


@pytest.mark.parametrize("key", ["name", "metricName"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bedrock_json_is_read_with_either_name_key(key, encoding):
    ratings = [
        ("N/A", {"floatValue": -1}),
        ("Poor", {"floatValue": 0}),
        ("Good", {"floatValue": 3}),
    ]
    metric = metric_files.from_json(definition(*ratings, key=key).encode(encoding), "m.json")
    assert (metric.name, metric.instructions, metric.bounds) == (
        "tone",
        "Café {{prediction}}",
        (0, 3),
    )
    assert metric.levels[0].not_applicable


def test_minus_one_is_an_ordinary_level_unless_it_says_otherwise():
    text = definition(("Negative", {"floatValue": -1}), ("Positive", {"floatValue": 1}))
    assert metric_files.from_json(text.encode(), "m.json").bounds == (-1, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"name":\n oops}', "line 2"),
        ("", "is empty"),
        ("[1]", "top level"),
        ('{"name": "x"}', "instructions"),
        ("[" * 100_000, "nested deeper"),
        (definition(("Odd", {})), "exactly one"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_is_refused_with_its_place(text, words):
    with pytest.raises(UserError, match=words):
        metric_files.from_json(text.encode(), "m.json")


def test_column_is_a_variable_only_if_a_dataset_has_it():
    draft = GOOD.replace(instructions="{{prediction}} {{Customer tier}}")
    assert custom.finish(draft, ["Customer tier"]).needs == ["answer", "column:Customer tier"]
    assert (
        "Did you mean {{customer tier}}"
        in custom.problems(draft, ["customer tier"])["instructions"]
    )


def test_column_name_for_the_answer_suggests_its_variable():
    assert (
        "{{prediction}}?"
        in custom.problems(GOOD.replace(instructions="{{answer}}"))["instructions"]
    )


@pytest.mark.parametrize("key", ["name", "metricName"])
@pytest.mark.parametrize(
    "ratings",
    [
        [("N/A", {"floatValue": -1}), ("Poor", {"floatValue": 1}), ("Good", {"floatValue": 10})],
        [("It is fine.", {"stringValue": "Pass"}), ("It is not.", {"stringValue": "Fail"})],
    ],
)
def test_imported_metric_is_exported_as_it_came(ratings, key):
    text = definition(*ratings, key=key)
    metric = metric_files.from_json(text.encode(), "m.json")
    assert json.loads(metric_files.to_json(metric, key)) == json.loads(text)
    assert metric_files.export_warnings(metric) == []


def test_export_keeps_the_levels_definitions():
    metric = catalogue.starters()[0]
    again = metric_files.from_json(metric_files.to_json(metric, "name"), "m.json")
    assert all(level.definition in again.instructions for level in metric.levels)
    assert again.bounds == metric.bounds


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "our tone"}, "no spaces"),
        ({"instructions": "{{prediction}}" + "x" * 5000}, "5,000"),
        ({"instructions": "{{prediction}} {{tier}}"}, "cannot fill {{tier}}"),
        ({"instructions": "{{prompt}}"}, "needs {{prediction}}"),
        ({"levels": [Level(label=f"L{n}", value=n) for n in range(11)]}, "10 levels"),
        ({"levels": [Level(label="a", definition="x" * 101), Level(label="b")]}, "100 characters"),
    ],
)
def test_export_warns_of_each_of_bedrocks_limits(change, words):
    (warning,) = metric_files.export_warnings(GOOD.replace(**change))
    assert words in warning

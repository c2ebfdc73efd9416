"""Datasets in and results out, for scripts that have no S3."""

from pydantic import Field
from starlette.responses import JSONResponse, Response

from ragjudge_core.api.endpoints import Call
from ragjudge_core.reports.exports import FORMATS
from ragjudge_core.workspace.bedrock_jobs.places import HERE
from ragjudge_core.workspace.bedrock_jobs.shapes import Shape, refusal
from ragjudge_core.workspace.names import LONGEST

SHOWN_WARNINGS = 20
MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class _Upload(Shape):
    name: str = Field(min_length=1, max_length=LONGEST)


class _Download(Shape):
    format: str = "jsonl"


def upload(call: Call) -> Response:
    warnings: list[str] = []

    def warn(message: str) -> None:
        if len(warnings) < SHOWN_WARNINGS:
            warnings.append(message)

    dataset = call.workspace.bedrock_jobs.add_dataset(
        _Upload.read(call.query).name, call.body, warn
    )
    return JSONResponse({"uri": HERE + dataset.id, "rows": dataset.size, "warnings": warnings}, 201)


def summary(call: Call) -> Response:
    run = call.workspace.runs.get(call.path["run"])
    return JSONResponse(call.workspace.results.as_json(run))


def results(call: Call) -> Response:
    format = _Download.read(call.query).format
    if format not in FORMATS:
        raise refusal("format", f"It should be one of: {', '.join(FORMATS)}.")
    run, extension = call.workspace.runs.get(call.path["run"]), FORMATS[format].extension
    headers = {
        "content-disposition": f'attachment; filename="{run.id}.{extension}"',
        "x-content-type-options": "nosniff",
    }
    data = call.workspace.results.export(run, format)
    return Response(data, headers=headers, media_type=MEDIA_TYPES[extension])

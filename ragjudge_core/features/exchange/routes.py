"""The routes that give a run's summary and its rows."""

from starlette.responses import JSONResponse, Response

from ragjudge_core.api.endpoints import Call, Endpoint
from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange.exports import FORMATS
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.review.corrections import Corrections

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def summary(call: Call) -> Response:
    run = call.workspace.runs.get(call.path["run"])
    return JSONResponse(Corrections(call.workspace).run_json(run))


def results(call: Call) -> Response:
    format = call.query.get("format", "jsonl")
    if format not in FORMATS or call.query.keys() - {"format"}:
        raise UserError(f"The only parameter is format, which is one of: {', '.join(FORMATS)}.")
    run, extension = call.workspace.runs.get(call.path["run"]), FORMATS[format].extension
    headers = {
        "content-disposition": f'attachment; filename="{run.id}.{extension}"',
        "x-content-type-options": "nosniff",
    }
    data = ResultFiles(call.workspace).export(run, format)
    return Response(data, headers=headers, media_type=MEDIA_TYPES[extension])


ENDPOINTS = [
    Endpoint("GET", "/runs/{run}", summary),
    Endpoint("GET", "/runs/{run}/results", results),
]

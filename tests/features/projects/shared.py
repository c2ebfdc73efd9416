"""What the tests of the whole store need to know of projects."""

from ragjudge_core.features.projects import otlp
from ragjudge_core.features.projects.alerts import Alerts
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.scoring import Scoring
from ragjudge_core.features.projects.trend import Trend
from tests.support.projects import MONDAY, day, project, score
from tests.support.traces import otlp_request

READS = {
    Projects: "all current named draft statuses has_traffic",
    Intake: "waiting noting_errors masked",
    Scoring: "settings progress",
    Alerts: "error",
}


def fill(workspace, *_):
    bot = project(workspace, zone="Asia/Tokyo", daily=3)
    score(bot, day(MONDAY, 2, bad=1))
    Trend.of_traffic(bot)
    Intake(bot).add_spans(otlp.read(otlp_request(1), otlp.PROTOBUF).parts, "otlp")


def contents(workspace):
    others = [each for each in Projects(workspace).all() if each.version]
    trends = [Trend.of_traffic(workspace.within(each.id)).days for each in others]
    return {"projects": others, "traffic": trends}

"""The studio's Try it, beside one call to the same judge.

python -m benchmarks.try_it
"""

import tempfile
import time
from statistics import median

from benchmarks.first_run import seconds
from ragjudge_core.records import Check
from ragjudge_core.settings import Settings
from ragjudge_core.workspace import Workspace
from tests.support.product import numbered_samples
from tests.support.stand_in import StandIn, obliging

with tempfile.TemporaryDirectory() as home, StandIn() as judge:
    judge.respond = lambda request: time.sleep(1) or obliging(request)
    workspace = Workspace(settings=Settings(home=home))
    draft = workspace.metrics.starters()[0]
    check = Check(metric=draft, judge=workspace.connections.judge("openai:m", judge.url))
    samples = numbered_samples(5)
    one = median(seconds(lambda: workspace.metrics.try_out(check, samples[:1])) for _ in range(3))
    five = median(seconds(lambda: workspace.metrics.try_out(check, samples)) for _ in range(3))
    print(f"One call: {one:.2f} s. Five rows: {five:.2f} s, {five / one:.2f} times that.")

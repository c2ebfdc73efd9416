"""Starting one run for each of several systems, with the same metrics and judges."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ragjudge_core.records import Check, Dataset, Estimate, Run, RunOptions, System
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.splitting import part_name
from ragjudge_core.workspace.use_cases import needs


class Together(Feature):
    def estimate(
        self,
        datasets: Sequence[Dataset],
        checks: Sequence[Check],
        options: RunOptions,
        system: System | None,
    ) -> Estimate:
        """Add up the runs' estimates. They share their judges, so their times add up too."""
        each = [self._workspace.runs.estimate(x, checks, options, system) for x in datasets]
        total = replace(each[0])
        for name in ("calls", "cached", "input_tokens"):
            setattr(total, name, sum(getattr(x, name) for x in each))
        for name in ("output_tokens", "cost", "seconds"):
            setattr(total, name, tuple(sum(getattr(x, name)[end] for x in each) for end in (0, 1)))
        return total

    @needs("editor")
    def start(
        self, name: str, datasets: Sequence[Dataset], checks: Sequence[Check], **settings: Any
    ) -> list[Run]:
        """Start a run of each dataset. With no `name`, each takes its dataset's."""
        runs = self._workspace.runs

        def named(dataset: Dataset) -> str:
            if not name or len(datasets) == 1:
                return name or runs.unused_name(dataset.name)
            return part_name(name, dataset.part[1] if dataset.part else dataset.name)

        return [runs.start(named(each), each, checks, **settings) for each in datasets]

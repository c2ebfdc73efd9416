"""Masking rows that were stored without masking, with all that runs have said of them."""

from ragjudge_core.datasets.masking import Masker, masked_output
from ragjudge_core.features.privacy.rewriting import Holder, holders, rewrite
from ragjudge_core.features.privacy.scores import masked_score
from ragjudge_core.records import ReadOptions, Row
from ragjudge_core.records.datasets import are_bare_questions
from ragjudge_core.store.database import wipe
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs


class EarlierRows(Feature):
    @needs("admin")
    def unmasked(self) -> list[Holder]:
        return [x for x in holders(self._store) if x.dataset.personal_data in (None, "kept")]

    @needs("admin")
    def mask(self) -> str:
        """Mask them all, and say what was found."""
        found, counts = self.unmasked(), Masker()
        for holder in found:
            holder.require_idle()
        for holder in found:
            counts.counts += self._mask(holder).counts
        wipe(self._store.engine, self._store.home)
        return counts.summary or "No personal detail was found."

    def _mask(self, holder: Holder) -> Masker:
        dataset, runs = holder
        options = dataset.layout or ReadOptions()
        # As on the way in, bare questions stay as typed, for a live system.
        as_typed = are_bare_questions(dataset.supplied) and all(run.system for run in runs)
        changed: dict[str, list[Row]] = {}
        for run in runs:
            masker, changed[run.id] = Masker(options), []
            for row in self._store.results.each_row(run):
                if mask := masker.mask_for(row.sample):
                    masked = mask.sample(row.sample)
                    scores = {
                        x: masked_score(mask, its, row.sample, masked)
                        for x, its in row.scores.items()
                    }
                    output = row.output and masked_output(row.output, row.sample, options)
                    changed[run.id].append(row.replace(scores=scores, output=output))
        masker, samples = Masker(options), holder.samples(self._store)
        dataset = dataset.replace(personal_data="as_typed" if as_typed else "masked")
        rows = samples if as_typed else map(masker.sample, samples)
        rewrite(self._store, Holder(dataset, runs), rows, changed)
        return masker

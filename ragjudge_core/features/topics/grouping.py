"""Sorting one run's rows into topics: those of earlier runs where they fit, and new ones."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.features.topics import clusters, naming
from ragjudge_core.features.topics.clusters import OTHER, Labels, Vectors, unit
from ragjudge_core.features.topics.store import StoredTopic, TopicStore
from ragjudge_core.metrics.text import is_english
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import (
    EMBEDDER,
    MULTILINGUAL_EMBEDDER,
    Model,
    Progress,
)
from ragjudge_core.records import FIRST_PROJECT, Run, RunFilter, Sample
from ragjudge_core.settings import usable_cores
from ragjudge_core.store import Store
from ragjudge_core.store.datasets import question_key
from ragjudge_core.store.locks import locked
from ragjudge_core.store.results import PAGE
from ragjudge_core.store.tables import new_id

MAX_CHARACTERS = 600  # Of each text, so that a pasted document stays cheap.
OPENING = 200  # An answer or a passage names its subject within this many characters.
BATCH = 100
LANGUAGE_SAMPLES = 100


class Subject(NamedTuple):
    """A follow-up says little by itself, so it is read with what came before and what it found.

    A first question is read alone, so that a wrong passage cannot move it to another topic.
    """

    question: str
    earlier_questions: str = ""
    earlier_answers: str = ""
    passages: str = ""

    @property
    def asked(self) -> str:
        return f"{self.earlier_questions} {self.question}"


def subject_of(sample: Sample) -> Subject:
    sample = Masker().sample(sample)  # Questions for a live system are stored as typed.
    question = sample.query[:MAX_CHARACTERS]
    if not sample.history:
        return Subject(question)
    return Subject(
        question,
        " ".join(turn.query[:OPENING] for turn in sample.history[-10:])[-MAX_CHARACTERS:],
        " ".join(turn.answer[:OPENING] for turn in sample.history[-3:] if turn.answer),
        " ".join(passage.text[:OPENING] for passage in (sample.contexts or [])[:2]),
    )


def model_for(subjects: Sequence[Subject]) -> Model:
    some = subjects[:LANGUAGE_SAMPLES]
    english = sum(is_english(each.asked) for each in some)
    return EMBEDDER if 2 * english >= len(some) else MULTILINGUAL_EMBEDDER


def embed(subjects: Sequence[Subject], model: Model, progress: Progress) -> Vectors:
    models = Models(progress)

    def vector(subject: Subject) -> Vectors:
        texts = [subject.question, *filter(None, subject[1:])]
        return unit(models.embed(texts, model).sum(axis=0))

    batches = []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for done in range(0, len(subjects), BATCH):
            progress(f"Reading questions: {done:,} of {len(subjects):,}", done / len(subjects))
            batches.append(np.array(list(pool.map(vector, subjects[done : done + BATCH]))))
    return np.concatenate(batches)


OTHER_NAME = "Other questions"
MAX_NAMED_FROM = 5000
MIN_POOL = 60  # Fewer questions than this make topics that mix subjects.


class Placed(NamedTuple):
    """Where a run's different questions fall among one family's topics."""

    family: str
    old: list[str]  # The ids of the first centres. The centres after them are new.
    centres: Vectors
    labels: Labels

    @property
    def joined(self) -> float:
        return float(np.mean((self.labels != OTHER) & (self.labels < len(self.old))))


def group(store: Store, run: Run, progress: Progress) -> None:
    key_at, by_key = _subjects(store, run)
    by_key = _of_other_days(store, run, MIN_POOL - len(by_key)) | by_key
    keys = sorted(by_key)  # Hashes, so their order is shuffled, and is not the file's.
    subjects = [by_key[key] for key in keys]
    model = model_for(subjects)
    rows = embed(subjects, model, progress)
    progress("Finding topics", 1)
    scope = model.repo if run.project == FIRST_PROJECT else f"{model.repo} {run.project}"
    saved = TopicStore(store.engine)
    # Two runs that were placed at once would each make their own topic of a new subject.
    with locked(store.engine, store.home / "topics.lock", wait=math.inf):
        known = [topic for topic in saved.all() if topic.scope == scope]
        family, old, centres, labels = _place(saved, run, known, keys, rows)
        labels = clusters.pruned(rows, labels, centres, len(old))
        asked, own = defaultdict(list), set(key_at)
        used = {label for key, label in zip(keys, labels.tolist(), strict=True) if key in own}
        for at, (label, subject) in enumerate(zip(labels.tolist(), subjects, strict=True)):
            if at < MAX_NAMED_FROM or label not in asked:
                asked[label].append(subject.asked)
        found = sorted(label for label in used if label >= len(old))
        taken = [topic.name for topic in known if topic.family == family]
        names = naming.from_words(asked, found, taken, english=model == EMBEDDER)
        ids = {OTHER: family, **dict(enumerate(old)), **{label: new_id() for label in found}}
        new = dict(zip(map(ids.__getitem__, found), names, strict=True))
        if not taken:
            new[family] = OTHER_NAME
        id_of = {
            key: ids[label] for key, label in zip(keys, labels.tolist(), strict=True) if key in own
        }
        saved.save(
            run.id,
            [StoredTopic(id, family, scope, name, id) for id, name in new.items()],
            [id_of[key] for key in key_at],
            {ids[label]: rows[labels == label].sum(axis=0).tobytes() for label in used},
        )


def _subjects(store: Store, run: Run) -> tuple[list[str], dict[str, Subject]]:
    """Give each row's key, and each key's subject. A question that is repeated is read once."""
    key_at: list[str] = []
    by_key: dict[str, Subject] = {}
    for start in range(0, run.size, PAGE):
        for sample in store.datasets.samples(run.dataset_id, start, min(PAGE, run.size - start)):
            key, subject = question_key(sample), subject_of(sample)
            by_key[key] = min(by_key.get(key, subject), subject)
            key_at.append(key)
    return key_at, by_key


def _of_other_days(store: Store, run: Run, wanted: int) -> dict[str, Subject]:
    """Give questions of the nearest traffic, to help find the topics of a quiet day."""
    found: dict[str, Subject] = {}
    if run.is_traffic and wanted > 0:
        days = store.within(run.project).runs.newest(wanted=RunFilter(is_traffic=True))
        for other in sorted(days, key=lambda each: abs(each.created - run.created))[1:]:
            if len(found) < wanted:
                rows = store.datasets.samples(other.dataset_id, 0, wanted)
                found |= {question_key(sample): subject_of(sample) for sample in rows}
    return found


def _place(
    saved: TopicStore, run: Run, known: list[StoredTopic], keys: list[str], rows: Vectors
) -> Placed:
    """Place the rows in the family that most of them join. An unrelated run starts its own."""
    family_of = {topic.id: topic.family for topic in known}
    sums: dict[str, dict[str, Vectors]] = defaultdict(dict)
    for id, vector in saved.centres():
        if (family := family_of.get(id, id)) != id:
            sums[family][id] = sums[family].get(id, 0) + np.frombuffer(vector, np.float32)
    recalled, placings = saved.recalled(run), []
    for family, its in sums.items():
        old = [topic.id for topic in known if topic.id in its]
        labels, centres = clusters.join(rows, clusters.unit(np.array([its[id] for id in old])))
        label_of = {family: OTHER} | {id: label for label, id in enumerate(old)}
        # A question that was asked before stays where it was.
        before = {key: id for x in reversed(recalled) for key, id in x.items() if id in label_of}
        labels = np.array(
            [
                label_of[before[key]] if key in before else x
                for key, x in zip(keys, labels, strict=True)
            ]
        )
        placings.append(Placed(family, old, centres, labels))
    best = max(placings, key=lambda placed: placed.joined, default=None)
    if best and (run.is_traffic or best.joined >= clusters.RELATED):
        return best
    labels, centres = clusters.join(rows, rows[:0])
    return Placed(new_id(), [], centres, labels)

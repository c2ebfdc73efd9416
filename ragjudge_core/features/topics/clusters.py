"""Finding groups among unit vectors. Nothing here is random. See docs/reference/what-to-fix.md."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Labels = NDArray[np.intp]

OTHER = -1  # The label of a row that fits no group.
MAX_TOPICS = 19  # One run has at most these, and its other questions.
MAX_FOUND = 18
MIN_SIZE = 3
MAX_RELATED = 5
MAX_CLUSTERED = 2000  # Groups are found among this many rows, and the rest go to the nearest.
NEIGHBOURS = 8
ROWS_FOR_A_GROUP = 7
CLEAR = 0.2  # Subjects with a silhouette this wide stand apart.
# Cosines. A row fits a centre, a group is the same as another, and a row is a stray.
FITS, SAME, STRAY = 0.5, 0.55, 0.2
ALIKE = 0.7  # Two groups that are found together, with centres this close, are one.
RELATED = 0.2  # This share of a run's rows must join a product's topics, for the run to.


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9))


def find(rows: Vectors) -> Vectors:
    """Give the centres of the groups among these rows, which must come in a shuffled order."""
    # Pages load the first too, and threads that enter SciPy by different modules break each other.
    import scipy.special  # noqa: F401
    from scipy.cluster.hierarchy import fcluster, linkage

    rows = rows[:MAX_CLUSTERED]
    if len(rows) < 2 * MIN_SIZE:
        return unit(rows.sum(axis=0, keepdims=True))[: int(len(rows) >= MIN_SIZE)]
    smooth = _with_neighbours(rows)
    tree = linkage(smooth, "ward")
    most = min(MAX_FOUND, len(rows) // MIN_SIZE)
    cuts = [_settled(smooth, fcluster(tree, n, "maxclust")) for n in range(1, most + 1)]
    widths = np.array([_silhouette(rows, labels) for labels in cuts])
    if widths.max() >= CLEAR:  # Take the fewest groups that do about as well as any.
        labels = cuts[np.argmax(widths >= 0.95 * widths.max())]
    else:  # Subjects run into each other, so small groups are the likeliest to hold only one.
        labels = cuts[min(most, len(rows) // ROWS_FOR_A_GROUP + 1) - 1]
    if labels.any():
        close = linkage(_sums(rows, labels), "complete", "cosine")
        labels = (fcluster(close, 1 - ALIKE, "distance") - 1).astype(np.intp)[labels]
    return unit(_sums(rows, labels))[np.bincount(labels) >= MIN_SIZE]


def join(rows: Vectors, old: Vectors) -> tuple[Labels, Vectors]:
    """Give each row a centre: one of `old`, or a new one, numbered after those.

    Rows that fit no old centre are grouped, and a group is new unless it is near an old one.
    """
    labels, closeness = _nearest(rows, old)
    loose = closeness < FITS
    found = find(rows[loose])
    centres = np.concatenate([old, found[_nearest(found, old)[1] < SAME]])
    nearest, closeness = _nearest(rows[loose], centres)
    labels[loose] = np.where(closeness < STRAY, OTHER, nearest)
    return labels, centres


def pruned(rows: Vectors, labels: Labels, centres: Vectors, old: int) -> Labels:
    """Give up the smallest groups if there are too many, and new ones of a row or two."""
    sizes = np.bincount(labels[labels != OTHER], minlength=len(centres))
    least = np.where(np.arange(len(centres)) < old, 1, MIN_SIZE)
    largest = np.argsort(-sizes, kind="stable")
    kept = largest[(sizes >= least)[largest]][:MAX_TOPICS]
    nearest, closeness = _nearest(rows, centres[kept])
    moved = np.where(closeness < STRAY, OTHER, np.append(kept, OTHER)[nearest])
    return np.where(np.isin(labels, [*kept, OTHER]), labels, moved)


def related(centres: Vectors) -> list[list[int]]:
    """List the sets of a few centres that may be one subject, each the join of two smaller."""
    import scipy.special  # noqa: F401
    from scipy.cluster.hierarchy import linkage

    if len(centres) < 3:
        return []
    sets = [[n] for n in range(len(centres))]
    for one, other, _, _ in linkage(centres, "average", "cosine"):
        sets.append(sets[int(one)] + sets[int(other)])
    return [each for each in sets if 1 < len(each) <= min(MAX_RELATED, len(centres) - 1)]


def _nearest(rows: Vectors, centres: Vectors) -> tuple[Labels, Vectors]:
    if not len(centres):
        return np.full(len(rows), OTHER), np.zeros(len(rows), np.float32)
    cosines = rows @ centres.T
    return cosines.argmax(axis=1), cosines.max(axis=1)


def _with_neighbours(rows: Vectors) -> Vectors:
    """Blend each row with those most like it, so that its subject outweighs its wording."""
    cosines = rows @ rows.T
    count = min(NEIGHBOURS, len(rows) // 10)
    least = np.sort(cosines, axis=1)[:, [-count - 1]]
    return unit((cosines * (cosines >= least)) @ rows)


def _settled(rows: Vectors, labels: NDArray[np.integer]) -> Labels:
    """Move rows to their nearest centre a few times, as k-means does."""
    for _ in range(10):
        labels = _nearest(rows, unit(_sums(rows, labels)))[0]
    return np.unique(labels, return_inverse=True)[1]


def _sums(rows: Vectors, labels: NDArray[np.integer]) -> Vectors:
    return np.array([rows[labels == label].sum(axis=0) for label in np.unique(labels)])


def _silhouette(rows: Vectors, labels: Labels) -> float:
    """Measure how much nearer rows are to their own group than to the next, from -1 to 1."""
    sizes, own = np.bincount(labels), (np.arange(len(rows)), labels)
    if len(sizes) == 1:
        return 0
    totals = sizes - rows @ _sums(rows, labels).T  # These add up a row's distances to each group.
    inside = totals[own] / np.maximum(sizes[labels] - 1, 1)
    totals[own] = np.inf
    outside = (totals / sizes).min(axis=1)
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-9)
    return float(np.mean(widths * (sizes[labels] > 1)))

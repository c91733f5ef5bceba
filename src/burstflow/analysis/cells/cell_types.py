"""Labelling simulated cells with a random forest that was trained on the real ones."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float, Int

from burstflow.data.course import TimeCourse
from burstflow.parallel import allowed_cores

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

_TREES = 100
_MOST_TRAINING_CELLS = 20_000
_CLUSTER_COUNTS = range(2, 9)
_MOST_CLUSTERED_CELLS = 2000


@dataclass(frozen=True)
class CellTypeClassifier:
    types: tuple[str, ...]
    real: Int[np.ndarray, " cells"]
    """Each real cell's index among the types."""
    predicted: Int[np.ndarray, " cells"]
    """The out-of-bag label of each training cell."""
    accuracy: float
    """The share of out-of-bag labels that are correct."""
    from_clusters: bool
    forest: RandomForestClassifier

    def shares(
        self, labels: Int[np.ndarray, "*groups cells"]
    ) -> Float[np.ndarray, "*groups types"]:
        return np.asarray((labels[..., None] == np.arange(len(self.types))).mean(axis=-2))

    def label(self, counts: Int[np.ndarray, "*groups genes"]) -> Int[np.ndarray, "*groups"]:
        features = np.log1p(counts, dtype=np.float32, order="C").reshape(-1, counts.shape[-1])
        # The forest's own method spends longer on handing out the trees than they take to vote.
        votes = sum(tree.predict_proba(features, check_input=False) for tree in self.forest)
        return np.asarray(self.forest.classes_[np.argmax(votes, axis=1)]).reshape(counts.shape[:-1])

    def memberships(
        self, counts: Int[np.ndarray, "*groups genes"]
    ) -> Float[np.ndarray, "*groups types"]:
        """Give each cell's label in one-hot form."""
        return np.eye(len(self.types))[self.label(counts)]


def train_classifier(course: TimeCourse, seed: int) -> CellTypeClassifier:
    from sklearn.ensemble import RandomForestClassifier

    rng = np.random.default_rng(seed)
    types, real = np.unique(name_cells(course, seed), return_inverse=True)
    training = np.sort(rng.permutation(len(real))[:_MOST_TRAINING_CELLS])
    forest = RandomForestClassifier(
        _TREES, oob_score=True, n_jobs=allowed_cores(), random_state=int(rng.integers(2**31))
    )
    forest.fit(np.log1p(course.counts[training], dtype=np.float32), real[training])
    predicted = forest.classes_[forest.oob_decision_function_.argmax(axis=1)]
    from_clusters = course.cells.cell_type is None
    return CellTypeClassifier(
        tuple(types.tolist()), real, predicted, forest.oob_score_, from_clusters, forest
    )


def name_cells(course: TimeCourse, seed: int) -> np.ndarray:
    """Give each real cell's stated type or, if the data have no types, its cluster."""
    return (
        _cluster_names(course, seed) if course.cells.cell_type is None else course.cells.cell_type
    )


def _cluster_names(course: TimeCourse, seed: int) -> np.ndarray:
    """Run k-means with the k of best silhouette, and number the clusters from early to late."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    features = np.log1p(course.counts / course.cells.depth[:, None], dtype=np.float32)
    subset = features[
        np.random.default_rng(seed).permutation(len(features))[:_MOST_CLUSTERED_CELLS]
    ]
    distinct = len(np.unique(subset, axis=0))
    fits = [
        KMeans(count, n_init=3, random_state=seed % 2**32).fit(subset)
        for count in _CLUSTER_COUNTS
        if count < distinct
    ]
    if not fits:
        return np.full(len(features), "cluster 1")
    best = max(fits, key=lambda fit: silhouette_score(subset, fit.labels_))
    cluster = best.predict(features)
    age = np.bincount(cluster, course.time_index) / np.bincount(cluster)
    return np.char.add("cluster ", (1 + np.argsort(np.argsort(age))).astype(str))[cluster]

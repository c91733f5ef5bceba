"""The counts of simulated cells, drawn so that paired runs differ as little as they can."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.analysis.perturbation.log_counts import mean_log_poisson


@dataclass(frozen=True)
class SequencedCells:
    """Poisson counts, with the means that they were drawn from."""

    expected: Float[np.ndarray, "*runs cells genes"]
    counts: Int[np.ndarray, "*runs cells genes"]

    def __getitem__(self, index: Any) -> SequencedCells:
        return SequencedCells(self.expected[index], self.counts[index])

    def mean_log_counts(
        self, depth_scale: np.ndarray | float = 1.0
    ) -> Float[np.ndarray, "*runs cells genes"]:
        """Give each cell's expected log1p counts, as if it were sequenced this much more deeply.

        A weak effect changes few counts, so drawn ones would bury it in their own noise.
        """
        return mean_log_poisson(self.expected * depth_scale)

    def recounted(self, expected: np.ndarray, rng: np.random.Generator) -> SequencedCells:
        """Draw Poisson counts with these means, changing the present counts as little as possible.

        A count becomes `Binomial(count, new / old)` where its mean falls, and
        `count + Poisson(new - old)` where it rises. Both are Poisson.
        """
        old, falls = self.expected, expected < self.expected
        kept = np.divide(expected, old, out=np.ones_like(expected), where=falls)
        counts = rng.binomial(self.counts, np.maximum(kept, 0))
        return SequencedCells(expected, counts + rng.poisson(np.maximum(expected - old, 0)))

    def with_genes_of(
        self, other: SequencedCells, genes: Bool[np.ndarray, " genes"]
    ) -> SequencedCells:
        """Replace only these genes. For the targeted ones, that is the effect with no network."""
        return SequencedCells(
            np.where(genes, other.expected, self.expected),
            np.where(genes, other.counts, self.counts),
        )


def sequence(expected: np.ndarray, rng: np.random.Generator) -> SequencedCells:
    return SequencedCells(expected, rng.poisson(expected))

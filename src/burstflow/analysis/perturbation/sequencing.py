"""The counts of simulated cells, drawn so that paired runs differ as little as they can."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.analysis.perturbation.log_counts import mean_log_poisson


@dataclass(frozen=True)
class SequencedCells:
    """Poisson counts, with the means that they were drawn from."""

    expected: Float[np.ndarray, "*runs cells genes"]
    draw: Callable[[], np.ndarray]
    """It gives the same counts in every call."""

    @cached_property
    def counts(self) -> Int[np.ndarray, "*runs cells genes"]:
        """These are drawn when first read, since the measures of genes need only the means."""
        return self.draw()

    def __getitem__(self, index: Any) -> SequencedCells:
        return SequencedCells(self.expected[index], lambda: self.counts[index])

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
        old, seed = self.expected, rng.integers(2**63)

        def draw() -> np.ndarray:
            own = np.random.default_rng(seed)
            kept = np.divide(expected, old, out=np.ones_like(expected), where=expected < old)
            counts = own.binomial(self.counts, np.maximum(kept, 0))
            return counts + own.poisson(np.maximum(expected - old, 0))

        return SequencedCells(expected, draw)

    def with_genes_of(
        self, other: SequencedCells, genes: Bool[np.ndarray, " genes"]
    ) -> SequencedCells:
        """Replace only these genes. For the targeted ones, that is the effect with no network."""
        return SequencedCells(
            np.where(genes, other.expected, self.expected),
            lambda: np.where(genes, other.counts, self.counts),
        )


def with_counts(expected: np.ndarray, counts: np.ndarray) -> SequencedCells:
    return SequencedCells(expected, lambda: counts)


def sequence(expected: np.ndarray, rng: np.random.Generator) -> SequencedCells:
    return with_counts(expected, rng.poisson(expected))

"""The data as inference sees them."""

from dataclasses import dataclass, replace

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.arrays import Array
from burstflow.model.conditions import Condition, Protocol
from burstflow.model.parameters import select


@dataclass(frozen=True)
class Snapshots:
    """Every cell of one group that shares a protocol, sorted by time."""

    counts: Float[np.ndarray, "genes cells"]
    depth: Float[np.ndarray, " cells"]
    sizes: Int[np.ndarray, " times"]
    times: Float[np.ndarray, " times"]
    """Hours since the first snapshot."""
    protocol: Protocol

    @property
    def spans(self) -> list[slice]:
        """The cells of each time."""
        return spans_of(self.sizes)


def spans_of(sizes: Int[np.ndarray, " times"]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]


class Gap(eqx.Module):
    """The stretch between two snapshots."""

    duration: Float[Array, "*gaps"]
    condition: Condition


class Panel(eqx.Module):
    """A random sample of the snapshots, padded to one width so that compiled code can scan it."""

    counts: Float[Array, "times genes width"]
    depth: Float[Array, "times width"]
    present: Bool[Array, "times width"]
    """False for padding, which comes last."""
    times: Float[Array, " times"]
    conditions: Condition
    """Row t holds over the gap that ends at time t."""

    @property
    def n_genes(self) -> int:
        return self.counts.shape[1]

    @property
    def gaps(self) -> Gap:
        return Gap(self.times[1:] - self.times[:-1], select(self.conditions, slice(1, None)))


def sample_panel(snapshots: Snapshots, most_cells: int, rng: np.random.Generator) -> Panel:
    """Take up to `most_cells` cells of each time."""
    # Rounding the width up lets similar datasets share compiled code.
    width = min(most_cells, -(-int(snapshots.sizes.max()) // 32) * 32)
    cells = np.stack(
        [span.start + np.resize(rng.permutation(span.stop - span.start), width)
         for span in snapshots.spans]
    )  # fmt: skip
    return Panel(
        counts=snapshots.counts[:, cells].transpose(1, 0, 2).astype(np.float32),
        depth=snapshots.depth[cells].astype(np.float32),
        present=np.arange(width) < snapshots.sizes[:, None],
        times=snapshots.times.astype(np.float32),
        conditions=snapshots.protocol.until(snapshots.times),
    )


def depth_quantiles(snapshots: Snapshots, n_values: int) -> Float[np.ndarray, "times values"]:
    """Depths of real cells, evenly spread over each time's distribution."""
    shares = (np.arange(n_values) + 0.5) / n_values
    return np.stack(
        [np.quantile(snapshots.depth[span], shares, method="nearest") for span in snapshots.spans]
    )


def hold_out(
    snapshots: Snapshots, share: float, rng: np.random.Generator
) -> tuple[Snapshots, Snapshots]:
    """The cells to learn from, and a random share of each time's cells to judge by."""
    n_held = np.ceil(share * snapshots.sizes).astype(int)
    held = np.concatenate(
        [rng.permutation(size) < n for size, n in zip(snapshots.sizes, n_held, strict=True)]
    )

    def part(chosen: np.ndarray, sizes: np.ndarray) -> Snapshots:
        return replace(
            snapshots,
            counts=snapshots.counts[:, chosen],
            depth=snapshots.depth[chosen],
            sizes=sizes,
        )

    return part(~held, snapshots.sizes - n_held), part(held, n_held)

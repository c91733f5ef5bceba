"""A simulation of the experiment as it was measured, with all its samples and treatments."""

from dataclasses import replace

import anndata as ad
import numpy as np

from burstflow.analysis.simulation import simulate_experiment
from burstflow.io.course import TimeCourse
from burstflow.io.groups import design_columns, each_group, group_name, treated_protocol
from burstflow.model.system import System
from burstflow.progress import Progress, silent


def replay_experiment(
    system: System,
    course: TimeCourse,
    n_cells: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> ad.AnnData:
    """`n_cells` at each of the course's times, in order of time.

    The course has the system's genes. Where it has a group that the system lacks, that group's
    sample stands in, or else the first.
    """
    design, times, groups = course.design, course.clock.times, list(each_group(course.design))
    sizes = np.array(
        [np.bincount(course.time_index[cells], None, len(times)) for *_, cells in groups]
    )
    wanted = np.diff(
        np.round(n_cells * sizes.cumsum(axis=0) / sizes.sum(axis=0)), axis=0, prepend=0
    )
    known = {one.name: one for one in system.samples + system.treated}
    parts, followed = [], 0
    for (sample, treatment, cells), counts in zip(groups, wanted.astype(int), strict=True):
        if not (most := counts.max()):
            continue
        nearest = known.get(design.samples[sample], system.samples[0])
        own = replace(system, samples=(known.get(group_name(course, sample, treatment), nearest),))
        protocol = treated_protocol(own.protocol, design.treatments[treatment])
        part = simulate_experiment(own, protocol, times[counts > 0], most, rng, progress=progress)
        kept = part.obs["lineage"].to_numpy() < np.repeat(counts[counts > 0], most)
        part.obs = part.obs.assign(
            lineage=followed + part.obs["lineage"],
            **design_columns(course, np.full(part.n_obs, cells[0])),
        )
        parts.append(part[kept])
        followed += most
    whole = ad.concat(parts, merge="first", uns_merge="first", index_unique="-")
    whole = whole[np.argsort(whole.obs["time"].to_numpy(), kind="stable")].copy()
    whole.obs_names = np.arange(whole.n_obs).astype(str)
    return whole

"""The paper's perturbations of real data, as they come out; and the time of a screen."""

import time

import burstflow as bf
from benchmarks.published import kameneva
from benchmarks.scoring import show, verdict


def cases() -> None:
    """Dnmt3a on Semrau; CHGA, STMN2, CHGB and HMGB2 on Kameneva."""
    model = bf.fit(bf.datasets.semrau())
    start = time.perf_counter()
    screen = model.screen("Neuroectoderm")
    verdict(
        f"seconds for Semrau's {len(screen)} conditions", time.perf_counter() - start, at_most=60
    )
    show("Semrau: effect on Neuroectoderm", screen.head(5))
    print(model.perturb(oe="Dnmt3a"))

    model = bf.fit(kameneva())
    print(model.perturb(ko="CHGA"), model.perturb(ko="CHGA", oe="STMN2"), sep="\n")
    screen = model.screen("sympathoblasts", n_cells=192).rename(index=lambda row: row + 1)
    named = screen[screen["gene"].isin(["CHGA", "STMN2", "CHGB", "HMGB2"])]
    show(f"Kameneva: rank among {len(screen)} conditions, by effect on sympathoblasts", named)

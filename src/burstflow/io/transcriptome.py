"""The measured genes that are not in the network."""

from dataclasses import dataclass

from scipy import sparse


@dataclass(frozen=True)
class OtherGenes:
    names: tuple[str, ...]
    """Distinct, and in alphabetical order."""
    counts: sparse.csr_array
    """Cells by genes, with the cells in the time course's order."""

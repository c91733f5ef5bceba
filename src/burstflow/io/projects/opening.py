"""Opening a project folder, and reading each of its files."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

import anndata as ad
import pandas as pd

from burstflow.errors import InputError
from burstflow.io.columns import columns_named, ignored_columns, tidy, to_labels, without_columns
from burstflow.io.files import existing_path, reading_as
from burstflow.io.formats.counts import CountMatrix, wider_genes
from burstflow.io.formats.opening import open_counts
from burstflow.io.genes import read_gene_list
from burstflow.io.projects.panel import PANEL, PANEL_GENES, read_panel
from burstflow.io.projects.perturbations import with_conditions, with_treatments
from burstflow.io.projects.project import Project
from burstflow.io.projects.workbook import WORKBOOK, with_workbook
from burstflow.io.tables import Table, read_grid
from burstflow.options import Location, ReadOptions

_ANNDATA, _TRANSCRIPTOME = "data.h5ad", "data_complete.h5ad"
_GENE_LIST, _TREATMENTS = "genes_list.txt", "KO_OV_inference.txt"
_CONDITIONS = ("KO_OV_list.txt", "KO_OV_simulate.txt")
_SCHEDULE, _PRIOR, _OTHER_PRIOR = (
    "stimulus_schedule.txt",
    "reference_network.csv",
    "ref_network.csv",
)


def open_project(data: ad.AnnData | Location, options: ReadOptions) -> Project:
    """Open a project folder. Any other data count as a project that holds only counts."""
    if (
        not isinstance(data, str | PathLike)
        or (folder := _data_folder(existing_path(data))) is None
    ):
        _refuse_ignored_sheets(options)
        return Project(open_counts(data, options), options)
    unused = {path.name: path for path in sorted(folder.iterdir()) if path.name[0] != "."}
    project = _with_obs_applied(_open_data(unused, options))
    if WORKBOOK in unused:
        project = with_workbook(project, unused.pop(WORKBOOK))
    else:
        _refuse_ignored_sheets(options)
        project = _with_text_files(project, unused)
    if "prior" not in options:
        if _has_text(unused.get(_PRIOR)):
            project = project.with_default(prior=unused.pop(_PRIOR))
        elif _has_text(other := folder.resolve().parent / "cardamomOT" / _OTHER_PRIOR):
            project = project.with_default(prior=other)
    if unused:
        files = ", ".join(map(_describe_file, unused.values()))
        project = project.with_note(f"Not used from {folder.name}: {files}.")
    return replace(project, found=replace(project.found, time_unit=project.found.time_unit or "h"))


def _refuse_ignored_sheets(options: ReadOptions) -> None:
    if options.get("ignore_sheet"):
        raise InputError(
            f"--ignore-sheet (ignore_sheet=) is for a project's {WORKBOOK}, and these data have "
            "none. To read one sheet of another workbook, name it as book.xlsx:Sheet."
        )


def _data_folder(path: Path) -> Path | None:
    folders = [path / "Data", path / "data"]
    if path.resolve().name.lower() == "data":
        folders.append(path)
    return next((f for f in folders if (f / _ANNDATA).exists() or (f / PANEL).exists()), None)


def _open_data(unused: dict[str, Path], options: ReadOptions) -> Project:
    """Read the counts, and take their files out of `unused`."""
    if _ANNDATA not in unused:
        found, stimulus = read_panel(unused.pop(PANEL), options)
        unused.pop(PANEL_GENES)
        # A schedule of its own says more than the panel's row for the stimulus.
        project = Project(found, options)
        return (
            project if _has_text(unused.get(_SCHEDULE)) else project.with_default(stimulus=stimulus)
        )
    found = open_counts(unused.pop(_ANNDATA), options)
    if _TRANSCRIPTOME in unused:
        found = _within_transcriptome(found, unused.pop(_TRANSCRIPTOME), options)
    return Project(found, options)


def _within_transcriptome(found: CountMatrix, path: Path, options: ReadOptions) -> CountMatrix:
    """Take the same cells' counts of all genes. The genes that were found stay the network."""
    whole = open_counts(path, {"round_counts": options.get("round_counts", False)})
    cells, genes = whole.obs.index, whole.var.index
    if not (cells.is_unique and found.obs.index.isin(cells).all()):
        raise InputError(f"{path} must have each cell of {_ANNDATA} once, under the same name.")
    if not found.var.index.isin(genes).all():
        raise InputError(f"{path} must have each gene of {_ANNDATA}, under the same name.")
    var, panel = wider_genes(whole.var, found.var)
    matrix = whole.matrix[cells.get_indexer(found.obs.index)]
    origin = f"{whole.origin} of {path.name}"
    return replace(found, matrix=matrix, var=var, panel=panel, origin=origin)


def _with_obs_applied(project: Project) -> Project:
    """Take up the columns that only CardamomOT gives a meaning, and leave out its test cells."""
    obs = without_columns(project.found.obs, ignored_columns(project.options))
    for column in columns_named(obs, ["lineage"]):
        if to_labels(column).value_counts().drop("", errors="ignore").max() > 1:
            project = project.with_default(clone_key=column.name)
    for column in columns_named(obs, ["network_condition"]):
        if len(set(to_labels(column).categories) - {""}) > 1:
            project = project.with_default(network_key=column.name)
    for column in columns_named(obs, ["split"]):
        is_test = (column.astype(str).map(tidy) == "test").to_numpy()
        project = project.without_cells(is_test, f"that obs[{column.name!r}] keeps for a test")
    return project


def _with_text_files(project: Project, unused: dict[str, Path]) -> Project:
    """Read the files that older projects have for a workbook, and take them out of `unused`."""
    if _has_text(unused.get(_SCHEDULE)) and "stimulus" not in project.options:
        project = project.with_default(stimulus=unused.pop(_SCHEDULE))
    if _has_text(unused.get(_TREATMENTS)) and not {"ko_key", "oe_key"} & project.options.keys():
        for table in _perturbation_tables(unused.pop(_TREATMENTS)):
            table.require(["sample_id", "dataset_id", "sample"])
            project = with_treatments(project, table)
    if _has_text(unused.get(_GENE_LIST)):
        project = replace(project, genes=tuple(read_gene_list(unused.pop(_GENE_LIST))))
    for name in _CONDITIONS:
        for table in _perturbation_tables(unused.pop(name)) if _has_text(unused.get(name)) else []:
            project = with_conditions(project, table)
    return project


def _perturbation_tables(path: Path) -> list[Table]:
    """Give the file's table, or none if it has only a header."""
    if len((grid := read_grid(path)).frame) == 1:
        return []
    (table := grid.headed()).require(["KO", "OV", "OE"])
    return [table]


def _has_text(path: Path | None) -> bool:
    return path is not None and path.is_file() and bool(path.read_bytes().strip())


def _describe_file(path: Path) -> str:
    if path.suffix.lower() != ".xlsx" or path.name.startswith("~$"):
        return path.name
    # A file that is not used must not stop the fit.
    with (
        suppress(InputError),
        reading_as(path, "a workbook"),
        pd.ExcelFile(path, "openpyxl") as book,
    ):
        return f"{path.name} (sheets {', '.join(book.sheet_names)})"
    return path.name

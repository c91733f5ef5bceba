import errno

import pandas as pd
import pytest

import burstflow as bf
from burstflow.io.outputs import check_outputs, csv_writer, write_outputs


def write_new(path):
    path.write_text("new")


def test_an_existing_file_is_replaced_only_when_asked(tmp_path):
    (old := tmp_path / "old").write_text("old")
    with pytest.raises(bf.OutputError, match="already exists"):
        write_outputs({tmp_path / "other": write_new, old: write_new}, overwrite=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "old"}
    write_outputs({old: write_new}, overwrite=True)
    assert old.read_text() == "new"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), bf.OutputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failure_halfway_changes_nothing(tmp_path, failure, raised):
    def fail(path):
        path.write_text("half")
        raise failure

    (old := tmp_path / "old").write_text("old")
    with pytest.raises(raised):
        write_outputs({old: write_new, tmp_path / "second": fail}, overwrite=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "old"}


def test_impossible_places_are_refused_beforehand(tmp_path):
    (file := tmp_path / "file").touch()
    with pytest.raises(bf.OutputError, match="Cannot write in"):
        check_outputs([file / "inner" / "edges.csv"], overwrite=True)
    with pytest.raises(bf.OutputError, match="is a folder"):
        check_outputs([tmp_path], overwrite=True)
    with pytest.raises(bf.OutputError, match="is the input"):
        check_outputs([file], overwrite=True, inputs=[file])


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"gene": ["=1+1", "@x", "-a", "Nkx2-5", "a,b"], "weight": -1.5})
    csv_writer(table)(tmp_path / "table.csv")
    found = pd.read_csv(tmp_path / "table.csv")
    assert found["gene"].tolist() == ["'=1+1", "'@x", "'-a", "Nkx2-5", "a,b"]
    assert (found["weight"] == -1.5).all()

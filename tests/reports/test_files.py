import os
import stat

import pytest

import frontierfit as ff
from frontierfit.cli import main


@pytest.fixture
def full_disk(monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)


@pytest.mark.parametrize("suffix", ["tex", "html", "md", "csv", "docx", "xlsx"])
def test_a_failed_table_leaves_the_old_file(suffix, classical, tmp_path, full_disk):
    path = tmp_path / f"table.{suffix}"
    path.write_text("old")
    with pytest.raises(ff.FrontierError, match="No space left"):
        ff.table(classical, path=path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("output", ["--scores=s.csv", "--plot=p.svg"])
def test_a_failed_output_of_a_command_leaves_the_old_file(
    output, tmp_path, monkeypatch, capsys, full_disk
):
    monkeypatch.chdir(tmp_path)
    ff.datasets.farms(60).to_csv("farms.csv", index=False)
    path = tmp_path / output.partition("=")[2]
    path.write_text("old")
    assert main(["fit", "log_y ~ log_x1", "farms.csv", output]) == 1
    assert f"Cannot write {path.name}: No space left" in capsys.readouterr().err
    assert path.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_link_and_the_permissions_are_kept(classical, tmp_path):
    target, link = tmp_path / "table.md", tmp_path / "link.md"
    target.touch(0o600)
    link.symlink_to(target)
    text = ff.table(classical, path=link)
    assert link.is_symlink() and target.read_text() == text
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_text_that_cannot_be_encoded_leaves_the_old_file(classical, tmp_path):
    (path := tmp_path / "table.md").write_text("old")
    with pytest.raises(ff.FrontierError, match="Cannot write"):
        ff.table(classical, path=path, caption="\ud800")
    assert path.read_text() == "old"

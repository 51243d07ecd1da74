"""Results folders: what a run writes, what it refuses, and what can be made again from one."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, command, tables

import simulate
from simulate import InputError
from simulate.experiment.plan import plan
from simulate.storage.folder import opened

SMALL = {"dim": 2, "distance": 1, "n": [1, 20], "replications": 70, "sampler": "exact", "progress": False}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return simulate.run(**SMALL, out=tmp_path_factory.mktemp("résultats à moi"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "copy")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def edit_manifests(folder, **changes):
    for path in folder.rglob("manifest.json"):
        manifest = json.loads(path.read_text())
        merged = {key: manifest[key] | value if isinstance(value, dict) else value for key, value in changes.items()}
        path.write_text(json.dumps(manifest | merged))


def test_the_tables_have_their_columns_and_agree_with_each_other(original):
    summary, rows = original.summary, original.replications
    measures = ["two_n_G", "two_n_T", "two_n_WAIC", "rlct", "nu", "log_bayes_factor", "picks_null"]
    diagnostics = ["divergences", "r_hat_max", "ess_min"]
    assert list(rows.columns) == ["cell", "replication", "scramble", "status", *measures, *diagnostics, "attempts"]
    assert list(summary.columns) == [
        *["cell", "model", "dim", "distance", "basis", "prior", "n", "sampler", "design"],
        *["replications", "failed", "target_met"],
        *(measure + suffix for measure in measures for suffix in ("", "_se", "_sd", "_raw", "_theory")),
        *diagnostics,
    ]
    assert summary["design"].tolist() == ["independent", "sobol"]
    raw = summary[[f"{measure}_raw" for measure in measures]].to_numpy()
    assert rows.groupby("cell")[measures].mean().to_numpy() == pytest.approx(raw)
    assert rows["picks_null"].eq(rows["log_bayes_factor"] < 0).all()
    assert summary["two_n_G_theory"].tolist() == pytest.approx([1.2680169] * 2)
    pd.testing.assert_frame_equal(simulate.load(original.path).summary, summary)


def test_more_cells_and_replications_leave_the_old_rows_and_equal_a_fresh_run(original, folder, tmp_path):
    more = SMALL | {"distance": [0, 1], "n": [5, 20, 1], "replications": 130}
    grown = simulate.run(**more, out=folder)
    simulate.run(**more, out=tmp_path / "fresh", workers=1)
    assert tables(folder) == tables(tmp_path / "fresh")
    old, new = original.replications.query("cell == 1"), grown.replications.query("cell == 4 and replication < 70")
    assert old["two_n_G"].tolist() == new["two_n_G"].tolist()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"seed": 5}, "seed is 0 there and 5 here"),
        ({"sampler": "nutpie"}, "sampler is exact there"),
        ({"design": "independent"}, "design is auto there"),
        ({"loo": True}, "loo is False there"),
        ({"n": 20}, "has the cell scaled-linear dim=2 .* n=1,"),
    ],
)
def test_another_experiment_is_refused_with_the_difference(folder, change, expected):
    before = contents(folder)
    with pytest.raises(InputError, match=expected):
        simulate.run(**SMALL | change, out=folder)
    assert contents(folder) == before


def test_a_cell_that_an_unfinished_run_added_can_be_dropped(original, folder):
    bigger = plan({}, None, {key: value for key, value in SMALL.items() if key != "progress"} | {"n": [1, 20, 10**7]})
    with opened(folder, bigger.manifest(folder), overwrite=False):
        pass
    simulate.run(**SMALL, out=folder)
    assert tables(folder) == tables(original.path)


def test_results_never_give_another_runs_rows(folder):
    earlier = simulate.load(folder)
    simulate.run(**SMALL, seed=9, out=folder, overwrite=True)
    with pytest.raises(InputError, match="no longer holds"):
        _ = earlier.replications


def test_blocks_from_other_versions_are_refused_but_tables_alone_are_computed_again(original, folder):
    edit_manifests(folder, versions={"numpy": "1.0"})
    with pytest.raises(InputError, match=r"numpy is 1\.0 there"):
        simulate.run(**SMALL, out=folder)
    shutil.rmtree(folder / "blocks")
    simulate.run(**SMALL, out=folder)
    assert tables(folder) == tables(original.path)


@pytest.mark.parametrize("fewer", [{"replications": 3}, {"replications": 69, "target_se": 1}])
def test_fewer_replications_replace_tables_only_while_the_blocks_hold_the_rest(original, folder, fewer):
    shutil.rmtree(next((folder / "blocks").glob("*/")))
    before = contents(folder)
    with pytest.raises(InputError, match=r"holds 70 replications .* --overwrite"):
        simulate.run(**SMALL | fewer, out=folder)
    assert contents(folder) == before
    simulate.run(**SMALL, out=folder)
    assert simulate.run(**SMALL | fewer, out=folder).summary["replications"].max() == fewer["replications"]


def test_a_missing_or_damaged_table_is_written_again(original, folder):
    (folder / "limits.csv").unlink()
    (folder / "summary.csv").write_text("cell,mod")
    simulate.run(**SMALL, out=folder)
    assert tables(folder) == tables(original.path)


def test_overwrite_replaces_only_what_the_product_wrote(folder):
    mine = [folder / name for name in ("notes.txt", "figures/mine.png", "blocks/mine.npz")]
    for path in mine:
        path.write_text("mine")
    assert (folder / "figures/n-two_n_G.png").exists()
    results = simulate.run(**SMALL | {"n": 7, "seed": 1}, out=folder, overwrite=True)
    assert results.summary["n"].tolist() == [7]
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert not (folder / "figures/n-two_n_G.png").exists()
    assert len(list(folder.glob("blocks/*/*.npz"))) == 2


@pytest.mark.parametrize(
    ("name", "overwrite"), [("thesis.tex", False), ("summary.csv", True), ("manifest.json", True), ("figures/a", True)]
)
def test_someones_own_files_are_refused(tmp_path, name, overwrite):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=name):
        simulate.run(**SMALL, out=tmp_path, overwrite=overwrite)
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


def test_a_newer_format_is_named(folder):
    edit_manifests(folder, format=99)
    for attempt in (lambda: simulate.load(folder), lambda: simulate.run(**SMALL, out=folder, overwrite=True)):
        with pytest.raises(InputError, match="has format 99"):
            attempt()


def test_a_pickle_in_a_block_is_never_loaded(original, folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    path = next(folder.glob("blocks/*/0.npz"))
    with np.load(path) as arrays:
        spoiled = dict(arrays) | {"rows": np.array([Trap()] * 64)}
    np.savez(path, **spoiled)
    simulate.run(**SMALL, out=folder)
    assert not (tmp_path / "sprung").exists()
    assert tables(folder) == tables(original.path)


def test_a_format_1_folder_opens_whole(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "old")
    before, results = tables(folder), simulate.load(folder)
    assert (len(results.summary), len(results.limits), len(results.replications)) == (3, 5, 12)
    assert "scaled-linear" in results.write_report().read_text()
    assert tables(folder) == before
    replayed = simulate.replay(folder, 2, 3)
    assert replayed.row["two_n_T"] == pytest.approx(results.replications["two_n_T"].iloc[-1], abs=1e-9)


@pytest.mark.slow
def test_a_format_1_folder_of_own_and_general_models_replays_the_same_datasets(tmp_path):
    home = shutil.copytree(ROOT / "tests/fixtures/format-1-own", tmp_path / "old")
    assert simulate.load(home / "results").write_report().exists()
    for cell in (0, 1):
        replayed = simulate.replay(home / "results", cell, 1)
        pd.testing.assert_frame_equal(replayed.dataset, pd.read_csv(home / f"dataset-{cell}.csv"))


def test_report_makes_the_same_page_from_the_tables_alone(folder):
    page = (folder / "report.html").read_bytes()
    for name in ("figures", "blocks"):
        shutil.rmtree(folder / name)
    (folder / "report.html").unlink()
    assert command("report", folder).returncode == 0
    assert (folder / "report.html").read_bytes() == page
    assert (folder / "figures/residuals.pdf").exists()


@pytest.mark.parametrize("sampler", ["blackjax", "exact"])
def test_replay_gives_the_very_fit_ready_for_arviz(tmp_path, sampler):
    import arviz as az
    import xarray as xr
    from scipy import special, stats

    ran = command(f"run --dim 2 --distance 3 --n 60 --replications 20 --loo --sampler {sampler} --out", tmp_path / "a")
    assert "\x1b" not in ran.stdout + ran.stderr
    assert len(ran.stderr.splitlines()) == 2  # the progress bar, and where the tables are
    done = command("replay", tmp_path / "a", "--cell 0 --replication 17 --out", tmp_path / "b")
    row = (tmp_path / "a/replications.csv").read_text().splitlines()[18].split(",")
    assert done.stdout.splitlines()[1].split(",") == row[:2] + row[3:]

    dataset, tree = pd.read_csv(tmp_path / "b/dataset.csv"), xr.load_datatree(tmp_path / "b/posterior.nc")
    assert list(dataset.columns) == ["e1", "e2", "y"]
    w = (tree.posterior["a"] * tree.posterior["b"]).to_numpy()
    log_likelihood = stats.norm.logpdf(dataset["y"], w @ dataset[["e1", "e2"]].to_numpy().T)
    assert tree.log_likelihood["y"].to_numpy() == pytest.approx(log_likelihood)
    log_q = stats.norm.logpdf(dataset["y"], 3 / np.sqrt(60) * dataset["e1"])
    plain = 2 * (log_q - special.logsumexp(log_likelihood, axis=(0, 1), b=1e-3)).sum()
    assert plain == pytest.approx(float(row[5]), abs=0.02 if sampler == "blackjax" else 0.2)
    assert 2 * (log_q.sum() - az.loo(tree, reff=1).elpd) == pytest.approx(
        float(row[7]), abs=0.03 if sampler == "blackjax" else 0.4
    )

    again = command("replay", tmp_path / "a", "--cell 0 --replication 1 --out", tmp_path / "b")
    assert (again.returncode, "exists" in again.stderr) == (2, True)


def test_replay_names_the_rows_that_exist(original):
    with pytest.raises(InputError, match="cell = 2 is not valid; allowed: 0 to 1"):
        simulate.replay(original.path, 2, 0)
    with pytest.raises(InputError, match="0 to 69"):
        simulate.replay(original.path, 0, 70)

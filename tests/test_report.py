"""The report, on made-up tables in the shapes that runs produce."""

import html
import io
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import matplotlib
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import simulate
from simulate import InputError, RunError, theory
from simulate.api.results import Results, publish
from simulate.cli import terminal
from simulate.report import figures, render
from simulate.report.figures.canvas import export, own_settings
from simulate.report.run import Run
from simulate.storage import tables
from simulate.values import as_field

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "chrome"])), None)
MEASURES = ("two_n_G", "two_n_T", "two_n_WAIC", "rlct", "nu")
FIGURES = figures.OF_A_RUN
HOSTILE = "<script>document.title='ran'</script>.py:Model"


def linear(**parameters):
    return {"name": "scaled-linear", "dim": 2, "distance": 0.0, "basis": "gaussian", "prior": "normal"} | parameters


def networks(count):
    return {"name": "linear-network", "widths": [[6, 3 + k, 6] for k in range(count)], "true_rank": 3}


def known(setting):
    """A theory for each measure: the true one for the linear models, else made up, and none for a user's model."""
    if setting["model"] == "scaled-linear":
        lam, mu = map(float, theory.theorem2(setting["dim"], setting["distance"]))
    elif setting["model"] == "regular-linear":
        lam, mu = setting["dim"], -setting["dim"]
    elif "a0" in setting or "shift" in setting:
        lam, mu = 1 + np.tanh(setting.get("a0", setting.get("shift")) / 2), -1.5
    elif "widths" in setting:
        lam, mu = sum(map(int, setting["widths"].split())) + 4.0 * setting["true_rank"], np.nan
    else:
        return {}
    return {"two_n_G": lam, "two_n_T": mu, "two_n_WAIC": lam, "two_n_LOO": lam, "rlct": lam / 2}


def settings_of(models):
    for model in models:
        sweeps = [value if isinstance(value, list) else [value] for value in model.values()]
        for values in itertools.product(*sweeps):
            yield dict(zip(["model", *list(model)[1:]], map(as_field, values), strict=True))


def cell_results(values, n, measures, se, rng):
    row = {"n": n, "sampler": "blackjax", "design": "sobol", "replications": 512, "failed": 0, "target_met": True}
    for measure in measures:
        value = np.nan_to_num(values.get(measure, 0.6), nan=-3) * (1 - 2 / n) + se * rng.normal()
        row |= {measure: value, f"{measure}_se": se, f"{measure}_raw": value}
        row[f"{measure}_theory"] = values.get(measure, np.nan)
    return row | {"divergences": 0, "r_hat_max": 1.01, "ess_min": 800.0}


def limit_results(value, sizes, se):
    if sizes < 3:
        unknown = dict.fromkeys(["limit", "limit_se", "half_width"], np.nan)
        return unknown | {"theory": value, "verdict": "inconclusive", "note": "a limit takes three or more n"}
    limit = {"limit": np.nan_to_num(value, nan=0.6) + se, "limit_se": se, "half_width": 3.5 * se}
    return limit | {"theory": value, "verdict": "inconclusive" if np.isnan(value) else "agrees", "note": np.nan}


def run(*models, n=(1000,), extra=(), se=0.01):
    """The summary, limits and manifest of a run that never happened."""
    rng, cells, limits = np.random.default_rng(0), [], []
    settings = list(settings_of(models))
    blank = {name: np.nan for setting in settings for name in setting}
    for setting in settings:
        values, measures = known(setting), (*MEASURES, *extra)
        for size in n:
            cells.append({"cell": len(cells)} | blank | setting | cell_results(values, size, measures, se, rng))
        for measure in (name for name in measures if name != "picks_null"):
            limits.append(
                blank | setting | {"measure": measure} | limit_results(values.get(measure, np.nan), len(n), se)
            )
    experiment = {"seed": 1, "n": list(n), "replications": 512, "target_se": None, "sampler": "blackjax"}
    experiment |= {"design": "sobol", "loo": "two_n_LOO" in extra, "model": list(models)}
    manifest = {"format": 1, "experiment": experiment, "versions": {"singular-simulate": "0.1.0", "numpy": "2.5"}}
    manifest["cells"] = dict.fromkeys(map(str, range(len(cells))), "")
    return pd.DataFrame(cells), pd.DataFrame(limits), manifest


def troubled(name="own.py:Model"):
    """A user's model with a disagreement, an open verdict, failed fits, a missed target and many divergences."""
    summary, limits, manifest = run({"name": name, "shift": [0, 2], "kind": "W" * 60}, n=(10, 100, 1000))
    limits.loc[6, ["verdict", "limit", "half_width"]] = "disagrees", -9.87654, 0.0123
    limits.loc[0, ["verdict", "half_width"]] = "inconclusive", 50
    limits["note"] = ["use larger n", *[np.nan] * 9]
    summary.loc[4, ["failed", "two_n_G", "two_n_G_se", "two_n_T"]] = 7, np.nan, np.nan, np.inf
    summary.loc[2, ["target_met", "divergences"]] = False, 40_000
    manifest["experiment"]["target_se"] = 0.001
    return summary, limits, manifest


def charts(*made, x=None):
    """The figures by name, without the time that it takes to make files of them."""
    with own_settings():
        return {chart.name: chart for figure in FIGURES for chart in figure(Run.of(*made, x=x))}


@pytest.fixture
def page(monkeypatch):
    """Gives a run's page, without figures."""
    monkeypatch.setattr(figures, "OF_A_RUN", ())
    return lambda *made: html.unescape(render(Run.of(*made)).files["report.html"].decode()).replace("\xa0", " ")


def saved(folder, summary, limits, manifest):
    files = {"summary.csv": summary, "limits.csv": limits}
    return publish(folder, manifest, {name: tables.whole(table.to_dict("records")) for name, table in files.items()})


def legend_of(chart):
    return [text.get_text() for text in chart.figure.legends[0].get_texts()]


def bars_of(axes, series):
    """x, low and high of each error bar."""
    segments = np.array(axes.containers[series].lines[2][0].get_segments())
    return segments[:, 0, 0], segments[:, 0, 1], segments[:, 1, 1]


def section(text, name):
    return re.search(f'<section id="{name}">(.*?)</section>', text, re.DOTALL)[1]


def over(along, *more):
    return {f"{along}-{measure}" for measure in ("two_n_G", "two_n_T", *more)}


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (linear(distance=[0, 2]), {}, over("distance")),
        (linear(distance=1, dim=[2, 3]), {"extra": ["two_n_LOO"]}, {*over("dim"), "criteria"}),
        (linear(distance=1), {"n": (30, 300), "extra": ["picks_null"]}, over("n", "picks_null")),
        (linear(distance=1, basis=["fourier", "legendre"]), {"extra": ["two_n_LOO"]}, {"means", "criteria"}),
        ({"name": "scaled-tanh", "a0": [0, 2], "b0": 2}, {}, over("a0")),
        ({"name": "own.py:Model", "shift": [0, 1, 2], "scale": [1, 2]}, {}, {*over("shift", "rlct"), "known-rlct"}),
        (networks(2), {"n": (10, 100, 1000)}, {*over("n", "rlct"), "known-rlct"}),
    ],
)
def test_the_figures_follow_the_sweep(model, options, expected):
    assert set(charts(*run(model, **options))) == {"residuals", *expected}


def test_any_swept_number_can_be_the_x_axis():
    made = run(linear(dim=[2, 3], distance=[0, 1, 2]))
    chosen = charts(*made, x="dim")
    assert legend_of(chosen["dim-two_n_G"]) == ["distance = 0", "distance = 1", "distance = 2", "theory"]
    assert chosen["residuals"].figure.axes[0].get_xlabel() == "dim"
    with pytest.raises(InputError, match="allowed: dim, distance"):
        Run.of(*made, x="prior")


def test_figure_1_has_the_points_on_theorem_2_divided_by_dim():
    summary, limits, manifest = run(linear(dim=[2, 4], distance=[0, 5, 10]))
    chart = charts(summary, limits, manifest)["distance-two_n_G"]
    assert legend_of(chart) == ["dim = 2", "dim = 4", "Theorem 2", "Theorem 3", "regular model"]
    _, low, high = bars_of(chart.figure.axes[0], 1)
    np.testing.assert_allclose((low + high) / 2, summary["two_n_G"][3:] / 4)
    np.testing.assert_allclose(high - low, 4 * 0.01 / 4)
    curve, tail = chart.figure.axes[0].lines[2:4]
    np.testing.assert_allclose(curve.get_ydata(), theory.theorem2(4, curve.get_xdata()).lam / 4)
    np.testing.assert_allclose(tail.get_ydata(), 1 - 3 / 4 / tail.get_xdata() ** 2)


@pytest.mark.parametrize(
    ("parameters", "theorem"), [({"prior": "box"}, 1), ({"b_scales": [[1, 0.3]]}, 1), ({"b_scales": [[2, 2]]}, 2)]
)
def test_the_model_says_which_theorem_it_obeys(parameters, theorem):
    made = run(linear(distance=[0, 2], **parameters))
    assert legend_of(charts(*made)["distance-two_n_T"])[1] == {1: "theory", 2: "Theorem 2"}[theorem]
    assert Run.of(*made).sweep.facts[1].source.startswith(f"Theorem {theorem} of")


def test_each_learner_is_a_series_and_equal_bars_stand_apart(page):
    summary, limits, manifest = run(linear(distance=[0, 2]))
    learners = [{"learner": method, "method": method, "beta": 1.0} for method in ("bayes", "ml")]
    summary, limits = (pd.concat([table.assign(**one) for one in learners]) for table in (summary, limits))
    made = summary.assign(two_n_G_sd=1.5), limits.assign(limit=1.0, source="the curve"), manifest
    chart = charts(*made)["distance-two_n_G"]
    assert legend_of(chart)[:2] == ["bayes", "ml"]
    first, second = (bars_of(chart.figure.axes[0], series)[0] for series in (0, 1))
    assert ((second - first > 0.02) & (second - first < 0.1)).all()
    np.testing.assert_allclose((first + second) / 2, [0, 2], atol=1e-12)
    assert "<td>the curve</td>" in section(page(*made), "verdicts")


def test_each_n_has_a_tick_and_each_series_its_own_limit_which_does_not_flatten_the_means():
    summary, limits, manifest = run(linear(dim=[2, 6], distance=3), n=(30, 70, 2000))
    limits.loc[0, "half_width"] = 50
    values, gaps = charts(summary, limits[::-1], manifest)["n-two_n_G"].figure.axes
    assert [label.get_text() for label in gaps.get_xticklabels()] == ["30", "70", "2,000", "limit"]
    for series, row in enumerate(limits.query("measure == 'two_n_G'").itertuples()):
        _, low, high = bars_of(values, 2 + series)
        np.testing.assert_allclose([*low, *high], [row.limit - row.half_width, row.limit + row.half_width])
    assert np.ptp(gaps.get_ylim()) < 3 * np.ptp(summary["two_n_G"] - summary["two_n_G_theory"])


def test_a_limit_that_disagrees_is_in_sight_however_far_off():
    low, _ = charts(*troubled())["n-two_n_T"].figure.axes[0].get_ylim()
    assert low < -9.87654 - 0.0123


def test_odd_names_stay_text_in_figures_and_legends_cover_no_data():
    values = ["$\\nocommand$", "模型\n", "W" * 300]
    chart = charts(*run({"name": "own.py:Model", "_kind": values, "../a": [0, 1]}))["../a-two_n_G"]
    with own_settings():
        assert export(chart).name == "___a-two_n_G"
    assert legend_of(chart)[:2] == ["_kind = $\\nocommand$", "_kind = \\u6a21\\u578b\\n"]
    legend = chart.figure.legends[0].get_window_extent()
    assert legend.y1 < chart.figure.axes[0].get_tightbbox().y0
    assert 0 <= legend.x0 < legend.x1 <= chart.figure.bbox.x1


def test_the_same_tables_give_the_same_bytes_whatever_the_callers_settings(monkeypatch):
    monkeypatch.setattr(figures, "OF_A_RUN", [figures.residuals])
    made = run(linear(distance=[0, 1]))
    files = render(Run.of(*made)).files
    with matplotlib.rc_context({"text.usetex": True, "text.color": "white", "savefig.bbox": "tight", "font.size": 30}):
        before = matplotlib.rcParams.copy()
        assert render(Run.of(*made)) == (files, [])
        assert dict.items(matplotlib.rcParams.copy()) == dict.items(before)
    pdf = files["figures/residuals.pdf"]
    assert (b"/FontFile2" in pdf, b"/Type3" in pdf, b"Date" in pdf) == (True, False, False)
    pd.testing.assert_frame_equal(made[0], run(linear(distance=[0, 1]))[0])


@pytest.mark.parametrize("place", ["simulate.report.figures.export", "simulate.report.page"])
def test_a_fault_in_the_report_loses_no_table_and_leaves_no_old_figure(tmp_path, monkeypatch, place):
    monkeypatch.setattr(figures, "OF_A_RUN", [figures.residuals])
    saved(tmp_path, *run(linear(distance=[0, 1])))
    monkeypatch.setattr(place, lambda *_: 1 / 0)
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        results = saved(tmp_path, *run(linear(distance=[0, 1, 2])))
    assert len(simulate.load(tmp_path).summary) == 3
    assert not list(tmp_path.glob("figures/*"))
    assert all("could not be drawn" in path.read_text() for path in tmp_path.glob("report.html"))
    with pytest.raises(RunError, match="ZeroDivisionError"):
        results.write_report()


def test_one_cell_needs_no_matplotlib_and_a_users_file_is_never_run(tmp_path):
    (tmp_path / "own.py").write_text("raise SystemExit('ran')")
    saved(tmp_path, *run({"name": "own.py:Model", "shift": 1}))
    code = "import simulate, sys; simulate.load('.').write_report(); print({'matplotlib', 'pymc'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")
    assert "the theory that the model declares" in (tmp_path / "report.html").read_text()


def test_the_page_says_what_was_tested_and_with_one_n_how_far_off_it_is(page):
    summary, limits, manifest = run(linear(dim=[2, 3], distance=1))
    summary["two_n_G"] = summary["two_n_G_theory"] + [0.005, -0.04]
    text = page(summary.assign(design="independent"), limits, manifest)
    assert "<title>scaled-linear: dim = 2 and 3; n = 1,000</title>" in text
    opening = section(text, "summary")
    for words in ("generalization error", "Theorem 2 of Watanabe", "its theory by up to 0.04;", "was independent"):
        assert words in opening
    assert "sobol" not in opening
    assert re.findall(r'number">(.*?)<', section(text, "gaps"))[5:10] == ["2", "−0.0175", "−0.0400", "−4.0", "1"]
    assert "n = [100, 1000, 10000]" in section(text, "verdicts")


def test_what_went_wrong_comes_first(page):
    text = page(*troubled())
    alerts = re.findall(r'class="alert"><b>(.*?)[:.,]', section(text, "summary"))
    assert alerts == [
        "The simulation disagrees with the theory in 1 of 8 comparisons",
        "7 fits failed",
        "1 cell did not reach the target standard error",
    ]
    assert re.search(r'<tbody>\s*<tr class="flagged">.*shift = 2, 2nT.*−9.877 ± 0.012.*\n.*use larger n', text)
    diagnostics = section(text, "diagnostics")
    assert re.findall(r'flagged"><th scope="row">(.*?)<', diagnostics) == ["shift = 2, n = 100", "shift = 0, n = 1,000"]
    assert "may matter" in diagnostics


def test_a_run_in_which_every_fit_failed_has_a_page():
    summary, limits, manifest = run(linear(distance=[0, 1]), n=(10, 100))
    summary[[*MEASURES, "divergences", "r_hat_max", "ess_min", "target_met"]] = np.nan
    files, faults = render(Run.of(summary.assign(failed=512), limits, manifest))
    assert (list(files), faults) == (["report.html", "summary.tex"], [])
    assert not re.search(r"\bnan\b", b"".join(files.values()).decode())


def test_the_experiment_on_the_page_is_the_one_that_ran(page):
    summary, limits, manifest = run({"name": "own.py:Model"})
    models = [linear(b0=[[0.6, 0.8], [1, 0]]), {"name": "a.py:B", "a b": ['"[\n  x,\n]', "模"], "inner": {"k": [1]}}]
    manifest["experiment"] |= {"model": models, "learner": [{"method": ["ml", "map"]}]}
    text = re.search("<pre>(.*)</pre>", page(summary, limits, manifest), re.DOTALL)[1]
    assert tomllib.loads(text) == {key: value for key, value in manifest["experiment"].items() if key != "target_se"}


@pytest.mark.usefixtures("page")
def test_the_latex_table_has_the_means_and_never_replaces_a_users_own(tmp_path):
    summary, limits, manifest = run({"name": "own.py:Model", "my_kind": ["[50%]", "\\input{x}&"]})
    results = saved(tmp_path, summary.assign(two_n_G=-1.23456), limits, manifest)
    lines = (tmp_path / "summary.tex").read_text().splitlines()
    assert lines[3] == r"\begin{tabular}{lrrrr}"
    assert lines[5] == r"my\_kind & $n$ & 2nG $\pm$ SE & 2nT $\pm$ SE & rlct $\pm$ SE \\"
    assert lines[7].startswith(r"{[}50\%] & 1,000 & $-1.235 \pm 0.010$ & ")
    assert lines[8].startswith(r"\textbackslash{}input\{x\}\& & ")
    (tmp_path / "summary.tex").write_text("mine")
    results.write_report()
    assert (tmp_path / "summary.tex").read_text() == "mine"


def test_a_notebook_shows_tables_and_users_text_stays_text(tmp_path):
    shown = Results(tmp_path, *troubled(HOSTILE))._repr_html_()
    assert shown.count("<table>") == 3
    assert "−9.877 ± 0.012" in shown
    assert "<script" not in shown
    assert "href" not in shown


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "ascii"])
@pytest.mark.parametrize("names", [["a", "b"], ["W" * 150, "模" * 30]])
def test_the_terminal_fits_100_columns_and_loses_no_number(tmp_path, monkeypatch, names, encoding):
    made = run(
        {"name": "own.py:Model", "shift": [0, 1], "kind": names, "width": [1e-7, 2]}, n=(10, 100, 10**7), se=1e-5
    )
    made[1]["note"] = "a long note " * 20
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    terminal.show(Results(tmp_path, *made))
    shown = sys.stdout.buffer.getvalue().decode(encoding)
    assert max(map(len, shown.splitlines())) <= 100
    assert all(f"{value:.6f}" in shown for value in made[0][["two_n_G", "two_n_T", "rlct"]].to_numpy().flat)


def test_a_huge_run_is_capped_and_says_so(page):
    summary, limits, manifest = run({"name": "own.py:Model", "size": 2, "shift": 0})
    cell = np.arange(10_000)
    grid = {"size": 2 + cell // 500, "shift": cell % 500 / 100}
    summary = summary.loc[[0] * len(cell)].assign(cell=cell, **grid)
    limits = limits.loc[[0] * len(cell)].assign(**grid, limit=1, verdict=np.where(cell == 9999, "disagrees", "agrees"))
    text = page(summary, limits, manifest)
    assert len(text) < 1e6
    assert '<tr class="flagged">' in section(text, "verdicts")
    assert all("600 of 10,000" in section(text, name) for name in ("verdicts", "means", "diagnostics"))
    assert "12 of 20 series" in next(figures.residuals(Run.of(summary, limits, manifest))).caption


def test_a_folder_of_the_first_release_reads_its_text_parameters_as_text(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "old")
    for name in ("summary.csv", "limits.csv"):
        (folder / name).write_text((folder / name).read_text().replace("gaussian", "007"))
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["experiment"]["model"][0]["basis"] = "007"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert simulate.load(folder).summary["basis"].tolist() == ["007"] * 3


# The page is opened in frames as wide as a phone, and as the text of an A4 sheet under its rules for print.
PROBE = """<iframe src="report.html" width="390"></iframe><iframe src="print.html" width="700"></iframe>
<script>onload = () => {
    const [phone, paper] = [...document.querySelectorAll("iframe")].map(frame => frame.contentDocument);
    const all = (page, selector) => [...page.querySelectorAll(selector)];
    const boxes = all(phone, ".scroll");
    boxes.forEach(box => box.scrollLeft = 10000);
    document.body.textContent = "PROBE" + JSON.stringify({
        title: phone.title,
        heading: phone.querySelector("h1").textContent,
        images: [...phone.images].map(image => image.naturalWidth > 0),
        scripts: phone.scripts.length,
        links: all(phone, "a").map(link => link.getAttribute("href")).filter(href => href[0] != "#"),
        overflow: [phone, paper].map(page => page.documentElement.scrollWidth - page.documentElement.clientWidth),
        hidden: boxes.map(box => box.scrollHeight - box.clientHeight),
        scrolled: boxes.filter(box => box.scrollLeft > 0).length,
        labels: boxes.map(box => box.querySelector("tbody th").getBoundingClientRect()).map(r => [r.left, r.right]),
    }) + "PROBE" }</script>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome on PATH")
def test_the_page_in_a_browser_on_a_phone_and_in_print(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "OF_A_RUN", [figures.over_n])
    saved(tmp_path, *troubled(HOSTILE))
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    on_paper = text.replace("@media screen", "@media speech").replace("@media print", "@media screen")
    (tmp_path / "print.html").write_text(on_paper, encoding="utf-8")
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [BROWSER, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(html.unescape(dom.split("PROBE")[1]))
    assert seen["title"] == seen["heading"] == f"{HOSTILE}: shift = 0 and 2; n = 10, 100 and 1,000"
    assert (seen["images"], seen["scripts"], seen["overflow"], any(seen["hidden"])) == ([True] * 3, 0, [0, 0], False)
    assert {"summary.csv", "limits.csv", "summary.tex", "figures/n-rlct.pdf", "figures/n-rlct.png"} <= {*seen["links"]}
    assert all((tmp_path / link).is_file() for link in seen["links"])
    assert seen["scrolled"] >= 3
    assert all(0 <= left < right < 390 / 2 for left, right in seen["labels"])

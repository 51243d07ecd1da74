"""The report, on made-up tables in the shapes that runs produce."""

import html
import itertools
import json
import os
import re
import shutil
import subprocess
import tomllib

import matplotlib
import numpy as np
import pandas as pd
import pytest

from simulate import theory
from simulate.report import render
from simulate.report.comparisons import criteria, known_rlct, residuals
from simulate.report.over_distance import over_distance
from simulate.report.over_n import over_n, picks_null

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "chrome"])), None)
MEASURES = ("two_n_G", "two_n_T", "two_n_WAIC", "rlct", "nu")
HOSTILE = "<script>document.title='ran'</script>.py:Model"


def linear(**parameters):
    return {"name": "scaled-linear", "dim": 2, "distance": 0.0, "basis": "gaussian", "prior": "normal"} | parameters


def networks(count):
    return {"name": "linear-network", "widths": [f"6 {3 + k} 6" for k in range(count)], "true_rank": 3}


def known(setting):
    """A theory for each measure: the true one for the linear models, else made up, and none for a user's model."""
    if setting["model"] == "scaled-linear":
        lam, mu = map(float, theory.theorem2(setting["dim"], setting["distance"]))
    elif setting["model"] == "regular-linear":
        lam, mu = setting["dim"], -setting["dim"]
    elif "a0" in setting:
        lam, mu = 1 + np.tanh(setting["a0"] / 2), -1.5
    elif "widths" in setting:
        lam, mu = sum(map(int, setting["widths"].split())) + 4.0 * setting["true_rank"], np.nan
    else:
        return {}
    return {"two_n_G": lam, "two_n_T": mu, "two_n_WAIC": lam, "two_n_LOO": lam, "rlct": lam / 2}


def settings_of(models):
    for model in models:
        sweeps = [value if isinstance(value, list) else [value] for value in model.values()]
        for values in itertools.product(*sweeps):
            yield dict(zip(["model", *list(model)[1:]], values, strict=True))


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
    return pd.DataFrame(cells), pd.DataFrame(limits), manifest


def charts(summary, limits, _manifest):
    """The figures by name, without the time that it takes to make files of them."""
    makers = (over_distance, known_rlct, picks_null, criteria, residuals)
    found = [*over_n(summary, limits), *(chart for maker in makers for chart in maker(summary))]
    return {chart.name: chart for chart in found}


def legend_of(chart):
    return [text.get_text() for text in chart.figure.legends[0].get_texts()]


def section(files, name):
    return re.search(f'<section id="{name}">(.*?)</section>', files["report.html"].decode(), re.DOTALL)[1]


DISTANCE, OVER_N = {"distance-two_n_G", "distance-two_n_T"}, {"n-two_n_G", "n-two_n_T"}


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (linear(), {}, set()),
        (linear(distance=[0, 2]), {}, DISTANCE),
        (linear(), {"n": (30, 300), "extra": ["picks_null"]}, {*OVER_N, "n-picks_null"}),
        (linear(), {"n": (30, 50), "extra": ["two_n_LOO"]}, {*OVER_N, "criteria"}),
        (linear(dim=[2, 3]), {"extra": ["two_n_LOO"]}, {"criteria"}),
        ({"name": "scaled-tanh", "a0": [0, 2]}, {"extra": ["two_n_LOO"]}, {*DISTANCE, "criteria"}),
        (networks(2), {"n": (10, 100, 1000)}, {*OVER_N, "n-rlct", "known-rlct"}),
    ],
)
def test_only_the_figures_that_suit_the_sweep_are_drawn(model, options, expected):
    assert set(charts(*run(model, **options))) == {"residuals", *expected}


def test_figure_1_has_the_points_on_theorem_2_divided_by_dim():
    summary, limits, manifest = run(linear(dim=[2, 4], distance=[0, 5, 10]))
    chart = charts(summary, limits, manifest)["distance-two_n_G"]
    assert legend_of(chart) == ["dim = 2", "dim = 4", "Theorem 2", "Theorem 3", "regular model"]
    bars, points, curve, tail = chart.figure.axes[0].lines[4:8]
    np.testing.assert_allclose(points.get_ydata(), summary["two_n_G"][3:] / 4)
    np.testing.assert_allclose(bars.get_ydata()[1] - bars.get_ydata()[0], 4 * 0.01 / 4)
    np.testing.assert_allclose(curve.get_ydata(), theory.theorem2(4, curve.get_xdata()).lam / 4)
    np.testing.assert_allclose(tail.get_ydata(), 1 - 3 / 4 / tail.get_xdata() ** 2)


@pytest.mark.parametrize("parameters", [{"prior": "box"}, {"b_scales": "1 0.3"}])
def test_theorem_2_is_not_drawn_for_a_prior_that_is_not_radial(parameters):
    summary, limits, manifest = run(linear(distance=[0, 5, 10], **parameters))
    chart = charts(summary, limits, manifest)["distance-two_n_T"]
    assert legend_of(chart) == ["simulation", "theory", "regular model"]
    np.testing.assert_allclose(chart.figure.axes[0].lines[2].get_ydata(), summary["two_n_T_theory"] / 2)


def test_each_panel_over_n_has_its_own_limit():
    summary, limits, manifest = run(linear(dim=[2, 3]), {"name": "scaled-tanh", "a0": 2}, n=(10, 100, 1000))
    grid = charts(summary, limits[::-1], manifest)["n-two_n_G"].figure.axes
    assert [axes.lines[2].get_ydata()[0] for axes in grid] == limits.query("measure == 'two_n_G'")["limit"].tolist()
    assert grid[1].get_title("left") == "scaled-linear, dim = 3"


def test_the_same_tables_give_the_same_bytes_and_nothing_is_changed():
    tables, before = run(linear()), matplotlib.rcParams.copy()
    files = render(*tables)
    assert set(files) == {"report.html", "figures/residuals.png", "figures/residuals.pdf"}
    assert files == render(*tables)
    assert b"Date" not in files["figures/residuals.pdf"]
    assert matplotlib.rcParams.copy() == before
    pd.testing.assert_frame_equal(tables[0], run(linear())[0])


def test_disagreements_and_failed_fits_come_first():
    summary, limits, manifest = run(linear(dim=[2, 3]), n=(10, 100, 1000))
    limits.loc[6, ["verdict", "limit", "half_width"]] = "disagrees", -9.87654, 0.0123
    summary.loc[5, ["failed", "two_n_G", "two_n_G_se", "two_n_T"]] = 7, np.nan, np.nan, np.inf
    files = render(summary, limits, manifest)
    verdicts = section(files, "verdicts")
    assert re.findall(r"<b>(\d+)</b> ([a-z ]+)", verdicts) == [
        ("7", "agree"),
        ("1", "disagrees"),
        ("0", "inconclusive"),
        ("2", "without a theory"),
    ]
    assert re.search(r'<tbody>\s*<tr class="disagrees">[^\n]*−9.877 ± 0.012', verdicts)
    assert "7 fits failed" in verdicts
    assert re.search(r'<tbody>\s*<tr class="failed"><td class="number">5<', section(files, "cells"))


def test_a_run_in_which_every_fit_failed_has_a_page():
    summary, limits, manifest = run(linear(distance=[0, 1]), n=(10, 100))
    summary[[*MEASURES, "divergences", "r_hat_max", "ess_min", "target_met"]] = np.nan
    files = render(summary.assign(failed=512), limits, manifest)
    assert list(files) == ["report.html"]
    assert not re.search(r"\bnan\b", files["report.html"].decode())


def test_without_a_theory_or_a_limit_the_estimate_is_shown():
    summary, limits, manifest = run({"name": "own.py:Model", "size": 3})
    verdicts = section(render(summary, limits, manifest), "verdicts")
    assert f"{summary['rlct'][0]:.3f} ± 0.010" in verdicts
    assert verdicts.count('<tr class="estimate">') == len(limits)


def test_the_experiment_on_the_page_is_the_one_that_ran():
    summary, limits, manifest = run({"name": "own.py:Model"})
    models = [linear(b0=[[0.6, 0.8], [1, 0]]), {"name": HOSTILE, "a b": ['"[\n  x,\n]', "模"], "inner": {"k": [1]}}]
    manifest["experiment"]["model"] = models
    text = re.search("<pre.*?>(.*)</pre>", section(render(summary, limits, manifest), "repeat"), re.DOTALL)[1]
    expected = {key: value for key, value in manifest["experiment"].items() if key != "target_se"}
    assert tomllib.loads(html.unescape(text)) == expected


def test_odd_names_stay_text_in_figures_and_legends_cover_no_data():
    values = ["$\\nocommand$", "模型\n", "W" * 300]
    tables = run({"name": "own.py:Model", "_kind": values, "dim": "wide", "a0": [0, 1]}, n=(10, 100))
    assert all(re.fullmatch(r"report\.html|figures/[\w-]+\.(png|pdf)", path) for path in render(*tables))
    chart = charts(*tables)["distance-two_n_G"]
    assert legend_of(chart)[:2] == ["_kind = $\\nocommand$", "_kind = \\u6a21\\u578b\\n"]
    legend = chart.figure.legends[0].get_window_extent()
    assert legend.y1 < chart.figure.axes[0].get_tightbbox().y0
    assert 0 <= legend.x0 < legend.x1 <= chart.figure.bbox.x1


def test_a_huge_run_is_capped_and_says_so():
    summary, limits, manifest = run({"name": "regular-linear", "dim": 2, "distance": 0})
    cell = np.arange(100_000)
    grid = {"dim": 2 + cell // 1000, "distance": cell % 1000 / 100}
    summary = summary.loc[[0] * len(cell)].assign(cell=cell, **grid)
    limits = limits.loc[[0] * len(cell)].assign(**grid, verdict=np.where(cell == 99_999, "disagrees", "agrees"))
    files = render(summary, limits, manifest)
    assert len(files["report.html"]) < 3e6
    assert '<tr class="disagrees">' in section(files, "verdicts")
    assert "12 of 100 series" in section(files, "figures")
    assert "600 of 100,000 cells" in section(files, "cells")


PROBE = """<script>onload = () => { document.body.textContent = "PROBE" + JSON.stringify({
    title: document.title,
    heading: document.querySelector("h1").textContent,
    sections: [...document.querySelectorAll("h2")].map(h => h.textContent),
    widths: [...document.images].map(image => image.naturalWidth),
    scripts: document.scripts.length - 1,
    addresses: [...document.querySelectorAll("[src], [href]")].map(e => e.getAttribute("src") ?? e.getAttribute("href"))
        .filter(address => !/^(data:|#)/.test(address)),
}) + "PROBE" }</script>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome on PATH")
def test_the_page_in_a_browser(tmp_path):
    page = tmp_path / "report.html"
    page.write_bytes(render(*run({"name": HOSTILE, "a0": [0, 1]}))["report.html"] + PROBE.encode())
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [BROWSER, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, check=True).stdout
    seen = json.loads(html.unescape(dom.split("PROBE")[1]))
    assert seen["title"] == seen["heading"] == f"Simulation report: {HOSTILE}"
    assert seen["sections"][0] == "Verdicts"
    assert len(seen["widths"]) == 4
    assert all(seen["widths"])
    assert (seen["scripts"], seen["addresses"]) == (0, [])

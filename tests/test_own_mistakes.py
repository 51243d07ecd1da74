"""A mistake in an own model is refused by its cause, before any sampling."""

import numpy as np
import pytest
from conftest import ROOT
from scipy import stats

import simulate
from simulate import InputError
from simulate.models.own import checks

EXAMPLE = (ROOT / "experiments/own_model.py").read_text()
MEAN, Y = "a * pm.math.sin(b * x)", 'pm.Normal("y", a * pm.math.sin(b * x), 1, observed=y)'
SCAN = "__import__('pytensor').scan"
DENSITY = "logp=lambda y, m: {}, random=lambda m, rng, size: rng.normal(m, size=size)"


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({", observed=y": ""}, "0 observed variables"),
        ({"observed=y": "observed=x"}, "must have observed=y"),
        ({"observed=y": "observed=2 * y"}, "line 18: .* must have observed=y, with y just as it is"),
        ({"observed=y": "observed=y[:, None]"}, "line 18: .* must have observed=y"),
        ({', "b": 2': ""}, "no value for the parameter b"),
        ({'"b": 2': '"b": 2, "bb": 1'}, "bb, which is no parameter"),
        ({'"b": 2': '"b": [2, 2]'}, r"b the shape \(2,\), but in learner it has \(\)"),
        ({'"b": 2': '"b": 3.5'}, "b = 3.5, outside the support of the prior"),
        ({'"b": 2': '"b": 2 + 20 / n'}, "b = 4.0, outside the support"),
        ({Y: f"{Y}; pm.Potential('c', pm.math.switch(b < 1.5, 0, -np.inf))"}, "outside the support"),
        ({'pm.Uniform("b"': 'pm.DiscreteUniform("b"'}, "line 17: the parameter b is discrete"),
        ({"(-1, 1, n)": "(-1, 1, 5)"}, "must give n rows"),
        ({"(-1, 1, n)": "(-1, 1, (n, 3))"}, r"line 18: .* x has the shape \(37, 3\)"),
        ({"(-1, 1, n)": "(-1, 1, (n, 1))"}, "line 18: .* x is a column and y is flat"),
        ({"(-1, 1, n)": "(-1, 1, n) / n**0.5"}, "must not depend on n"),
        ({"rng.uniform(-1, 1, n)": "(x := rng.uniform(-1, 1, n)) - x.min()"}, "or on the other rows"),
        ({"rng.uniform(-1, 1, n)": "rng.choice(['low', 'high'], n)"}, "rows of numbers"),
        ({"rng.uniform(-1, 1, n)": "{'dose': rng.normal(size=n)}", "b * x": "b * x['doze']"}, "line 18: .* mean dose"),
        ({"rng.uniform": "np.random.uniform"}, "randomness from rng"),
        ({"rng.uniform(-1, 1, n)": "np.arange(n) / 10"}, "each row at random"),
        ({"self.scale)": "self.scale, shape=x.shape[0])"}, "depend on n"),
        ({"b * x": "b * x / x.shape[0]"}, "must not depend on n"),
        ({"b * x": "b * (x - x.mean())"}, "line 18: .* or on the other points"),
        ({Y: 'pm.Categorical("y", p=pm.math.softmax(x[:, None] * pm.math.stack([a, b])), observed=y)'}, "softmax"),
        ({MEAN: "np.dot(x, pm.math.stack([a, b]))", "1, n)": "1, (n, 2))"}, "line 18: .* NumPy's products"),
        ({"b * x": "b * pm.Data('dose', x)"}, "line 18: x and y are data already"),
        ({Y: 'pm.MvNormal("y", a * b * x, pm.math.eye(x.shape[0]), observed=y)'}, "one log density for each point"),
        ({Y: 'pm.Uniform("y", a, b, observed=y)'}, "support of y moves"),
        ({Y: f'pm.CustomDist("y", a * b + x, {DENSITY.format("y * m")}, observed=y)'}, "normalised"),
        ({MEAN: f"{SCAN}(lambda last: b * last, None, a, n_steps=3, return_updates=False)[-1] * x"}, "non_sequences"),
        ({"pm.math.sin": "sine"}, "line 18: NameError"),
        ({"def truth(self, n):": "def truth(self, n)"}, "SyntaxError"),
        ({"def truth": "def truths"}, "truth"),
        ({"class Sine": "class Sines"}, "Did you mean Sines"),
        ({"scale": "nu"}, "nu has the name of a setting or a column"),
        ({"float = 1.0": "float = 1.0\n    link: object = abs"}, "numbers, text or lists"),
        ({Y: f"{Y}; pm.Potential('extra', a * y.sum())"}, "Potential depends on y"),
        ({'"rlct"': '"rcltt"'}, "unknown key rcltt"),
        ({"0.5}": "None}"}, "rlct = None, which is no finite number"),
        ({"0.5}": "'1/2'}"}, "rlct = '1/2'"),
        ({'{"rlct": 0.5}': "0.5"}, "allowed: a dict"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_reported_before_sampling(tmp_path, edits, expected):
    text = EXAMPLE.replace("import pymc as pm\n", "import numpy as np\nimport pymc as pm\n")
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=expected) as refusal:
        simulate.run(model=f"{tmp_path}/mine.py:Sine", n=10, replications=1, out=tmp_path / "out")
    assert "\n" not in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_two_samples_differ_where_scipy_s_test_says_so():
    first, second = (np.random.default_rng(size).normal(size=size).round(1) for size in (900, 1500))
    shifts = np.arange(0, 0.8, 0.02)
    gaps = np.array([stats.ks_2samp(first, second + shift).statistic for shift in shifts])
    expected = stats.kstwobign.sf(gaps * (900 * 1500 / 2400) ** 0.5) < checks._NEVER_BY_CHANCE
    assert 0 < expected.mean() < 1
    assert [checks._differ(first, second + shift) for shift in shifts] == expected.tolist()

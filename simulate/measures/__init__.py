"""From a dataset and its fit to one row: the measures, the diagnostics and the status."""

import numpy as np

from simulate.measures.any_model import AnyModelMeter
from simulate.measures.regression import RegressionMeter
from simulate.measures.shortened import ShortenedMeter
from simulate.measures.sketch import Sketch
from simulate.measures.totals import Meter
from simulate.models.model import Model
from simulate.models.regression import Regression
from simulate.models.truths import AnyTruth, Dataset, RegressionDataset, same_features


def meter_for(
    truth: AnyTruth,
    learner: Model,
    dataset: Dataset,
    exact: bool,
    seed: np.random.SeedSequence,
    sketch: Sketch | None = None,
) -> Meter:
    """What the measures need of a dataset. `seed` gives its fresh points, and an `exact` fit gets more of them."""
    match learner, dataset:
        case Regression(), RegressionDataset() if same_features(learner, dataset.truth):
            return RegressionMeter.of(dataset, exact, seed)
    return (
        ShortenedMeter(truth, learner, dataset, seed, sketch)
        if sketch
        else AnyModelMeter(truth, learner, dataset, seed)
    )

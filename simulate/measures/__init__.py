"""From a dataset and its posterior to one row: the predictive errors, and the diagnostics."""

import numpy as np

from simulate.measures.any_model import GeneralEvidence
from simulate.measures.regression import RegressionEvidence
from simulate.measures.totals import Evidence
from simulate.models.general import GeneralModel
from simulate.models.model import Dataset, Model
from simulate.models.regression import Regression, RegressionDataset


def evidence(model: Model, dataset: Dataset, mcmc: bool, seed: np.random.SeedSequence) -> Evidence:
    """What the measures need of a dataset. `seed` gives its fresh test points."""
    if isinstance(model, Regression):
        assert isinstance(dataset, RegressionDataset)
        return RegressionEvidence.of(model, dataset, mcmc, seed)
    assert isinstance(model, GeneralModel)
    return GeneralEvidence(model, dataset, seed)

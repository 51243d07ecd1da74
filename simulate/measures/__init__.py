"""From a dataset and its posterior to one row: the predictive errors, and the diagnostics."""

import numpy as np

from simulate.measures.base import Evidence
from simulate.measures.general import GeneralEvidence
from simulate.measures.regression import RegressionEvidence
from simulate.models.base import Dataset, Model
from simulate.models.general import GeneralModel
from simulate.models.regression import Regression, RegressionDataset


def evidence(model: Model, dataset: Dataset, mcmc: bool, seed: np.random.SeedSequence) -> Evidence:
    """What the measures need of a dataset. `seed` gives its fresh test points."""
    if isinstance(model, Regression):
        assert isinstance(dataset, RegressionDataset)
        return RegressionEvidence.of(model, dataset, mcmc, seed)
    assert isinstance(model, GeneralModel)
    return GeneralEvidence(model, dataset, seed)

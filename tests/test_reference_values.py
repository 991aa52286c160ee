"""Against values that the authors' TraJ library and R's randomForest gave for inputs that this file builds."""

import numpy as np
import pytest
from pytest import approx

from diffmodes.features import wagner_features
from diffmodes.forest import RandomForest, compute_sensitivity, permutation_importance
from diffmodes.segment.wagner_training import training_table

# From TraJ at commit 505fafb (github.com/thorstenwagner/TraJ), called as RRFClassifierRenjin.java of their plugin
# calls it: PowerLawFeature over the lags 1..N/3, Asymmetry3Feature, EfficiencyFeature, FractalDimensionFeature,
# GaussianityFeauture(1), KurtosisFeature, MSDRatioFeature(1, 5), StraightnessFeature and TrappedProbabilityFeature.
TRAJ_FEATURES = {
    ("walk", 47): [1.079954, 0.384384, 0.050482, 1.524019, -0.409784, 2.173660, -0.052250, 0.241043, 0.576425],
    ("run", 90): [1.463694, 0.570172, 0.170089, 1.219955, -0.338001, 1.704824, -0.079078, 0.445173, 0.019556],
    ("trap", 61): [0.000000, 0.005457, 0.000723, 3.871668, -0.175463, 2.170212, 0.701346, 0.030006, 0.516618],
}
# From randomForest 4.7-1.2 in R 4.5.3, for the table of the test below: after set.seed(1),
# randomForest(table, factor(modes), ntree=2000, mtry=4, importance=TRUE) gave these err.rate and MeanDecreaseAccuracy.
R_OOB_ERROR = 0.0905
R_CLASS_ERRORS = [0.112, 0.132, 0.090, 0.028]
R_IMPORTANCE = [0.181, 0.019, 0.070, 0.291, 0.016, 0.010, 0.103, 0.076, 0.213]


def build_track(kind, position_count):
    """Return an irregular track from integer arithmetic alone, so that any language can rebuild it."""
    index = np.arange(position_count)
    steps = np.column_stack([index**3 * 37 % 101 - 50, (index**3 + index**2) * 53 % 103 - 51]) / 50
    walk = np.cumsum(steps, axis=0)
    return {"walk": walk, "run": walk + np.outer(index, [0.3, -0.1]), "trap": steps + walk / 8}[kind]


@pytest.mark.parametrize(("kind", "position_count"), TRAJ_FEATURES)
def test_features_equal_trajs_values(kind, position_count):
    expected = TRAJ_FEATURES[kind, position_count]
    assert wagner_features(build_track(kind, position_count)) == approx(expected, abs=1e-6)


def test_the_forest_matches_rs_values():
    table, modes = training_table(np.random.default_rng(0), per_mode=500)
    forest = RandomForest(200).fit(table, modes)
    assert forest.oob_error_ == approx(R_OOB_ERROR, abs=0.005)
    assert 1 - compute_sensitivity(forest.oob_confusion_) == approx(R_CLASS_ERRORS, abs=0.015)
    assert permutation_importance(forest, table, modes).overall == approx(R_IMPORTANCE, abs=0.02)

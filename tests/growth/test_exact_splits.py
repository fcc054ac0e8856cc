"""Every node holds the split that a brute-force search and the tie rule give."""

import numpy as np
import pytest
from brute_force import Reference
from engines import STRATEGIES, engine
from hypothesis import given
from hypothesis import strategies as st
from problems import CRITERIA, estimator, limits, problem, seeded, seeds, target
from scipy import sparse


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("criterion", CRITERIA)
@seeded(20)
@given(seed=seeds, n_rows=st.integers(2, 45), limits=limits)
def test_every_split_is_the_best(criterion, strategy, seed, n_rows, limits):
    X, y, w = problem(seed, criterion, n_rows)
    with engine(strategy):
        model = estimator(criterion, n_jobs=1, **limits).fit(X, y, w)
    Reference(model, X, y, w).check()


@pytest.mark.parametrize("strategy", ["lists", "histograms"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_nodes_with_more_cuts_than_a_block_holds(criterion, strategy):
    for seed in range(2):
        X, y, w = problem(seed, criterion, 300, n_features=2)
        X[:, 0] = np.random.default_rng(seed).permutation(300)
        with engine(strategy):
            model = estimator(criterion, max_depth=1).fit(X, y, w)
        Reference(model, X, y, w).check()


@pytest.mark.parametrize("strategy", ["lists", "histograms"])
@pytest.mark.parametrize("criterion", CRITERIA)
@seeded(10)
@given(seed=seeds, limits=limits)
def test_with_surrogates_splits_are_scored_on_the_values_present(criterion, strategy, seed, limits):
    X, y, w = problem(seed, criterion, 30)
    n_surrogates = 0 if strategy == "histograms" else 2
    with engine(strategy):
        model = estimator(criterion, missing="surrogate", max_surrogates=n_surrogates, **limits)
        model.fit(X, y, w)
    Reference(model, X, y, w).check()


@pytest.mark.parametrize("strategy", ["lists", "histograms"])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
@seeded(10)
@given(seed=seeds)
def test_weights_twenty_digits_apart(criterion, strategy, seed):
    X, y, _ = problem(seed, criterion, 25)
    w = 10 ** np.random.default_rng(seed).uniform(-10, 10, 25)
    with engine(strategy):
        model = estimator(criterion).fit(X, y, w)
    Reference(model, X, y, w).check(tie_rule=False)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
@pytest.mark.parametrize("digits", [7, 12, 20])
def test_zeros_far_lighter_than_the_other_rows(digits, criterion, layout):
    # Every feature parts the last row from the others, and so they tie, whichever side is zero.
    heavy_is_zero, light_are_zero = [1, 1, 1, 0], [0, 0, 0, 1]
    for seed in range(10):
        w = np.random.default_rng(seed).uniform(1, 2, 4) * [1, 1, 1, 10.0**digits]
        for X in np.c_[heavy_is_zero, light_are_zero], np.c_[light_are_zero, heavy_is_zero]:
            with engine("lists"):
                model = estimator(criterion).fit(layout(X), [1, 1, 1, 0], w)
            assert model.tree_.feature[0] == 0


@pytest.mark.parametrize("outlier", [1e6, 1e15, -1e100])
def test_an_outlier_leaves_no_rounding_error_in_subtracted_histograms(outlier):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, (150, 3)).astype(float)
    y = target(rng, "squared_error", X, 1) + rng.random(150)
    X[0, 0], y[0] = 9, outlier
    with engine("histograms"):
        model = estimator("squared_error", max_depth=4).fit(X, y)
    Reference(model, X, y).check()

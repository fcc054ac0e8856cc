"""Rounding chooses no split, however far apart the weights are, and however close the y."""

import math
from fractions import Fraction

import numpy as np
import pytest
from brute_force import CLASSIFICATION, Reference
from engines import assert_same_splits, engine
from problems import CRITERIA, column, estimator
from scipy import sparse


def log(ratio):
    return math.log1p(ratio - 1) if ratio > 0.5 else math.log(ratio)


def unit_deviance(ratio):
    if abs(ratio - 1) < 0.25:
        return math.fsum(float(1 - ratio) ** k / (k * (k - 1)) for k in range(2, 30))
    return ratio * log(ratio) + (1 - ratio) if ratio else 1


def exact_risk(criterion, y, w):
    """Every difference is of fractions, so only the last digit or two can be wrong."""
    if (y == y[0]).all():
        return 0
    rows = [(Fraction(value), Fraction(weight)) for value, weight in zip(y, w, strict=True)]
    total = sum(weight for _, weight in rows)
    if criterion in CLASSIFICATION:
        sums = [sum(weight for value, weight in rows if value == label) for label in set(y)]
        if criterion == "gini":
            return sum(own * (1 - own / total) for own in sums)
        return sum(own * log(total / own) for own in sums) / math.log(2)
    if criterion == "absolute_error":
        return min(sum(weight * abs(value - at) for value, weight in rows) for at, _ in rows)
    mean = sum(value * weight for value, weight in rows) / total
    if criterion == "squared_error":
        return sum(weight * (value - mean) ** 2 for value, weight in rows)
    return sum(weight * mean * unit_deviance(value / mean) for value, weight in rows)


class ExactReference(Reference):
    def risk(self, rows):
        risks = [exact_risk(self.model.criterion, y, self.w[rows]) for y in self.y[rows].T]
        return float(sum(risks)) / len(risks)

    def check_statistics(self, index, node):
        expected = self.risk(node) / self.w[node].sum()
        assert self.model.tree_.impurity[index] == pytest.approx(expected, rel=1e-10, abs=0)


def odd_problem(seed, criterion):
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(3, 8)
    X = np.column_stack([column(rng, n_rows) for _ in range(3)])
    y = rng.integers(0, 4, (n_rows, rng.choice([1, 1, 2]))).astype(float)
    if criterion not in CLASSIFICATION:
        y = y * rng.choice([1, 0.3]) + rng.choice([1, 1e9, 1e15])
    digits = rng.choice([0, 8, 15, 20])
    if criterion == "poisson" and digits <= 8 and rng.random() < 0.5:
        y[0] = 0  # with weights further apart, a side's sum could be too small to tell from this
    heavy = 10.0**digits * rng.uniform(1, 2)
    return X, y, rng.choice([1, 3, heavy], n_rows) / 7 if digits else None


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_splits_are_the_exact_ones_in_any_order_and_by_any_strategy(criterion, missing):
    for seed in range(60):
        X, y, w = odd_problem(seed, criterion)

        def fit(X, y, w):
            return estimator(criterion, missing=missing).fit(X, y, w)

        model = fit(X, y, w)
        ExactReference(model, X, y, w).check()
        assert_same_splits(fit(X[::-1], y[::-1], None if w is None else w[::-1]), model)
        assert_same_splits(fit(sparse.csc_array(X), y, w), model)
        for strategy in "lists", "histograms":
            with engine(strategy):
                assert_same_splits(fit(X, y, w), model)


@pytest.mark.parametrize(("offset", "unit"), [(33.3, 0.1), (1e9, 1), (1e15, 1)])
@pytest.mark.parametrize("categories", [[], [0]])
def test_poisson_far_from_zero_in_large_nodes(categories, offset, unit):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, 9, (5000, 2)), rng.normal(size=5000)]
    y = rng.poisson(1 + X[:, 0] % 3) * unit + offset

    def fit(rows):
        return estimator("poisson", categorical_features=categories).fit(X[rows], y[rows])

    model = fit(np.arange(5000))
    assert_same_splits(fit(rng.permutation(5000)), model)
    for strategy in "lists", "histograms":
        with engine(strategy):
            assert_same_splits(fit(np.arange(5000)), model)


@pytest.mark.parametrize("categories", [[], [0]])
@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_rows_far_lighter_than_those_that_lack_the_feature(criterion, missing, categories):
    rng = np.random.default_rng(0)
    X = np.r_[np.nan, rng.integers(0, 4, 40)][:, None]
    y, w = rng.integers(1, 4, 41), np.r_[1e19, rng.uniform(1, 2, 40)]
    model = estimator(criterion, missing=missing, categorical_features=categories, max_depth=1)
    ExactReference(model.fit(X, y, w), X, y, w, categories).check(tie_rule=False)


@pytest.mark.parametrize("other", [0, 1])
def test_poisson_parts_a_very_light_row_from_the_others(other):
    model = estimator("poisson").fit([[0], [1], [1]], [5, 2, other], [1e-20, 1, 1])
    assert model.predict([[0]]) == [5]

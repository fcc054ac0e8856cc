"""Small inputs whose right answer is plain to see."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import treewright as tw

NAN, INF = np.nan, np.inf
STEP = np.array([0, 0, 1, 1])


def column(values, dtype=float):
    return np.array(values, dtype=dtype).reshape(-1, 1)


def classifier(x, y, w=None, **parameters):
    return tw.DecisionTreeClassifier(**parameters).fit(column(x), y, w)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    ("low", "high"),
    [
        (0, 1e-7),
        (1700000000, 1700000001),
        (0.1, 0.2),
        (1, np.nextafter(1, 2)),
        (2**53, 2**53 + 2),
        (0, 5e-324),
        (-5e-324, 0),
        (-1.7e308, 1.7e308),
        (1.7e308, np.finfo(float).max),
        (-INF, INF),
        (-INF, 3),
        (3, INF),
        (-INF, np.finfo(float).min),
        (np.finfo(float).max, INF),
    ],
)
def test_any_two_values_are_told_apart(low, high, splitter):
    model = classifier([low, high], [0, 1], splitter=splitter)
    threshold = model.tree_.threshold[0]
    assert low <= threshold < high
    assert model.predict(column([low, threshold, high])).tolist() == [0, 0, 1]


def test_thresholds():
    assert classifier([2, 7], [0, 1]).tree_.threshold[0] == 4.5
    assert classifier([0.5, 1], [0, 1]).tree_.threshold[0] == 0.75 + 2**-22
    assert classifier([1, 1 + 2**-30], [0, 1]).tree_.threshold[0] == 1 + 0.75 * 2**-30


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_value_on_the_midpoint_goes_left_at_either_precision(dtype):
    for tenths in range(-100, 100):
        model = classifier([(tenths - 1) / 10, (tenths + 1) / 10], [0, 1])
        assert model.predict(column([tenths / 10], dtype)) == 0


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.normal(size=n).astype(np.float32),
        lambda rng, n: 1 + rng.integers(0, n, n) * 2.0**-52,
        lambda rng, n: np.append(1e300, 1e9 + rng.integers(0, n, n - 1) * 2.0**-20),
        lambda rng, n: rng.choice([-1, 1], n) * 10 ** rng.uniform(-320, 308, n),
        lambda rng, n: rng.choice([-INF, -0.0, 0, 5e-324, 1, INF, NAN], n),
    ],
)
@pytest.mark.parametrize("n_rows", [19, 150, 5000])
def test_each_distinct_value_gets_its_own_leaf(draw, n_rows):
    x = draw(np.random.default_rng(0), n_rows)
    distinct, ranks = np.unique(x, return_inverse=True)
    model = tw.DecisionTreeRegressor().fit(x[:, None], ranks)
    assert model.get_n_leaves() == len(distinct)
    np.testing.assert_array_equal(model.predict(x[:, None]), ranks)


@pytest.mark.parametrize(
    ("criterion", "y"),
    [
        *product(["squared_error", "absolute_error", "poisson"], [1e9 + STEP, 1e-8 * (1 + STEP)]),
        *product(["squared_error", "absolute_error"], [1e-8 * STEP]),
    ],
)
def test_y_has_no_absolute_tolerance(criterion, y):
    model = tw.DecisionTreeRegressor(criterion=criterion).fit(column(range(4)), y)
    assert model.get_n_leaves() == 2
    assert model.predict(column(range(4))).tolist() == y.tolist()


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_constant_y_is_one_pure_leaf(criterion):
    model = tw.DecisionTreeRegressor(criterion=criterion).fit(column(range(10)), [1.1] * 10)
    assert model.tree_.impurity.tolist() == [0]
    assert model.predict(column([4, NAN])).tolist() == [1.1, 1.1]
    assert model.feature_importances_.tolist() == [0]


@pytest.mark.parametrize("label", [1, 0])
def test_a_missing_value_goes_where_it_fits(label):
    assert classifier([1, NAN, 100], [1, label, 0]).predict([[NAN]]) == label


def test_being_missing_can_be_the_split():
    model = classifier([1, 2, NAN, NAN], [0, 0, 1, 1])
    assert model.predict(column([-INF, 50, INF, NAN])).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(("w", "label"), [([1, 1, 100], 1), ([1, 1, 1], 0), ([0.1, 0.2, 0.3], 1)])
def test_unseen_missing_values_follow_the_heavier_child_or_else_the_right(w, label):
    assert classifier([0, 0, 1], [0, 0, 1], w).predict([[NAN]]) == label


def test_equal_shares_predict_the_lowest_class():
    model = classifier([0, 0, 0], ["b", "b", "a"], [0.1, 0.2, 0.3])
    assert model.predict([[0]]) == "a"
    assert model.predict_proba([[0]]).argmax() == 0


def test_a_weightless_class_stays_a_class():
    model = classifier([0, 1, 2], [5, 6, 7], [1, 0, 1])
    assert model.classes_.tolist() == [5, 6, 7]
    assert model.predict_proba([[1]]).tolist() == [[1, 0, 0]]


def test_splits_that_gain_nothing_solve_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert tw.DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


def test_balanced_class_weights_count_sample_weights():
    model = classifier([0, 0, 0], [0, 0, 1], [5, 2, 1], class_weight="balanced")
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.5, 0.5]])


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([True, False], "boolean"),
        ([True, False], "bool[pyarrow]"),
        ([2**60 + 1, 2**60], "Int64"),
        ([7, 3], object),
        ([7, 3], "category"),
        (["b", "a"], "str"),
    ],
)
def test_labels_keep_their_type(labels, dtype):
    predicted = classifier([0, 1], pd.Series(labels, dtype=dtype)).predict([[0], [1]]).tolist()
    assert list(map(repr, predicted)) == list(map(repr, labels))


def test_each_output_keeps_its_own_type_of_label():
    y = pd.DataFrame({"text": ["a", "b"], "number": [5, 6]})
    assert classifier([0, 1], y).predict([[0], [1]]).tolist() == [["a", 5], ["b", 6]]


def test_log_probabilities_for_one_output_and_for_several():
    half = np.log(0.5)
    one = classifier([0, 0, 1], [0, 1, 1]).predict_log_proba([[0], [1]])
    np.testing.assert_allclose(one, [[half, half], [-INF, 0]])
    first, second = classifier([0, 0, 1], [[0, 5], [1, 5], [1, 6]]).predict_log_proba([[0]])
    np.testing.assert_allclose(first, [[half, half]])
    np.testing.assert_allclose(second, [[0, -INF]])

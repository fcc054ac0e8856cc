"""C4.5 and ID3 as the books state them: recursive, and with no shortcuts.

Cases are (row, weight) pairs, and a tree is a Node.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from statistics import NormalDist

TIE = 1e-9


@dataclass
class Node:
    counts: Counter
    feature: int = -1
    threshold: float | None = None
    children: dict = field(default_factory=dict)  # by level, or by whether the value is larger

    def leaves(self):
        return [x for child in self.children.values() for x in child.leaves()] or [self]


def information(weights):
    weights = [weight for weight in weights if weight > 0]
    return sum(weight * math.log2(sum(weights) / weight) for weight in weights)


def errors(counts):
    return counts.total() - max(counts.values())


def upper_limit(weight, wrong, confidence):
    if wrong < 1:
        none = weight * (1 - confidence ** (1 / weight))
        return none + wrong * (upper_limit(weight, 1, confidence) - none)
    if wrong + 0.5 >= weight:
        return max(weight, wrong)
    z, rate = NormalDist().inv_cdf(1 - confidence), (wrong + 0.5) / weight
    spread = z * math.sqrt(rate * (1 - rate) / weight + z * z / (4 * weight**2))
    return weight * (rate + z * z / (2 * weight) + spread) / (1 + z * z / weight)


@dataclass
class Learner:
    X: list
    y: list
    categories: set
    min_cases: float = 2
    confidence: float = 0.25

    def count(self, cases):
        counts = Counter()
        for row, weight in cases:
            counts[self.y[row]] += weight
        return counts

    def group(self, cases, feature, threshold):
        groups = {}
        for row, weight in cases:
            if not math.isnan(value := self.X[row][feature]):
                key = value if threshold is None else value > threshold
                groups.setdefault(key, []).append((row, weight))
        return dict(sorted(groups.items()))

    def divide(self, cases, node):
        groups = self.group(cases, node.feature, node.threshold)
        weights = {key: self.count(group).total() for key, group in groups.items()}
        missing = [case for case in cases if math.isnan(self.X[case[0]][node.feature])]
        return {
            key: group + [(row, w * weights[key] / sum(weights.values())) for row, w in missing]
            for key, group in groups.items()
        }

    def score(self, cases, feature, threshold, least):
        """The gain and the split information, times the weight; None if the split is too small."""
        parts = [self.count(group) for group in self.group(cases, feature, threshold).values()]
        sizes = [part.total() for part in parts]
        if sum(size >= least - TIE for size in sizes) < 2:
            return None
        gain = information(sum(parts, Counter()).values())
        gain -= sum(information(part.values()) for part in parts)
        return gain, information([*sizes, self.count(cases).total() - sum(sizes)])

    def offer(self, cases, feature):
        if feature in self.categories:
            score = self.score(cases, feature, None, self.min_cases)
            return score and (*score, feature, None)
        groups = self.group(cases, feature, None)
        known = sum(self.count(group).total() for group in groups.values())
        least = max(self.min_cases, min(25, known / 10 / len(set(self.y))))
        values, cuts = list(groups), []
        for low, high in zip(values, values[1:], strict=False):  # noqa: RUF007
            if score := self.score(cases, feature, low, least):
                cuts.append((*score, (low + high) / 2))
        if not cuts:
            return None
        gain, split, middle = next(c for c in cuts if c[0] >= max(cuts)[0] - TIE)
        gain -= math.log2(len(cuts))
        threshold = max(row[feature] for row in self.X if row[feature] <= middle)
        return (gain, split, feature, threshold) if gain > TIE else None

    def choose_by_ratio(self, offers, weight):
        average = sum(offer[0] for offer in offers) / len(offers)
        offers = [x for x in offers if x[0] > max(average - weight / 1000, TIE)]
        best = max((x[0] / x[1] for x in offers), default=0)
        return next((x for x in offers if x[0] / x[1] >= best - TIE), None)

    def choose_by_gain(self, offers, weight):
        return next(x for x in offers if x[0] >= max(offers)[0] - TIE)

    def grow(self, cases, choose):
        node = Node(self.count(cases))
        offers = list(filter(None, (self.offer(cases, j) for j in range(len(self.X[0])))))
        if len(node.counts) > 1 and offers and (best := choose(offers, node.counts.total())):
            node.feature, node.threshold = best[2:]
            for key, part in self.divide(cases, node).items():
                node.children[key] = self.grow(part, choose)
        return node

    def collapse(self, node):
        if sum(errors(leaf.counts) for leaf in node.leaves()) >= errors(node.counts) - 1e-3:
            node.children = {}
        for child in node.children.values():
            self.collapse(child)
        return node

    def estimate(self, node, cases):
        if node is None or not node.children:
            counts = self.count(cases)
            return upper_limit(counts.total(), errors(counts), self.confidence)
        parts = self.divide(cases, node)
        return sum(self.estimate(node.children.get(key), part) for key, part in parts.items())

    def prune(self, node, cases):
        node.counts = self.count(cases)
        if not node.children:
            return node
        node.children = {
            key: self.prune(node.children.get(key, Node(Counter())), part)
            for key, part in self.divide(cases, node).items()
        }
        most = max(child.counts.total() for child in node.children.values())
        heaviest = [x for x in node.children.values() if x.counts.total() >= most - TIE][-1]
        leaf, tree, raised = (self.estimate(each, cases) for each in (None, node, heaviest))
        if leaf <= min(tree, raised) + 0.1:
            return Node(node.counts)
        return self.prune(heaviest, cases) if raised <= tree + 0.1 else node

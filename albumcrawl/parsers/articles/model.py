"""The scores behind the extractor's choices. `python -m benchmarks.articles fit` makes them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import repeat
from math import exp, fsum
from operator import mul
from typing import Any, NamedTuple

#: Facts about a candidate, by name. One that is absent is 0.
Features = dict[str, float]
#: Trees could hardly overturn a sum of weights beyond this, so they are not asked.
DECISIVE = 2.0


@dataclass(frozen=True)
class Model:
    """A logistic regression, corrected by a few small decision trees."""

    bias: float
    weights: Mapping[str, float]
    #: A tree is a number, or [feature, threshold, the tree up to it, the tree above it].
    trees: Sequence[Any] = ()

    def chance(self, features: Features) -> float:
        """How likely a candidate is to be right, from 0 to 1."""
        score = self._sum(features)
        if abs(score) < DECISIVE:
            score += self._correction(features)
        return 1 / (1 + exp(min(-score, 50)))

    def chances(self, rivals: Sequence[Features]) -> list[float]:
        """How likely each is to be the right one, of candidates of which one is."""
        sums = list(map(self._sum, rivals))
        best = max(sums, default=0)
        odds = [
            exp(score - best + self._correction(features)) if score > best - DECISIVE else 0
            for score, features in zip(sums, rivals, strict=True)
        ]
        total = sum(odds)
        return [share / total for share in odds]

    def _sum(self, features: Features) -> float:
        weights = map(self.weights.get, features, repeat(0.0))
        # Exact, so that the order of the features, which differs by process, changes nothing.
        return self.bias + fsum(map(mul, weights, features.values()))

    def _correction(self, features: Features) -> float:
        names, trees = self._numbered
        values, total = list(map(float, map(features.get, names, repeat(0.0)))), 0.0
        for tree in trees:
            while type(tree) is tuple:
                feature, threshold, up_to, above = tree
                tree = up_to if values[feature] <= threshold else above
            total += tree
        return total

    @cached_property
    def _numbered(self) -> tuple[list[str], list[Any]]:
        """The features that the trees ask about, and the trees with a number for each."""
        numbers: dict[str, int] = {}

        def numbered(tree: Any) -> Any:
            if not isinstance(tree, list):
                return float(tree)
            name, threshold, *branches = tree
            return (
                numbers.setdefault(name, len(numbers)),
                float(threshold),
                *map(numbered, branches),
            )

        trees = list(map(numbered, self.trees))
        return list(numbers), trees


class Models(NamedTuple):
    """One for each question, in the order in which they are asked."""

    title: Model
    container: Model
    block: Model
    date: Model
    page: Model


@cache
def fitted() -> Models:
    saved = json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
    return Models(**{name: Model(**saved[name]) for name in Models._fields})

"""Fits the extractor's five models, each on the answers of those before it."""

import json
import random
import re
from collections import Counter, defaultdict
from dataclasses import asdict
from itertools import accumulate

import lightgbm
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.feature_extraction import DictVectorizer

from albumcrawl.parsers.articles import body, containers, cues, dates, headline, paragraphs, reading
from albumcrawl.parsers.articles.model import Model, Models
from albumcrawl.parsers.articles.page import Page
from benchmarks.articles import made_up, measures
from benchmarks.articles.corpus import NOW

#: A whole site lends this many pages, which together weigh as `SITE_WEIGHT` single ones.
SITE_PAGES, SITE_WEIGHT = 80, 20
MADE_UP_PAGES, MADE_UP_WEIGHT = 900, 0.2
#: Later blocks of one kind mostly go the way of the first, and the model is not asked.
BLOCKS_A_KIND = 8
#: A class name gets a weight only if this many sites have it.
MIN_SITES = 8
#: How much harder than other features they are held near 0.
NAME_PENALTY = 2
#: The trees start from this share of the regression's score.
TRUST = 0.7
#: A container that would lose the whole text must score this much below the best one.
MARGIN = 4
_BOOSTING = {
    "min_data_in_leaf": 20, "min_sum_hessian_in_leaf": 1, "lambda_l2": 5, "feature_fraction": 0.4,
    "num_threads": 1, "deterministic": True, "verbose": -1,
}  # fmt: skip


class Example:
    """A labelled page, with what the models so far make of it."""

    def __init__(self, sample, weight):
        self.sample, self.weight, self.site = sample, weight, sample.site
        self.page = Page(sample.body, sample.url)
        self.headline = None
        if sample.text:
            self._label_blocks()

    def _label_blocks(self):
        """Count each block's words, and those of them that are in the labelled text."""
        wanted = measures.tokens(self.sample.text)
        shingles = set(measures.shingles(wanted))
        lines = set(map(cues.letters, self.sample.text.splitlines()))
        blocks = self.page.layout.blocks
        words = [measures.tokens(block.text) for block in blocks]
        stream = [word for some in words for word in some]
        is_wanted = [False] * (len(stream) + 4)
        for index, shingle in enumerate(measures.shingles(stream)):
            if shingle in shingles:
                is_wanted[index : index + 4] = [True] * 4
        self.sizes = [len(some) for some in words]
        self.right = [
            size
            if size > 1 and cues.letters(block.text) in lines
            else sum(is_wanted[end - size : end])
            for block, size, end in zip(blocks, self.sizes, accumulate(self.sizes), strict=True)
        ]
        self.wanted = max(1, len(wanted))

    def fit_of(self, box):
        """How good a text the box would give. Stray blocks cost less, as most can be left out."""
        right = min(self.wanted, sum(self.right[box.start : box.end]))
        stray = sum(self.sizes[box.start : box.end]) - right
        return right / (self.wanted + stray / 2)


class Table:
    """Candidates, each with its features, its truth and its weight."""

    def __init__(self):
        self.rows, self.truths, self.weights = [], [], []
        self.sites = defaultdict(set)

    def add(self, example, features, truth, weight=1.0):
        self.rows.append(features)
        self.truths.append(float(truth))
        self.weights.append(example.weight * weight)
        for name in features:
            self.sites[name].add(example.site)

    def judge(self, scores):
        """The loss of these scores, and the chances that they stand for."""
        return self.weights @ (np.logaddexp(0, scores) - self.truths * scores), expit(scores)

    def model(self, penalty, trees, leaves=8, trust=TRUST, **options):
        self.truths, self.weights = np.array(self.truths), np.array(self.weights)
        common = {name for name, sites in self.sites.items() if len(sites) >= MIN_SITES}
        vectorizer = DictVectorizer()
        matrix = vectorizer.fit_transform(
            {"bias": 1.0} | {name: float(value) for name, value in row.items() if name in common}
            for row in self.rows
        )
        names = vectorizer.feature_names_
        is_name = np.array([bool(re.match(r"\w+:\S", name)) for name in names])
        weights = self._regress(matrix, penalty * np.where(is_name, NAME_PENALTY, 1)) * trust
        # Trees would learn single names by heart.
        general = np.flatnonzero(~is_name)
        boosted = self._boost(matrix[:, general], matrix @ weights, trees, leaves, options)
        named = dict(zip(names, weights.round(3).tolist(), strict=True))
        return Model(
            named.pop("bias"),
            {name: weight for name, weight in named.items() if abs(weight) >= 0.01},
            [_tree(tree["tree_structure"], [names[n] for n in general]) for tree in boosted],
        )

    def _regress(self, matrix, penalties):
        def cost(weights):
            loss, chances = self.judge(matrix @ weights)
            slope = matrix.T @ (self.weights * (chances - self.truths))
            return loss + penalties @ weights**2 / 2, slope + penalties * weights

        return minimize(cost, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B").x

    def _boost(self, matrix, start, trees, leaves, options):
        def slopes(scores, _):
            _, chances = self.judge(scores + start)
            return self.weights * (chances - self.truths), self.weights * chances * (1 - chances)

        options |= {"objective": slopes, "num_leaves": leaves, "learning_rate": 6 / trees}
        boosted = lightgbm.train(_BOOSTING | options, lightgbm.Dataset(matrix), trees)
        return boosted.dump_model()["tree_info"]


class Contests(Table):
    """Candidates in groups, of which one each is to be chosen."""

    def __init__(self):
        super().__init__()
        self.starts, self.groups, self.margins = [], [], []

    def add_rivals(self, example, rivals, merits, margins=None):
        """A rival with a margin must lose by that much more."""
        self.margins += [0] * len(rivals) if margins is None else list(margins)
        self.groups += [len(self.starts)] * len(rivals)
        self.starts.append(len(self.rows))
        for features, merit in zip(rivals, merits, strict=True):
            self.add(example, features, merit / sum(merits))

    def judge(self, scores):
        groups, scores = np.array(self.groups), scores + self.margins
        scores = scores - np.maximum.reduceat(scores, self.starts)[groups]
        scores -= np.log(np.add.reduceat(np.exp(scores), self.starts))[groups]
        return -self.weights @ (self.truths * scores), np.exp(scores)


def _tree(node, names):
    if "leaf_value" in node:
        return round(node["leaf_value"], 3)
    branches = (_tree(node[side], names) for side in ("left_child", "right_child"))
    threshold = node["threshold"]
    threshold = round(threshold, 4) if abs(threshold) > 1e-4 else 0
    return [str(names[node["split_feature"]]), threshold, *branches]


def examples_of(samples):
    chance = random.Random(0)
    samples = [sample for sample in samples if sample.is_page]
    examples = [Example(sample, 1) for sample in samples if sample.kind == "pages"]
    for site in Counter(sample.site for sample in samples if sample.kind == "sites"):
        pages = [sample for sample in samples if sample.site == site and sample.kind == "sites"]
        lent = chance.sample(pages, min(len(pages), SITE_PAGES))
        examples += [Example(sample, SITE_WEIGHT / len(lent)) for sample in lent]
    invented = made_up.pages(samples, MADE_UP_PAGES)
    return examples + [Example(sample, MADE_UP_WEIGHT) for sample in invented]


def fit(samples):
    examples = examples_of(samples)
    title = _fit_title([e for e in examples if e.sample.title])
    for example in examples:
        example.headline = headline.best(headline.ranked(example.page, example.sample.lead, title))
    texts = [example for example in examples if example.sample.text]
    container = _fit_container(texts)
    models = Models(title, container, _fit_block(texts), None, None)
    models = models._replace(date=_fit_date(examples, models))
    return models._replace(page=_fit_page(examples, models))


def _fit_title(examples):
    table = Contests()
    for example in examples:
        found = headline.candidates(example.page, example.sample.lead)
        truths = [cues.letters(c.text) == cues.letters(example.sample.title) for c in found]
        if any(truths):
            table.add_rivals(example, [candidate.features for candidate in found], truths)
    return table.model(2, 40)


def _fit_container(examples):
    table = Contests()
    for example in examples:
        found = dict(containers.candidates(example.page, example.headline))
        fits = np.array([example.fit_of(box) for box in found])
        if max(fits, default=0) > 0.5:
            losses = fits.max() - fits
            table.add_rivals(example, list(found.values()), np.exp(-50 * losses), MARGIN * losses)
    return table.model(6, 20)


def _fit_block(examples):
    """On containers chosen without the page's own site, so that it learns to mend their faults."""
    table = Table()
    sites = sorted({example.site for example in examples})
    for part in range(3):
        own = set(sites[part::3])
        chooser = _fit_container([example for example in examples if example.site not in own])
        for example in (example for example in examples if example.site in own):
            container = containers.best(example.page, example.headline, chooser)
            if example.fit_of(container.box) < 0.2:
                continue
            rows = list(_first_of_each_kind(example, container))
            for index, features in rows:
                if size := example.sizes[index]:
                    weight = min(3, 10 * size / example.wanted + 3 / (len(rows) + 10))
                    table.add(example, features, example.right[index] > size * 0.6, weight)
    return table.model(2, 15, leaves=12)


def _first_of_each_kind(example, container):
    candidates, seen = paragraphs.Candidates(example.page, example.headline, container), Counter()
    for index, kind in candidates:
        seen[kind] += 1
        if seen[kind] <= BLOCKS_A_KIND:
            yield index, candidates.features(index)


def _fit_date(examples, models):
    table = Table()
    for example in examples:
        page, sample = example.page, example.sample
        if sample.date or (sample.kind == "made up" and sample.is_article):
            text = body.choose(page, example.headline, models)
            found = dates.candidates(page, example.headline.position, text, sample.lead, NOW)
            truths = [
                bool(sample.date) and measures.is_same_day(dated.found.at, sample.date)
                for dated in found
            ]
            # A label that the page does not give as its first date is most often its last update.
            if any(truths) or not sample.date:
                for dated, truth in zip(found, truths, strict=True):
                    table.add(example, dated.features, truth)
    return table.model(2, 40)


def _fit_page(examples, models):
    table = Table()
    for example in examples:
        if features := reading.read(example.page, example.sample.lead, NOW, models).features:
            table.add(example, features, example.sample.is_article)
    # A page is one row, so rows are few, and the regression alone is too sure of itself.
    return table.model(1, 60, trust=0.3, extra_trees=True)


def save(models, path):
    """A weight or a tree a line, so that a change can be read."""

    def compact(value):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    parts = []
    for name, model in models._asdict().items():
        fields = asdict(model)
        weights = ",\n".join(f"{compact(k)}:{v}" for k, v in fields["weights"].items())
        trees = ",\n".join(map(compact, fields["trees"]))
        parts.append(
            f'"{name}":{{"bias":{model.bias},"weights":{{\n{weights}\n}},"trees":[\n{trees}\n]}}'
        )
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")

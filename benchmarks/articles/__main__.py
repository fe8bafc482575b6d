"""`python -m benchmarks.articles` compares extractors; with `fit`, it writes our weights."""

import argparse
from pathlib import Path

from albumcrawl.parsers import articles
from benchmarks.articles import compare, corpus, fit

parser = argparse.ArgumentParser(prog="python -m benchmarks.articles", description=__doc__)
parser.add_argument("action", nargs="?", choices=["compare", "fit"], default="compare")
parser.add_argument("--pages", type=Path, default=corpus.FOLDER, help="the labelled pages")
parser.add_argument("--folds", type=int, default=4)
options = parser.parse_args()
if not (samples := corpus.load(options.pages)):
    parser.exit(2, f"There are no labelled pages in {options.pages}.\n")
if options.action == "fit":
    fit.save(fit.fit(samples), Path(articles.__file__).with_name("weights.json"))
else:
    print(compare.table(samples, options.folds))

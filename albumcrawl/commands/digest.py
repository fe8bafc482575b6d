import argparse
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from albumcrawl import command
from albumcrawl.errors import BadInput
from albumcrawl.spiders.watch import sources, topics
from albumcrawl.utils import wording

#: The module in `albumcrawl.digest` for each ending of a file's name.
FORMATS = {"html": "as_html", "htm": "as_html", "md": "as_markdown", "docx": "as_docx"}
FORMATS |= {"atom": "as_atom"}


class Command(command.Command):
    def syntax(self) -> str:
        return "<file> [--since 24h] [--topic NAME] [--label TEXT]"

    def short_desc(self) -> str:
        return "Write the latest stories, by topic, as HTML, Markdown, Word or Atom"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--since", metavar="WHEN", default="24h", help="24h, 7d or a date")
        parser.add_argument(
            "--topic", metavar="NAME", action="append", help="only this topic; may be repeated"
        )
        parser.add_argument("--label", metavar="TEXT", help="only the sources with this label")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.digest.layout import Digest
        from albumcrawl.digest.stories import Choice, gather
        from albumcrawl.utils.files import replacing

        self.expect(args, 1, 1)
        path = Path(args[0])
        if not (module := FORMATS.get(path.suffix[1:].lower())):
            raise BadInput(f"Cannot tell the format of {path}. Use .html, .md, .docx or .atom.")
        since = command.moment(opts.since)
        chosen = topics.named(self.store, opts.topic) if opts.topic else topics.stored(self.store)
        label = None if opts.label is None else self._label(opts.label)
        takes_others = not chosen or bool(label and not opts.topic)
        choice = Choice(since, chosen, label, takes_others, keeps_texts=module == "as_atom")
        digest = Digest(choice, gather(self.store, choice), datetime.now(UTC))
        with replacing(path) as file:
            import_module(f"albumcrawl.digest.{module}").write(digest, file)
        advice = "" if digest.stories else " --since reaches further back."
        print(f"Wrote {wording.stories(len(digest.stories))} to {path}.{advice}")

    def _label(self, typed: str) -> str:
        found = self.store.find(sources.COLLECTION, {}, ["label"])
        known = sorted({source["label"] for source in found if source["label"]})
        if (label := " ".join(typed.split())) not in known:
            raise BadInput(
                f"No source has the label {label!r}. Known: {', '.join(known) or 'none'}."
            )
        return label

"""A digest as a Word document."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import IO, Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_COLOR_INDEX
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.shared import Cm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from albumcrawl.digest.layout import Digest, pieces
from albumcrawl.digest.stories import Link, Story
from albumcrawl.utils.urls import quoted
from albumcrawl.utils.wording import line

FONT = "Microsoft YaHei"
INK, SOFT, LINK, ALARM = map(RGBColor.from_string, ("1F2933", "5B6875", "1D6B5B", "B42318"))
#: The size and the colour of each style that is used.
STYLES = {
    "Normal": (10.5, INK),
    "Title": (22, INK),
    "Heading 1": (15, LINK),
    "Heading 2": (12, INK),
    "Facts": (9, SOFT),
}


def write(digest: Digest, file: IO[bytes]) -> None:
    writer = _Writer(digest)
    writer.paragraph("Title", digest.title)
    writer.paragraph("Facts", digest.span)
    for section in digest.sections:
        writer.paragraph("Heading 1", digest.heading(section))
        for story in section.stories:
            writer.story(story)
        if section.above:
            writer.paragraph("Facts", digest.above(section))
    if not digest.stories:
        writer.paragraph("Normal", digest.words.nothing)
    writer.document.save(file)


class _Writer:
    """python-docx searches the whole document for each paragraph and link that it is asked to add.

    So they are made here, and a long digest takes time only by its length.
    """

    def __init__(self, digest: Digest) -> None:
        self._digest, self._links = digest, 0
        self.document: Any = docx.Document()
        properties, page = self.document.core_properties, self.document.sections[0]
        properties.title, properties.author, properties.comments = line(digest.title), "", ""
        properties.created = properties.modified = digest.now
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = Cm(2.5)
        self._end = self.document.element.body.sectPr
        self.document.styles.add_style("Facts", WD_STYLE_TYPE.PARAGRAPH)
        self._empty = {name: self._style(name, *looks) for name, looks in STYLES.items()}

    def _style(self, name: str, size: float, colour: RGBColor) -> Any:
        """Set a style up, and return an empty paragraph in it."""
        style = self.document.styles[name]
        style.font.name, style.font.size, style.font.color.rgb = FONT, Pt(size), colour
        style.paragraph_format.space_after = Pt(3)
        fonts = style.element.rPr.rFonts
        fonts.attrib.clear()  # the theme's fonts would win
        for script in ("ascii", "hAnsi", "eastAsia"):
            fonts.set(qn(f"w:{script}"), FONT)
        empty: Any = OxmlElement("w:p")
        empty.style = style.style_id
        return empty

    def paragraph(self, style: str, text: str = "") -> Paragraph:
        self._end.addprevious(element := deepcopy(self._empty[style]))
        paragraph = Paragraph(element, self.document)
        if text:
            paragraph.add_run(line(text))
        return paragraph

    def story(self, story: Story) -> None:
        digest = self._digest
        self._link(self.paragraph("Heading 2"), story.url, pieces(story.title, story))
        facts = self.paragraph("Facts", digest.facts(story))
        for mark in digest.marks(story):
            run = facts.add_run(f"  {mark}")
            run.bold, run.font.color.rgb = True, ALARM
        for words, file in story.passages:
            _add_runs(self.paragraph("Normal", f"{file}: " if file else ""), pieces(words, story))
        self._link(self.paragraph("Facts"), story.url, [(story.url, False)], LINK)
        self._list(digest.words.attachments, story.attachments)
        self._list(digest.words.reprints, story.reprints)

    def _list(self, heading: str, links: Sequence[Link]) -> None:
        if not links:
            return
        paragraph = self.paragraph("Facts", heading)
        for number, (name, url) in enumerate(links):
            paragraph.add_run(" · " if number else "")
            self._link(paragraph, url, [(line(name), False)], LINK)

    def _link(
        self,
        paragraph: Paragraph,
        url: str,
        text: Iterable[tuple[str, bool]],
        colour: RGBColor | None = None,
    ) -> None:
        self._links += 1
        name = f"link{self._links}"
        self.document.part.rels.add_relationship(
            RELATIONSHIP_TYPE.HYPERLINK, quoted(url), name, True
        )
        link = OxmlElement("w:hyperlink", {qn("r:id"): name})
        for run in _add_runs(paragraph, text):
            if colour:
                run.font.color.rgb = colour
            link.append(run.element)
        paragraph._p.append(link)


def _add_runs(paragraph: Paragraph, text: Iterable[tuple[str, bool]]) -> list[Any]:
    runs = []
    for piece, is_hit in text:
        runs.append(paragraph.add_run(piece))
        if is_hit:
            runs[-1].font.highlight_color = WD_COLOR_INDEX.YELLOW
    return runs

"""The state machine for doubt, played against model sites. It needs no process and no clock."""

import heapq
import itertools
from collections import Counter
from dataclasses import dataclass, replace

from hypothesis import given, settings
from hypothesis import strategies as st

from albumcrawl.engine.doubt import answers
from albumcrawl.engine.doubt.answers import GOOD, LINKS, Answer, BadNews, Control
from albumcrawl.engine.doubt.controls import Controls
from albumcrawl.engine.doubt.lane import Lane

DELAY, PAUSE = 10, 30
RATING = "albums/rating"
ROWS = frozenset({LINKS, GOOD, answers.kind_sign("list")})
ITEM = frozenset({LINKS, GOOD, answers.kind_sign("detail"), answers.item_sign("detail"), RATING})
#: What a page may answer, as the fields of an `Answer`.
REPLIES = {
    "rows": {"gave": ROWS, "size": 900},
    "item": {"gave": ITEM, "size": 900},
    "menu": {"gave": frozenset({LINKS}), "size": 900},
    "sparse": {"gave": ITEM - {RATING}, "bad": BadNews("items", lacks=frozenset({RATING}))},
    "missed guess": {"bad": BadNews("404", times=0), "is_gone": True},
    "404": {"bad": BadNews("404"), "is_gone": True},
    "403": {"bad": BadNews("403", is_error=True)},
    "500": {"bad": BadNews("500", times=4, is_error=True)},
    "notice": {"bad": BadNews("no item"), "size": 100},
    "429": {"bad": BadNews("429", is_error=True), "is_block": True},
    "new layout": {
        "gave": ITEM - {RATING},
        "bad": BadNews("items", lacks=frozenset({RATING})),
        "size": 900,
    },
}


@dataclass
class Spell:
    start: float
    seconds: float
    reply: str
    spares_the_list: bool = False


@dataclass
class Page:
    url: str
    due: float = 0
    counted: int = 0
    said: str = ""


class Crawl:
    """Plays the engine's part: it fetches a list and then its pages, and obeys the lane."""

    def __init__(self, truths, latencies=(1,), slots=1, spells=()):
        self.truths = {"list": "rows"} | {str(n): truth for n, truth in enumerate(truths)}
        self.latencies, self.slots, self.spells = itertools.cycle(latencies), slots, spells
        self.controls = Controls()
        self.lane = Lane(self.controls, DELAY, watches_layout=True)
        self.now, self.paused_until, self.is_in_doubt = 0, 0, False
        self.pending, self.flying, self.held, self.order = [Page("list")], [], {}, itertools.count()
        self.final, self.steps, self.asked = {}, Counter(), {url: [] for url in self.truths}
        while (self.pending or self.flying or self.lane.has_doubts) and not self.steps["Alarm"]:
            assert self.now < 20_000, "the crawl does not end"
            self.tick()

    def reply(self, url):
        for spell in self.spells:
            is_on = spell.start <= self.now < spell.start + spell.seconds
            if is_on and not (spell.spares_the_list and url == "list"):
                return spell.reply
        return self.truths[url]

    def send(self, page, is_control=False):
        reply = self.reply(page.url)
        answer = Answer(
            page.url,
            "list" if page.url == "list" else "detail",
            self.now,
            counted=page.counted,
            said_before=page.said,
            is_probe=self.is_in_doubt and not is_control,
            is_awaited=True,
            checksum=hash((page.url, reply)),
            ticket=(page, reply),
            **REPLIES[reply],
        )
        if not is_control:
            self.asked[page.url].append(self.now)
        arrives = self.now + next(self.latencies)
        heapq.heappush(self.flying, (arrives, next(self.order), answer, is_control))

    def may_send(self):
        is_probing = self.is_in_doubt and (self.flying or self.held)
        is_free = len(self.flying) < self.slots and not self.lane.wants_quiet
        return is_free and self.now >= self.paused_until and not is_probing

    def tick(self):
        for page in [page for page in self.pending if page.due <= self.now]:
            if self.may_send():
                self.pending.remove(page)
                self.send(page)
        self.now += 0.5
        while self.flying and self.flying[0][0] <= self.now:
            _, _, answer, is_control = heapq.heappop(self.flying)
            self.obey(self.lane.hear_control(answer, self.now) if is_control else self.hear(answer))
        is_quiet = all(is_control for *_, is_control in self.flying)
        is_dry = is_quiet and all(page.due > self.now for page in self.pending)
        self.obey(self.lane.review(self.now, is_dry, is_quiet))

    def hear(self, answer):
        self.held[answer.url] = answer
        if answer.bad and not self.controls.offers(LINKS):
            self.controls.add(Control("list", 900), {LINKS})  # the engine finds it in the ledger
        self.controls.add(Control(answer.url, answer.size), answer.gave)
        return self.lane.hear(answer, self.now)

    def obey(self, steps):
        for step in steps:
            self.steps[type(step).__name__] += 1
            match step:
                case answers.Accept(answer):
                    assert self.held.pop(answer.url) is answer
                    self.final[answer.url] = answer.ticket[1]
                    if answer.url == "list":
                        self.pending += [Page(url) for url in self.truths if url != "list"]
                case answers.AskAgain(answer, delay, counts):
                    assert self.held.pop(answer.url) is answer
                    page = replace(answer.ticket[0], due=self.now + delay)
                    if counts:
                        page.counted, page.said = page.counted + 1, answer.bad.said
                    self.pending.append(page)
                case answers.FetchControl(control):
                    self.send(Page(control.url), is_control=True)
                case answers.Pause():
                    self.paused_until, self.is_in_doubt = self.now + PAUSE, True
                case answers.Resume(cause) if cause.asked >= self.paused_until:
                    self.is_in_doubt = False


TRUTHS = st.lists(
    st.sampled_from(
        ["item"] * 4 + ["menu", "sparse", "missed guess", "404", "403", "500", "notice"]
    ),
    max_size=25,
)
LATENCIES = st.lists(st.sampled_from([0.5, 1, 3, 12]), min_size=1, max_size=5)
SLOTS = st.integers(1, 8)
WRONG = st.sampled_from(["404", "403", "500", "notice", "429"])
SPELLS = st.lists(
    st.builds(Spell, st.integers(1, 60), st.sampled_from([1, 5, 20, 300]), WRONG),
    min_size=1,
    max_size=2,
    unique_by=lambda spell: spell.reply,
)


@settings(max_examples=300)
@given(TRUTHS, LATENCIES, SLOTS)
def test_first_a_healthy_site_is_never_paused_and_gives_every_true_record(truths, latencies, slots):
    crawl = Crawl(truths, latencies, slots)
    assert crawl.final == crawl.truths
    assert not (crawl.steps["Pause"] or crawl.steps["Alarm"] or crawl.steps["GuessAgain"])


@settings(max_examples=300)
@given(TRUTHS, LATENCIES, SLOTS, SPELLS)
def test_second_no_wrong_answer_is_final(truths, latencies, slots, spells):
    crawl = Crawl(truths, latencies, slots, spells)
    worth_having = {url for url, truth in crawl.truths.items() if "gave" in REPLIES[truth]}
    assert crawl.final.keys() == crawl.truths.keys()
    assert [url for url in worth_having if crawl.final[url] != crawl.truths[url]] == []


@settings(max_examples=300)
@given(TRUTHS, LATENCIES, SLOTS)
def test_third_a_healthy_site_is_asked_no_more_than_the_rule_needs(truths, latencies, slots):
    crawl, bad_answers = Crawl(truths, latencies, slots), 0
    for url, times in crawl.asked.items():
        bad = REPLIES[crawl.truths[url]].get("bad")
        assert len(times) == (max(1, bad.times) if bad else 1)
        assert all(later - earlier >= DELAY for earlier, later in itertools.pairwise(times))
        bad_answers += len(times) if bad else 0
    assert crawl.steps["FetchControl"] <= bad_answers


@given(st.integers(5, 20), WRONG, SLOTS)
def test_a_list_that_works_does_not_vouch_for_details_that_are_refused(start, reply, slots):
    if reply != "404":  # details that are gone may have expired
        crawl = Crawl(["item"] * 200, slots=slots, spells=[Spell(start, 300, reply, True)])
        assert crawl.final == crawl.truths


def test_controls_that_have_expired_give_way_to_the_list():
    crawl = Crawl(["item"] * 12, spells=[Spell(6, 10**6, "404", spares_the_list=True)])
    assert Counter(crawl.final.values()) == {"rows": 1, "item": 5, "404": 7}
    assert crawl.steps["Pause"] <= 2


def test_an_outage_that_meets_only_guesses_has_them_made_again():
    crawl = Crawl(["missed guess"] * 9, spells=[Spell(3, 60, "missed guess")])
    assert (crawl.steps["GuessAgain"], crawl.steps["Pause"]) == (1, 1)


def test_a_field_that_the_controls_lose_too_rings_the_alarm_and_nothing_is_accepted_without_it():
    crawl = Crawl(["item"] * 30, spells=[Spell(9, 10**6, "new layout", spares_the_list=True)])
    assert crawl.steps["Alarm"] == 1
    assert set(crawl.final.values()) == {"rows", "item"}
    assert not crawl.held

"""The frontier's scripts in a real Redis, against a simple model."""

import asyncio
import time
import uuid
from types import SimpleNamespace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from scrapy.settings import Settings

from albumcrawl.config import Config
from albumcrawl.engine.crawl.notes import SharedNotes
from albumcrawl.engine.frontier import connection
from albumcrawl.engine.frontier.frontier import Frontier
from albumcrawl.engine.frontier.lease import Ack, Lease, Outlook, Report, Return
from albumcrawl.engine.frontier.member import Member, Pace
from albumcrawl.engine.page import Page

URLS = st.builds("https://{}.test/{}".format, st.sampled_from("abc"), st.integers(0, 15))
WORKERS = st.integers(0, 2)


@pytest.fixture
def new_frontier(project):
    server = connection.connect(Settings(), project.env["REDIS_URL"])

    def new_frontier(workers=1, **config):
        frontier = Frontier(server, Config(**{"HOST_RATE": 0} | config), uuid.uuid4().hex)
        members = [Member(frontier, pace_of(frontier)) for _ in range(workers)]
        for member in members:
            frontier.set_ready(member.join("continue").pass_id)
        return frontier, *members

    return new_frontier


def pace_of(frontier):
    return Pace(frontier.config.HOST_RATE and 1 / frontier.config.HOST_RATE)


def take(member, want=100):
    return member.take(want, {}, 100).leases


def settle(member, acks, returns):
    assert member.settle(acks, returns) or member.settle(acks, returns)


def ack(lease_id):
    return Ack(Lease(lease_id, Page("https://a.test/"), 0))


def block(lease, reason="HTTP 403", **options):
    return Report(lease.page.host, lease.proxy, lease.at, "block", reason, **options)


def hosts_of(leases):
    return "".join(lease.page.host[0] for lease in leases)


def test_every_accepted_url_is_pending_leased_once_or_done(new_frontier):
    class Model(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.frontier, *self.members = new_frontier(workers=3)
            self.seen, self.pending = set(), {}
            self.held = [{} for _ in self.members]
            self.stale = [[] for _ in self.members]

        def give_up(self, worker, lease_id):
            page = self.held[worker].pop(lease_id)
            self.pending[page.url] = page

        @rule(urls=st.lists(URLS, max_size=6), priority=st.integers(-1, 1), first=st.booleans())
        def add(self, urls, priority, first):
            pages = [Page(url, priority=priority, first=first) for url in urls]
            new = {page.url: page for page in pages if page.url not in self.seen}
            assert self.frontier.add(pages) == (len(new), [])
            self.seen |= new.keys()
            self.pending |= new

        @rule(worker=WORKERS, want=st.integers(0, 5))
        def take(self, worker, want):
            leases, available = take(self.members[worker], want), len(self.pending)
            assert len(leases) == min(want, available) or leases[-1].alone
            for lease in leases:
                page = self.held[worker][lease.id] = self.pending.pop(lease.page.url)
                rivals = [p.priority for p in self.pending.values() if p.host == page.host]
                assert page.priority >= max(rivals, default=-1)

        @rule(worker=WORKERS, done=st.booleans())
        def settle(self, worker, done):
            for lease_id in list(self.held[worker])[:2]:
                if done:
                    settle(self.members[worker], [ack(lease_id)], [])
                    del self.held[worker][lease_id]
                else:
                    settle(self.members[worker], [], [Return(lease_id)])
                    self.give_up(worker, lease_id)

        @rule(worker=WORKERS, dies=st.booleans())
        def lose_leases(self, worker, dies):
            """Its lease runs out, or it turns out not to hold what Redis thinks it does."""
            member, others = self.members[worker], (worker + 1) % 3
            if dies:
                self.frontier.server.zadd(f"{self.frontier.prefix}workers", {member.name: 0})
                self.members[others].heartbeat(self.held[others])
            else:
                member.heartbeat([])
            for lease_id in list(self.held[worker]):
                self.give_up(worker, lease_id)
                self.stale[worker].append(lease_id)

        @rule(worker=WORKERS)
        def settle_too_late(self, worker):
            ids = self.stale[worker]
            settle(self.members[worker], [ack(i) for i in ids], [Return(i) for i in ids])

        @invariant()
        def agrees(self):
            overview = self.frontier.overview()
            assert (overview.pending, overview.leased) == (
                len(self.pending),
                sum(map(len, self.held)),
            )
            assert sorted(page.url for page in self.frontier.pending_pages()) == sorted(
                self.pending
            )

    run_state_machine_as_test(Model, settings=settings(max_examples=30, stateful_step_count=30))


def test_hosts_go_by_priority_then_by_whether_they_gave_items(new_frontier):
    frontier, member = new_frontier(HOST_PRIORITIES="c.test=5, d.test=-1")
    frontier.add([Page("https://b.test/")])
    member.settle([Ack(take(member)[0], fruitful=True)], [])
    frontier.add([Page(f"https://{host}.test/{n}") for host in "dabce" for n in range(2)])
    assert hosts_of(take(member)) in ("ccbbaeaedd", "ccbbaaeedd")


def test_a_host_that_is_begun_goes_before_thousands_that_are_not(new_frontier):
    frontier, member = new_frontier()
    frontier.add([Page(f"https://{host}.test/") for host in ("a", *range(100, 3000))])
    [first] = take(member, 1)
    member.settle([], [Return(first.id)])  # as after its robots.txt has used its turn
    assert first.page.url in [lease.page.url for _ in range(20) for lease in take(member, 1)]


def test_a_paused_or_busy_host_does_not_hold_up_the_others(new_frontier):
    frontier, member = new_frontier()
    frontier.add([Page(f"https://{host}.test/{n}") for host in "abc" for n in range(3)])
    [refused] = take(member, 1)
    [pause], _ = member.report([block(refused, max_tries=30)])
    assert (pause.host, pause.seconds) == ("a.test", 30)
    assert hosts_of(member.take(100, {"b.test": 16}, 16).leases) == "ccc"
    assert hosts_of(take(member)) == "bbb"


def test_the_pace_of_a_host_holds_across_crawls(new_frontier):
    (one, first), (two, second) = new_frontier(HOST_RATE=0.1), new_frontier(HOST_RATE=0.1)
    one.add([Page("https://a.test/1")])
    two.add([Page("https://a.test/2"), Page("https://b.test/")])
    assert (hosts_of(take(first)), hosts_of(take(second))) == ("a", "b")


def test_a_budget_waits_for_pages_in_flight_which_may_refill_it(new_frontier):
    frontier, member = new_frontier()
    frontier.add([Page(f"https://a.test/{n}", budgets=[["b", 2, "spent"]]) for n in range(5)])

    def visit(refills):
        time.sleep(0.05)
        leases = take(member)
        member.settle([Ack(lease, refills=refills) for lease in leases], [])
        return [lease.reason for lease in leases]

    assert [visit([("b", 0)]), visit(()), visit(())] == [[None, None], [None, None], ["spent"]]


def test_pages_that_were_merely_in_flight_during_many_kills_never_fail(new_frontier):
    frontier, witness = new_frontier()
    frontier.add([Page(f"https://a.test/{n}") for n in range(4)])
    for _ in range(10):
        victim = Member(frontier, pace_of(frontier))
        take(victim), take(victim)
        frontier.server.zadd(f"{frontier.prefix}workers", {victim.name: 0})
        witness.heartbeat([])
    assert [take(witness)[0].state for _ in range(4)] == [None] * 4


def test_no_page_is_acknowledged_unawares_after_redis_went_back_in_time(new_frontier):
    frontier, member = new_frontier()
    frontier.add([Page("https://a.test/")])
    [lease] = take(member)
    older_copy = {key: frontier.server.dump(key) for key in frontier.server.scan_iter()}
    frontier.add([Page("https://a.test/its-link")])
    take(member, 0)
    frontier.server.flushall()
    for key, value in older_copy.items():
        frontier.server.restore(key, 0, value)
    assert not member.settle([Ack(lease)], [])
    assert lease.id < member.trusted_from
    assert frontier.overview().leased == 1


def test_another_sites_long_retry_after_holds_no_crawl_up(new_frontier):
    frontier, member = new_frontier()
    frontier.add([Page(f"https://a.test/{n}") for n in range(2)])
    member.report([block(take(member, 1)[0], "HTTP 429", retry_after=3600, max_tries=3)])
    assert [lease.state for lease in take(member)] == ["failed"]


def test_notes_that_are_sent_together_each_get_their_own_answer(new_frontier):
    frontier, _ = new_frontier()
    notes = SharedNotes(SimpleNamespace(frontier=frontier), asyncio.to_thread)

    async def ask(name, wait):
        await asyncio.sleep(wait)
        return await notes.add(name, name), await notes.add(name, "a"), await notes.members(name)

    async def ask_all():
        return await asyncio.gather(*(ask(name, n / 2000) for n, name in enumerate(names)))

    names = ["a", "bc", "def", "ab", "x"]
    answers = asyncio.run(ask_all())
    assert answers == [(len(name), int("a" not in name), {"a", *name}) for name in names]


def test_the_time_left_ends_at_the_workers_limits(new_frontier):
    frontier, one, other = new_frontier(2)
    frontier.add([Page(f"https://a.test/{n}") for n in range(1000)])
    one.heartbeat([], Outlook(rate=1, quota=30))
    other.heartbeat([], Outlook(rate=1, quota=10))
    assert frontier.overview().seconds_left == 20
    other.heartbeat([], Outlook(rate=1))
    assert frontier.overview().seconds_left == 500


def test_new_cookies_lift_only_their_own_hosts_blocks_and_no_retry_after(new_frontier):
    frontier, member = new_frontier(BACKOFF_STEP=60)
    frontier.add([Page(f"https://{host}.test/{n}") for host in ("w.a", "v.a", "b") for n in (1, 2)])
    leases = {lease.page.host: lease for lease in member.take(3, {}, 1).leases}
    waits = {"w.a.test": 0, "v.a.test": 100, "b.test": 0}
    member.report(
        [block(leases[host], "a challenge", retry_after=waits[host], max_tries=3) for host in waits]
    )
    assert not take(member)
    frontier.lift_blocks(["a.test"])
    assert [(lease.page.host, lease.probe) for lease in take(member)] == [("w.a.test", True)]

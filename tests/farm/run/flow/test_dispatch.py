"""The dispatcher alone: no cluster, no clock."""

import heapq
import random
from collections import Counter
from itertools import compress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farm.errors import Fault
from farm.run.flow.dispatcher import BATCH_SECONDS, BATCHES_A_SECOND, Dispatcher
from farm.run.flow.retries import STRIKES


def farm(hosts="a", sims=1, threads=1, retries=4, **options):
    dispatcher = Dispatcher(retries, **options)
    for at, host in enumerate(hosts):
        dispatcher.joined(f"{host}{at}", host, threads)
    for sim in range(sims):
        dispatcher.add(str(sim))
    return dispatcher


def played(dispatcher, fault_on):
    """Each start's sim and host, and each sim's outcome. `fault_on` gives the cause of a host's fault, if any."""
    starts, outcomes, now = [], {}, 0
    while started := list(dispatcher.starts(now := now + 100)):
        for batch in started:
            starts.append((key := batch.keys[0], batch.slot.host))
            cause = fault_on(batch.slot.host)
            if dispatcher.ended(batch, [cause and Fault(cause, "")], now) == [True]:
                outcomes[key] = cause
    return starts, outcomes


@pytest.mark.parametrize(
    ("cause", "tries"),
    [("input", 1), ("bug", 1), ("crash", 1), ("hang", 1), ("memory", 1), ("killed", 5), ("storage", 5)],
)
def test_only_the_farms_faults_are_retried(cause, tries):
    starts, outcomes = played(farm("aa"), lambda _: cause)
    assert (len(starts), outcomes) == (tries, {"0": cause})


def test_a_crash_gets_a_second_opinion_where_there_is_another_host():
    assert played(farm("abc"), lambda _: "crash") == ([("0", "a"), ("0", "b")], {"0": "crash"})
    assert played(farm("aab"), {"a": "crash"}.get) == ([("0", "a"), ("0", "b")], {"0": None})


def test_a_retry_waits():
    dispatcher = farm()
    (batch,) = dispatcher.starts(0)
    assert dispatcher.ended(batch, [Fault("storage", "")], 0) == [False]
    assert [len(list(dispatcher.starts(now))) for now in (0.1, 1)] == [0, 1]


def test_an_excused_fault_spends_no_retry_and_is_no_strike():
    dispatcher = farm("ab", sims=2 * STRIKES, threads=STRIKES, retries=0)
    for batch in list(dispatcher.starts(0)):
        assert dispatcher.ended(batch, [Fault("killed", "")], 0, is_excused=True) == [False]
    assert (dispatcher.retries.set_aside, len(played(dispatcher, lambda _: None)[1])) == (set(), 2 * STRIKES)


def test_a_host_that_keeps_failing_is_set_aside_and_its_sims_are_not_blamed():
    dispatcher = farm("ab", sims=30)
    starts, outcomes = played(dispatcher, {"a": "crash"}.get)
    assert (dispatcher.retries.set_aside, Counter(host for _, host in starts)["a"]) == ({"a"}, STRIKES)
    assert outcomes == dict.fromkeys(map(str, range(30)))


def test_the_last_host_is_never_set_aside():
    dispatcher = farm("ab", sims=30)
    assert len(played(dispatcher, lambda _: "farm")[1]) == 30
    (aside,) = dispatcher.retries.set_aside
    dispatcher.left("b1" if aside == "a" else "a0")
    assert not dispatcher.retries.set_aside


def test_bad_inputs_and_one_lost_worker_do_not_count_against_a_host():
    dispatcher = farm("aba", sims=30, threads=8)
    list(dispatcher.starts(0))
    for batch in dispatcher.left("a0"):
        dispatcher.ended(batch, [Fault("worker", "")], 0)
    played(dispatcher, lambda _: "input")
    assert not dispatcher.retries.set_aside


def timed(dispatcher, seconds):
    """Each batch's size, and when the last ended, if every sim takes this long."""
    sizes, ends, now = [], [], 0
    while True:
        for batch in dispatcher.starts(now):
            sizes.append(len(batch.keys))
            heapq.heappush(ends, (now + seconds * sizes[-1], batch))
        if not ends:
            return sizes, now
        now, batch = heapq.heappop(ends)
        dispatcher.ended(batch, [None] * len(batch.keys), now)


def test_short_sims_go_in_batches_that_shrink_so_that_all_workers_finish_together():
    sizes, seconds = timed(farm("ab", sims=200), 0.5)
    assert (sizes[:2], max(sizes), sizes[-4:], seconds) == ([1, 1], BATCH_SECONDS / 0.5, [1] * 4, 50)


def test_long_sims_go_alone():
    assert timed(farm("ab", sims=200), BATCH_SECONDS)[0] == [1] * 200


def test_a_large_farm_has_longer_batches():
    sizes, _ = timed(farm("ab", sims=40_000, threads=400), 5)
    assert max(sizes) == 800 / BATCHES_A_SECOND / 5


def test_the_rest_of_a_batch_goes_next_and_spends_no_retry():
    dispatcher = farm(sims=100, retries=0)
    dispatcher.ended(next(dispatcher.starts(0)), [None], 1)
    (batch,) = dispatcher.starts(1)
    assert batch.keys == ("1", "2", "3", "4", "5")
    assert dispatcher.ended(batch, [None, Fault("killed", "")], 3) == [True, True]
    assert next(dispatcher.starts(3)).keys == ("3", "4", "5", "6", "7")


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.none() | st.integers(1, 4))
def test_whatever_happens_each_sim_ends_once_and_no_worker_is_overfilled(seed, most):
    dice, dispatcher, ended = random.Random(seed), farm("ab", sims=60, threads=2, most_in_flight=most), []

    def end(batch, cause):
        faults = [None] * dice.randrange(len(batch.keys)) + [cause and Fault(cause, "")]
        ended.extend(compress(batch.keys, dispatcher.ended(batch, faults, now)))

    for now in (step / 4 for step in range(20_000)):
        list(dispatcher.starts(now))
        assert max(Counter(batch.slot for batch in dispatcher.in_flight.values()).values(), default=0) <= 2
        assert len(dispatcher.in_flight) <= (most or 60)
        if dispatcher.workers and dice.random() < 0.1:
            for batch in dispatcher.left(dice.choice(list(dispatcher.workers))):
                end(batch, "worker")
        elif dice.random() < 0.12:
            dispatcher.joined(f"new{now}", dice.choice("abc"), 2)
        elif dispatcher.in_flight:
            end(dice.choice(list(dispatcher.in_flight.values())), dice.choice([None, None, "crash", "killed", "input"]))
        if len(ended) == 60:
            break
    assert sorted(ended) == sorted(map(str, range(60)))

from deskhand.streams.fair_share import FairShare, Lane

FLOOD, QUIET = Lane("assemble", "flood"), Lane("assemble", "quiet")
FLOODS_LANES = [FLOOD, Lane("interpret", "flood")]


def test_a_heavy_tenant_gives_way_and_takes_short_batches_only_in_company():
    share = FairShare(cores=2)
    share.record(FLOOD, events=64, seconds=2, now=0)
    assert share.batch_size(FLOOD, now=0) == 64

    assert share.choose([FLOOD, QUIET], {}, now=0) == [QUIET]
    assert share.choose([FLOOD], {QUIET: 0}, now=2) == [FLOOD]
    share.record(QUIET, events=1, seconds=0.05, now=2)
    assert [share.batch_size(each, now=2) for each in (FLOOD, QUIET)] == [3, 2]
    assert len(share.choose(FLOODS_LANES, {}, now=3)) == 1
    assert len(share.choose(FLOODS_LANES, {}, now=13)) == 2


def test_it_keeps_giving_way_while_the_other_tenants_ticket_is_between_stages():
    share = FairShare(cores=2)
    share.record(FLOOD, events=64, seconds=2, now=0)
    share.record(QUIET, events=1, seconds=0.02, now=0.5)
    assert share.choose([FLOOD], {}, now=0.52) == []
    assert share.choose([FLOOD], {}, now=0.6) == [FLOOD]


def test_a_new_flood_gives_way_to_a_steady_tenant_that_has_used_more_so_far():
    share = FairShare(cores=2)
    for at in range(600):
        share.record(QUIET, events=1, seconds=0.04, now=at / 10)
    share.record(FLOOD, events=2, seconds=0.04, now=60, left=14)
    assert share.choose([FLOOD, QUIET], {}, now=60.1) == [QUIET]


def test_a_tenant_that_keeps_up_never_waits_for_a_flood_that_has_been_giving_way():
    share = FairShare(cores=2)
    share.record(FLOOD, events=64, seconds=1, now=0)
    for at in range(1, 300):
        share.record(QUIET, events=1, seconds=0.09, now=at / 10)
        if at % 10 == 0:
            share.record(FLOOD, events=64, seconds=0.1, now=at / 10)
    assert share.choose([QUIET], {FLOOD: 29.9}, now=29.95) == [QUIET]


def test_a_tenant_that_keeps_up_does_not_wait_for_a_flood_that_has_only_begun():
    share = FairShare(cores=2)
    for at in range(300):
        share.record(QUIET, events=1, seconds=0.09, now=at / 10)
    share.record(FLOOD, events=2, seconds=0.1, now=29.9)
    assert share.choose([QUIET], {FLOOD: 29.9}, now=29.95) == [QUIET]


def test_two_floods_run_side_by_side():
    share, other = FairShare(cores=2), Lane("assemble", "other")
    share.record(FLOOD, events=64, seconds=12, now=0)
    share.record(other, events=64, seconds=2, now=0)
    assert share.choose([FLOOD, other], {}, now=0) == [other, FLOOD]


def test_a_flood_keeps_a_third_of_the_time_among_small_tenants_that_never_pause():
    share, turns = FairShare(cores=2), 0
    share.record(FLOOD, events=64, seconds=2, now=0)
    for tick in range(1_000):
        now, small = tick / 10, Lane("assemble", f"small-{tick % 50}")
        if share.choose([FLOOD], {small: now}, now):
            share.record(FLOOD, share.batch_size(FLOOD, now), 0.1, now + 0.1, left=16)
            turns += tick >= 500
        share.record(small, events=1, seconds=0.1, now=now + 0.1)
    assert 0.3 < turns / 500 < 0.4


def test_batches_that_wait_for_long_do_not_use_up_the_places():
    stalled = {Lane("assemble", f"erasing-{each}"): 0 for each in range(40)}
    assert FairShare(cores=2).choose([QUIET], stalled, now=6) == [QUIET]

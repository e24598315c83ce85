"""A pytest plugin that finds which tests fail when each site of an instrumented tree takes its wrong value."""

import builtins
import json
import os
import signal
from collections import Counter, defaultdict
from functools import partial

import pytest
from _pytest.runner import runtestprotocol

MAX_TESTS = 60  # that reach a site; one that more reach is not tried
calls: Counter[int] = Counter()
active = None


def is_wrong(site: int) -> bool:
    calls[site] += 1
    return site == active


builtins.site_is_wrong = is_wrong


def fails(item: pytest.Item) -> bool:
    return any(report.failed for report in runtestprotocol(item, log=False))


def in_child(job):
    """What `job` returns in a fork, which leaves this process clean; None if it hangs."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 3)
            with open(writer, "w") as pipe:
                json.dump(job(), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return json.loads(answer) if answer else None


def count_calls(items):
    reached = defaultdict(dict)
    at_import = set(calls)
    for position, item in enumerate(items):
        calls.clear()
        fails(item)
        for site in calls.keys() - at_import:
            reached[site][position] = calls[site]
    return reached


def try_site(site, items, reached):
    global active
    active = site
    return [(items[position].nodeid, count) for position, count in reached if fails(items[position])]


def pytest_runtestloop(session: pytest.Session) -> bool:
    found = {}
    sites = in_child(partial(count_calls, session.items))
    for site in sorted(sites, key=int):
        counts = sites[site]
        reached = [(int(position), count) for position, count in counts.items()]
        if len(reached) > MAX_TESTS or len(found) >= int(os.environ["SURVEY_SITES"]):
            continue
        if failing := in_child(partial(try_site, int(site), session.items, reached)):
            found[site] = failing
    with open(os.environ["SURVEY_RESULT"], "w") as result:
        json.dump(found, result)
    return True

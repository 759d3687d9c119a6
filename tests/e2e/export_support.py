"""What the tests of exports share: recordings, and a reader of babeltrace's text."""
import re

import pytest

from support import footfall, guest, record, run


def export(trace, name, *options, **more):
    """What a format writes to standard output."""
    return footfall("export", trace, "--format", name, "-o", "-", *options, **more).stdout


def recorded(factory, *command, level="memory", **options):
    trace = factory.mktemp("recorded") / "trace"
    record(trace, *command, level=level, **options)
    return trace


@pytest.fixture(scope="module", name="small")
def small_trace(tmp_path_factory):
    return recorded(tmp_path_factory, guest("export/small.S"), level="full")


@pytest.fixture(scope="module", name="workers")
def workers_trace(tmp_path_factory):
    return recorded(tmp_path_factory, guest("export/workers.c"))


def read_ctf(directory, *options, reader="babeltrace2"):
    """Each event as its name and a dict of all its scalar fields and contexts, as text."""
    output = run(reader, "--no-delta", *options, directory)
    assert output.stderr == ""
    events = []
    for line in output.stdout.splitlines():
        name, fields = re.search(r"(\S+): (\{.*)", line).groups()
        pairs = re.findall(r'(\w+) = (?:\( )?(?:"([^"]*)"|([-\w]+))', fields)
        events.append((name, {key: text or number for key, text, number in pairs}))
    return events

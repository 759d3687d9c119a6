"""Exports for simulators, against cases worked out by hand from each simulator's rules."""
import collections
import struct

import pytest

from export_support import export
from export_support import small_trace, workers_trace  # noqa: F401 (fixtures)
from support import dump, footfall, guest, info, one_line, program, record

SP, FLAGS, IP = 6, 25, 26
Record = collections.namedtuple("Record", "ip is_branch taken written read stored loaded")


def champsim(trace, *options):
    data = export(trace, "champsim", *options, text=False)
    return [
        Record(*fields[:3], *([value for value in part if value] for part in parts))
        for fields in struct.iter_unpack("<Q2B2B4B2Q4Q", data)
        for parts in [(fields[3:5], fields[5:9], fields[9:11], fields[11:])]
    ]


def branch_kind(record):
    """ChampSim's own rules, in its order."""
    sp, flags, ip = (number in record.read for number in (SP, FLAGS, IP))
    other = bool(set(record.read) - {SP, FLAGS, IP})
    writes_sp = SP in record.written
    rules = {
        None: IP not in record.written,
        "jump": not (sp or flags or other),
        "indirect jump": other and not (sp or ip or flags),
        "conditional": ip and (flags or other) and not (sp or writes_sp),
        "call": sp and ip and writes_sp and not (flags or other),
        "indirect call": sp and ip and writes_sp and other and not flags,
        "return": sp and writes_sp and not ip,
        "other": True,
    }
    return next(kind for kind, matches in rules.items() if matches)


def test_champsim_by_hand(small):
    rdi, rcx, rax, xmm0 = 3, 9, 10, 32
    assert champsim(small)[:-1] == [
        (0x401000, 0, 0, [SP], [], [], []),
        (0x401005, 0, 0, [], [], [0x403000], []),
        (0x40100D, 0, 0, [FLAGS], [], [0x403004], [0x403004]),
        (0x401014, 1, 1, [IP, SP], [IP, SP], [0x403038], []),
        (0x40102B, 0, 0, [xmm0], [], [], [0x403010]),
        (0x401034, 0, 0, [], [xmm0], [0x403020], []),
        (0x40103D, 1, 1, [IP, SP], [SP], [], [0x403038]),
        (0x401019, 0, 0, [rcx], [], [], []),
        (0x40101E, 0, 0, [rcx, FLAGS], [rcx], [], []),
        (0x401020, 1, 1, [IP], [IP, FLAGS], [], []),
        (0x40101E, 0, 0, [rcx, FLAGS], [rcx], [], []),
        (0x401020, 1, 0, [IP], [IP, FLAGS], [], []),
        (0x401022, 0, 0, [rax], [], [], []),
        (0x401027, 0, 0, [rdi, FLAGS], [], [], []),
    ]


def test_champsim_branch_kinds(trace):
    record(trace, guest("export/branches.S"))
    records = champsim(trace)
    assert all(bool(branch_kind(each)) == each.is_branch for each in records)
    kinds = ["jump", *["indirect jump"] * 3, "call", "return", *["indirect call", "return"] * 2]
    assert [(branch_kind(each), each.taken) for each in records if each.is_branch] == [
        *((kind, 1) for kind in kinds),
        *(("conditional", taken) for taken in (0, 1, 1, 1, 0)),
    ]


def test_champsim_of_a_real_program(workers):
    counts = info(workers)
    kinds = collections.Counter(map(branch_kind, champsim(workers)))
    assert counts["instructions"] <= sum(kinds.values()) < 1.01 * counts["instructions"]
    assert kinds["call"] + kinds["indirect call"] == counts["calls"]
    assert kinds["other"] == 0


@pytest.mark.parametrize("level", ["memory", "full"])
def test_champsim_has_each_cache_line_of_an_instruction_once(trace, level):
    record(trace, guest("export/repeats.S"), level=level)
    wanted, found = collections.defaultdict(set), collections.defaultdict(list)
    for event in dump(trace):
        if event["event"] == "instr":
            ip = int(event["address"], 16)
        elif event["event"] == "mem":
            start = int(event["address"], 16)
            lines = range(start // 64, (start + event["size"] + 63) // 64)
            wanted[ip, event["op"]] |= set(lines)
    records = champsim(trace)
    for each in records:
        for kind, addresses in ("load", each.loaded), ("store", each.stored):
            found[each.ip, kind] += [address // 64 for address in addresses]
    assert len(wanted) >= 7 and len(records) < sum(map(len, wanted.values())) / 2
    assert {key: sorted(lines) for key, lines in found.items() if lines} == {
        key: sorted(lines) for key, lines in wanted.items()
    }
    # A record that wrote a register would make the next wait for its loads.
    assert not any(one.written for one, two in zip(records, records[1:]) if one.ip == two.ip)


def test_champsim_with_all_accesses(trace):
    record(trace, program("exact/rep_string"), status=104)
    counts = info(trace)
    records = champsim(trace, "--all-accesses")
    assert sum(len(each.loaded) for each in records) == counts["loads"]
    assert sum(len(each.stored) for each in records) == counts["stores"]
    result = footfall("export", trace, "-f", "champsim", "--all-accesses", "-o", "-", text=False)
    assert f'{len(records) - counts["instructions"]:,} more records' in result.stderr.decode()


def test_champsim_refuses_the_name_of_a_compressed_file(small, tmp_path):
    result = footfall("export", small, "--format", "champsim", "-o", tmp_path / "a.xz", status=2)
    assert "compressed" in one_line(result.stderr)
    assert list(tmp_path.iterdir()) == []


def test_dinero(small):
    wanted = ["i 40100d 7", "r 403004 4", "w 403004 4", "i 401014 5", "w 403038 8"]
    wanted += ["i 40102b 9", "r 403010 10"]
    window = ("--from", 2, "--count", 3)
    assert export(small, "dinero", *window).splitlines() == wanted
    classic = [f"{'rwi'.index(line[0])} {line.split()[1]}" for line in wanted]
    assert export(small, "dinero", "--classic", *window).splitlines() == classic


def vectors(text):
    return [line for line in text.splitlines() if line and line[0] != "#"]


def test_simpoint_by_hand(small):
    # The basic blocks have 4, 3, 3, 2 and 3 instructions. The last 3 fill no interval.
    assert vectors(export(small, "simpoint", "--interval", 6)) == [
        "T:1:4   :2:2",
        "T:2:1   :3:3   :4:2",
    ]


def test_simpoint_lines_add_up(workers):
    result = footfall("export", workers, "--format", "simpoint", "--interval", "10k", "-o", "-")
    sums = [
        sum(int(item.split(":")[2]) for item in line.split()) for line in vectors(result.stdout)
    ]
    assert sums == [10000] * (info(workers)["instructions"] // 10000)
    assert "--tid" in one_line(result.stderr)


@pytest.mark.parametrize("options, status", [([], 0), (["--interval", "0"], 2)])
def test_simpoint_points_to_the_interval(small, options, status):
    result = footfall("export", small, "--format", "simpoint", "-o", "-", *options, status=status)
    assert vectors(result.stdout) == []
    assert "--interval" in one_line(result.stderr)

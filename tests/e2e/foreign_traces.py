"""Write small traces in other tracers' formats: LTTng's CTF, GDB's CTF and GDB's tfile."""
import struct

MAGIC = struct.pack("<I", 0xC1FC1FC1)
EPOCH = 1_700_000_000  # 22:13:20 UTC
TYPES = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
typealias integer { size = 16; align = 8; signed = false; } := u16;
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := i64;
typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;
"""


class Hex(int):
    """An integer that is declared unsigned and hexadecimal."""


def _declare(fields):
    def declaration(name, value):
        if isinstance(value, list):
            return f"i64 _{name}[{len(value)}];"
        kind = {int: "i64", Hex: "x64"}.get(type(value), "string")
        return f"{kind} _{name};"

    return "struct { " + " ".join(declaration(*field) for field in fields.items()) + " }"


def _encode(value):
    if isinstance(value, (dict, list)):
        return b"".join(map(_encode, value.values() if isinstance(value, dict) else value))
    if isinstance(value, int):
        return struct.pack("<Q", value % 2**64)
    return (value if isinstance(value, bytes) else value.encode()) + b"\0"


def event(microseconds, name, context=None, cpu=0, /, **fields):
    return microseconds * 1000, name, context or {}, cpu, fields


def _packet(cpu, first, last, discarded, body):
    bits = (48 + len(body)) * 8
    return MAGIC + struct.pack("<5QI", first, last, bits, bits, discarded, cpu) + body


def write_lttng(folder, events, host="box", discarded=0):
    """One stream for each CPU. Every event must have the same context fields."""
    classes, streams = {}, {}
    for time, name, context, cpu, fields in events:
        number = classes.setdefault((name, _declare(fields)), len(classes))
        record = struct.pack("<IQ", number, time) + _encode(context) + _encode(fields)
        streams.setdefault(cpu, []).append((time, record))
    context = f"event.context := {_declare(events[0][2])};" if events[0][2] else ""
    folder.mkdir(parents=True)
    (folder / "metadata").write_text(TYPES + f"""
trace {{ major = 1; minor = 8; byte_order = le; packet.header := struct {{ u32 magic; }}; }};
env {{ hostname = "{host}"; domain = "kernel"; }};
clock {{ name = monotonic; freq = 1000000000; offset_s = {EPOCH}; }};
typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := stamp;
stream {{
    packet.context := struct {{
        stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size;
        u64 events_discarded; u32 cpu_id;
    }};
    event.header := struct {{ u32 id; stamp timestamp; }};
    {context}
}};
""" + "".join(f'event {{ name = "{name}"; id = {number}; fields := {fields}; }};\n'
              for (name, fields), number in classes.items()))
    for cpu, records in streams.items():
        first, last = records[0][0], records[-1][0]
        data = _packet(cpu, first, last, 0, b"".join(record for _, record in records))
        if discarded:
            data += _packet(cpu, last, last, discarded, b"")
        (folder / f"channel0_{cpu}").write_bytes(data)
    return folder


# Both GDB writers define tracepoint 2 at 0x401000 and the variable $hits, and take frames of
# (register block, address, bytes there, value of $hits).

def write_tfile(path, frames, description=""):
    lines = [
        f"R {len(frames[0][0]):x}",
        f"status 0;tstop::0;tframes:{len(frames):x}",
        f"tsv 1:64:0:{b'hits'.hex()}",
        "tp T2:401000:E:0:0",
        f"tp Z2:401000:at:0:9:{b'*0x401000'.hex()}",
        f"tp Z2:401000:cmd:0:d:{b'collect $regs'.hex()}",
        *(f"tdesc {line}" for line in description.splitlines()),
    ]
    data = b"\x7fTRACE0\n" + "\n".join(lines).encode() + b"\n\n"
    for registers, address, contents, hits in frames:
        body = b"R" + registers + b"M" + struct.pack("<QH", address, len(contents)) + contents
        body += b"V" + struct.pack("<iq", 1, hits)
        data += struct.pack("<hI", 2, len(body)) + body
    path.write_bytes(data + bytes(4))
    return path


def write_gdb_ctf(folder, frames):
    status = ("stop_reason stopping_tracepoint traceframe_count traceframes_created buffer_free "
              "buffer_size disconnected_tracing circular_buffer").split()
    classes = {
        "register": f"ascii contents[{len(frames[0][0])}];",
        "tsv": "x64 val; u32 num;",
        "memory": "x64 address; u16 length; u8 contents[length];",
        "frame": "",
        "status": "".join(f"i64 {name};" for name in status),
        "tsv_def": "i64 initial_value; i64 number; i64 builtin; string name;",
        "tp_def": "x64 addr; x64 traceframe_usage; i64 number; i64 enabled; i64 step; i64 pass;"
                  "i64 hit_count; i64 type; string cond; u32 action_num;"
                  "string actions[action_num]; u32 step_action_num;"
                  "string step_actions[step_action_num]; string at_string; string cond_string;"
                  "u32 cmd_num; string cmd_strings[cmd_num];",
    }

    def packet(tracepoint, **events):
        body = b"".join(struct.pack("<I", list(classes).index(name)) + data
                        for name, data in events.items())
        bits = (14 + len(body)) * 8
        return MAGIC + struct.pack("<IIH", bits, bits, tracepoint) + body

    folder.mkdir(parents=True)
    (folder / "metadata").write_text(TYPES + """
typealias integer { size = 8; align = 8; signed = false; encoding = ascii;} := ascii;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
stream {
    packet.context := struct { u32 content_size; u32 packet_size; u16 tpnum; };
    event.header := struct { u32 id; };
};
""" + "".join(f'event {{ name = "{name}"; id = {number}; fields := struct {{ {fields} }}; }};\n'
              for number, (name, fields) in enumerate(classes.items())))
    tracepoint = _encode([0x401000, 0, 2, 1, 0, 0, 0, 27, ""]) + bytes(8)
    tracepoint += _encode(["*0x401000", ""]) + struct.pack("<I", 1) + _encode("collect $regs")
    data = packet(0, frame=b"", status=_encode([2, 0, len(frames), 0, 0, 0, 0, 0]),
                  tsv_def=_encode([100, 1, 0, "hits"]), tp_def=tracepoint)
    for registers, address, contents, hits in frames:
        data += packet(2, frame=b"", register=registers,
                       memory=struct.pack("<QH", address, len(contents)) + contents,
                       tsv=struct.pack("<qI", hits, 1))
    (folder / "datastream").write_bytes(data)
    return folder

"""The table of what instructions do with their operands agrees with the processor."""
from dataflow import check_dataflow
from support import HAS_AVX512, ROOT, record, run


def test_every_described_form():
    agreed, _ = check_dataflow(2, "--described")
    assert agreed > 5000


def test_listed_forms(tmp_path):
    code = tmp_path / "forms"
    run("as", ROOT / "tests" / "dataflow" / "forms.s", "-o", code)
    run("objcopy", "-O", "binary", "-j", ".text", code)
    agreed, not_run = check_dataflow(64, "--code", code)
    assert agreed > 50
    assert [form for form in not_run if HAS_AVX512 or not form.startswith(("vp", "k"))] == []


def test_forms_of_a_real_program(trace):
    script = "import json, math, re; print(json.dumps([math.sin(1), re.split('b', 'abc' * 999)]))"
    record(trace, "/usr/bin/python3", "-I", "-S", "-c", script, level="flow")
    agreed, not_run = check_dataflow(8, "--trace", trace)
    assert agreed > 500 and not_run == []

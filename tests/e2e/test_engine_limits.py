"""What the engine cannot describe or translate is marked in the trace, or named in a message."""
import signal

import pytest
from support import dump, record, run


def program_with(instruction, folder):
    setup = "mov $data, %esi; mov %esi, %edi; mov %esi, %ebx; mov %esi, %ebp; mov $2, %ecx"
    leave = "mov $60, %eax; xor %edi, %edi; syscall"
    source = f".globl _start; _start: {setup}; {instruction}; {leave}; .lcomm data, 64\n"
    run("gcc", "-nostdlib", "-static", "-xassembler", "-", "-o", folder / "program", input=source)
    run(folder / "program")
    return folder / "program"


@pytest.mark.parametrize("instruction", ["enter $8, $1", "addr32 rep movsw"])
def test_undescribed_instruction_is_marked(instruction, trace, tmp_path):
    record(trace, program_with(instruction, tmp_path))
    assert [line["position"] for line in dump(trace) if line.get("undescribed")] == [5]


@pytest.mark.parametrize("instruction", ["rep movsb %gs:(%rsi), %es:(%rdi)", "xlat %gs:(%rbx)"])
def test_implicit_operand_through_gs_is_refused(instruction, trace, tmp_path):
    result = record(trace, program_with(instruction, tmp_path), status=-signal.SIGILL)
    assert "through GS" in result.stderr

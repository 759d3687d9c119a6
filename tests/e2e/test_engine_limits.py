"""What the engine cannot describe is marked in the trace."""
from support import dump, record, run


def program_with(instruction, folder):
    setup = "mov $data, %esi; mov %esi, %edi; mov %esi, %ebx; mov %esi, %ebp; mov $2, %ecx"
    leave = "mov $60, %eax; xor %edi, %edi; syscall"
    source = f".globl _start; _start: {setup}; {instruction}; {leave}; .lcomm data, 64\n"
    run("gcc", "-nostdlib", "-static", "-xassembler", "-", "-o", folder / "program", input=source)
    run(folder / "program")
    return folder / "program"


def test_undescribed_instruction_is_marked(trace, tmp_path):
    record(trace, program_with("push $0x33; push $1f; lretq; 1: nop", tmp_path))
    assert [line["position"] for line in dump(trace) if line.get("undescribed")] == [7]

"""Seeded random assembly for the oracle, aimed at what a translator infers about addresses.

Each function deals the registers out as pointers, small indices and free values. Every line keeps
those roles, so lines can come in any order and all accesses stay inside one arena.
"""
import random

NAMES = [(f"r{x}x", f"e{x}x", f"{x}x", f"{x}l") for x in "abcd"]
NAMES += [(f"r{x}", f"e{x}", x, f"{x}l") for x in ("si", "di", "bp")]
NAMES += [(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 16)]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()

# p and q are pointers, i and j indices, v and w values: [0] is 64 bits wide, down to [3] for 8.
# m is a memory operand, n a small number and c a condition. No line leaves a tested flag undefined.
LINES = """
    mov {m}, {v[0]}  |  mov {m}, {v[1]}  |  mov {m}, {v[2]}  |  mov {m}, {v[3]}
    mov {v[0]}, {m}  |  mov {p[1]}, {m}  |  mov {i[3]}, {m}  |  movsbq {m}, {v[0]}
    add {m}, {v[0]}  |  adc {v[1]}, {m}  |  sbb {m}, {v[2]}  |  cmp {v[3]}, {m}
    incl {m}  |  negw {m}  |  addq ${n}, {m}  |  xadd {v[1]}, {m}  |  rclq {m}
    set{c} {m}  |  set{c} {v[3]}  |  cmov{c} {m}, {v[0]}  |  cmc  |  cmp {v[0]}, {w[0]}
    push {m}; pop {v[0]}  |  push {p[0]}; pop {m}  |  push {p[0]}; pop {q[0]}
    movdqu {m}, %xmm{x}  |  movq %xmm{x}, {m}  |  vpaddb {m}, %ymm{x}, %ymm{y}
    movq {p[0]}, %xmm{x}; movq %xmm{x}, {q[0]}  |  vmovdqu %ymm{x}, {m}
    add ${n}, {p[0]}  |  sub ${n}, {p[0]}  |  inc {p[0]}  |  dec {p[0]}  |  add ${n}, {p[1]}
    add ${n}, {p[2]}  |  sub ${n}, {p[3]}  |  inc {p[3]}  |  dec {p[1]}  |  adc ${n}, {p[0]}
    and $-16, {p[0]}  |  or $7, {p[0]}  |  xor $32, {p[1]}  |  mov {v[3]}, {p[3]}
    mov {q[0]}, {p[0]}  |  mov {q[1]}, {p[1]}  |  movslq {q[1]}, {p[0]}  |  mov {q[2]}, {p[2]}
    xchg {p[0]}, {q[0]}  |  cmov{c} {q[0]}, {p[0]}  |  add {i[0]}, {p[0]}  |  sub {i[0]}, {p[0]}
    lea {n}({q[0]}), {p[0]}  |  lea {n}({q[0]},{i[0]},2), {p[0]}  |  lea {n}({q[0]}), {p[1]}
    mov $middle + {n}, {p[1]}  |  lea middle + {n}(%rip), {p[0]}  |  movabs $middle, {p[0]}
    mov {q[0]}, ({p[0]}); mov ({p[0]}), {p[0]}  |  not {p[0]}; neg {p[0]}
    shl {p[0]}; shr {p[0]}  |  bswap {p[0]}; bswap {p[0]}
    movzbl {m}, {i[1]}  |  movsbq {v[3]}, {i[0]}  |  mov ${n}, {i[0]}  |  xor {i[1]}, {i[1]}
    inc {i[0]}  |  sub ${n}, {i[0]}  |  neg {i[0]}  |  mov {j[0]}, {i[0]}  |  and $63, {i[1]}
    set{c} {i[3]}  |  sar {i[0]}  |  sbb {i[0]}, {i[0]}  |  movslq {j[1]}, {i[0]}
    mov ${n}, {i[1]}; movslq {i[1]}, {i[0]}  |  mov ${n}, {i[3]}  |  movzbl {j[3]}, {i[1]}
    mov {v[1]}, {i[1]}; shr $27, {i[1]}; cmp {i[0]}, {j[0]}
    movsbq {v[3]}, {i[0]}; lea 1({i[0]},{i[0]},2), {i[0]}
    movzbl {v[3]}, {i[1]}; shl $2, {i[0]}; test {v[0]}, {w[0]}
    imul $12345, {m}, {v[0]}; add {w[0]}, {v[0]}  |  xor {w[0]}, {v[0]}  |  mov {p[0]}, {v[0]}
    mov $-1, {v[1]}; sub {v[0]}, {p[0]}; incb ({p[0]},{v[0]}); add {v[0]}, {p[0]}
    sub $24, %rsp; mov {v[0]}, 8(%rsp); push 8(%rsp); lea 32(%rsp), %rsp
    mov %rsp, {v[0]}; and $-32, %rsp; push {w[0]}; mov {v[0]}, %rsp
    call leaf  |  mov $leaf, {v[1]}; call *{v[0]}  |  mov $1f, {v[1]}; jmp *{v[0]}; ud2; 1:
    jmp 1f; ud2; 1:
"""
TEMPLATES = [line.strip() for line in LINES.replace("\n", "|").split("|") if line.strip()]
OPERANDS = [
    "({p[0]})", "{n}({p[0]})", "{n}({q[0]})", "{n}({p[0]},{i[0]},{s})", "({j[0]},{q[0]})",
    "middle(,{i[0]},{s})", "middle + {n}(%rip)", "{n}({p[1]},{j[1]},{s})", "-64(%rsp)",
]


class Function:
    def __init__(self, rng, name):
        self.rng, self.name, self.labels = rng, name, 0
        dealt = [[f"%{part}" for part in parts] for parts in rng.sample(NAMES, len(NAMES))]
        self.pointers, self.indices, self.values = dealt[:4], dealt[4:7], dealt[7:13]
        self.counters = dealt[13:]

    def line(self):
        rng = self.rng
        fields = dict(n=rng.randint(-128, 127), s=rng.choice("1248"), c=rng.choice(CONDITIONS))
        fields.update(x=rng.randrange(15), y=rng.randrange(15))
        for letters, pool in (("pq", self.pointers), ("ij", self.indices), ("vw", self.values)):
            fields.update(zip(letters, rng.sample(pool, 2)))
        return rng.choice(TEMPLATES).format(m=rng.choice(OPERANDS).format(**fields), **fields)

    def body(self, length, depth):
        """Lines, with forward branches and counted loops nested up to two deep."""
        for _ in range(length):
            shape = self.rng.random() if depth < len(self.counters) else 1
            self.labels += 1
            label = f"{self.name}_{self.labels}"
            if shape < 0.12:
                yield f"j{self.rng.choice(CONDITIONS)} {label}"
                yield from self.body(self.rng.randint(0, 5), depth + 1)
                yield f"{label}:"
            elif shape < 0.2:
                counter = self.counters[depth][1]
                yield f"mov ${self.rng.randint(1, 5)}, {counter}; {label}:"
                yield from self.body(self.rng.randint(1, 8), depth + 1)
                yield f"dec {counter}; jnz {label}"
            else:
                yield self.line()

    def lines(self):
        yield f"{self.name}:"
        yield from (f"mov $middle, {pointer[1]}" for pointer in self.pointers)
        yield from (f"mov $1, {index[1]}" for index in self.indices)
        yield from self.body(30, 0)
        yield "ret"


def source(seed, functions):
    """The assembly of a stretch that calls each function twice. It must be linked without PIE."""
    rng = random.Random(seed)
    names = [f"f{number}" for number in range(functions)]
    lines = [".globl stretch", "stretch:", *(f"call {name}" for name in names * 2), "leaf: ret"]
    for name in names:
        lines += Function(rng, name).lines()
    lines += [".bss", ".skip 1 << 21", "middle: .skip 1 << 21", '.section .note.GNU-stack, ""']
    return "\n".join(lines) + "\n"

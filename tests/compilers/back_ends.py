"""Compiles for each maker's GPUs, refuses warnings and spills, and counts multiplications in the machine code."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Iterator

import tools
from tools import WITH_LIBRARIES, Failure, run

# A driver that gets no build options optimises, and takes the text as OpenCL C 1.2.
CLANG = [str(tools.CLANG), "-x", "cl", "-cl-std=CL1.2", "-O3", "-Wall", "-Wextra", "-Werror", "-S"]


def refuse(pattern: str, text: str, what: str) -> None:
    lines = [line.strip() for line in text.splitlines() if re.search(pattern, line)]
    if lines:
        raise Failure(f"{what}: " + "; ".join(lines))


class BackEnd(ABC):
    # A line that jumps. Its last label is the one that may lie behind it.
    JUMP: str
    # The instruction that counts the rounds, with its step as the first group.
    COUNTER: str

    @abstractmethod
    def compile(self, source: Path, target: str, folder: Path) -> dict[str, str]:
        """Gives each kernel's machine code."""

    @abstractmethod
    def multiplications(self, loop: str, number_type: str) -> float:
        """Those of one work item in one turn."""

    def loops(self, code: str) -> Iterator[str]:
        for jump in re.finditer(self.JUMP, code):
            label = code.find(f"\n{jump[1]}:", 0, jump.start())
            # NVIDIA ends a kernel with a jump to itself.
            if label >= 0 and code.count("\n", label, jump.start()) > 2:
                yield code[label:jump.end()]

    def in_a_round(self, code: str, number_type: str) -> float:
        """The multiplications of one work item. A turn of an unrolled loop has several rounds."""
        counts = []
        for loop in self.loops(code):
            steps = re.findall(self.COUNTER, loop)
            if len(steps) != 1:
                raise Failure(f"the {number_type} loop has {len(steps)} counters, not one:{loop}")
            step = int(steps[0], 0)
            # A negative step may be written as its 32 bits.
            counts.append(self.multiplications(loop, number_type) / min(step, 2**32 - step))
        if not counts:
            raise Failure(f"the {number_type} kernel has no loop")
        return min(counts)


class Amd(BackEnd):
    JUMP = r"s_c?branch\w* (\.LBB\w+)"
    COUNTER = r"s_add_i32 s\d+, s\d+, -?(\d+)\b"

    def compile(self, source: Path, target: str, folder: Path) -> dict[str, str]:
        options = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", f"--rocm-device-lib-path={tools.AMD_BUILT_INS}"]
        code = run([*CLANG, *options, source, "-o", "-"], folder, WITH_LIBRARIES).stdout
        kernels = dict(re.findall(r"(?ms)^([a-z]\w*):(.*?^; ScratchSize: \d+)", code))
        for name, kernel in kernels.items():
            refuse(r"; ScratchSize: [1-9]", kernel, f"{name} spills")
        # Registers can also spill into other registers.
        refuse(r"_spill_count: +[1-9]", code, "spills")
        return kernels

    def multiplications(self, loop: str, number_type: str) -> float:
        if number_type == "int32":
            return len(re.findall(r"v_mul_lo_u32|v_mad_u64_u32", loop))
        # A packed instruction does two. Each half of a dual one is written out.
        found = re.findall(rf"v_(pk_|dual_)?(?:fmac?|mul)_f{number_type[2:]}", loop)
        return len(found) + found.count("pk_")


class Nvidia(BackEnd):
    """NVIDIA's OpenCL front end comes only with its driver, so Clang makes the PTX for NVIDIA's assembler."""

    JUMP = r"BRA `\((\.L_\w+)\)"
    COUNTER = r"(?:IADD3|VIADD) U?R\d+, U?R\d+, -?(0x[0-9a-f]+)"

    def compile(self, source: Path, target: str, folder: Path) -> dict[str, str]:
        options = ["--target=nvptx64-nvidia-nvcl", f"-march={target}", "--cuda-feature=+ptx78"]
        # The linker warns that libclc spells the target in another way.
        options += ["-Wno-linker-warnings", "-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(tools.NVIDIA_BUILT_INS)]
        run([*CLANG, *options, source, "-o", "code.ptx"], folder, WITH_LIBRARIES)
        log = run([tools.PTXAS, "--verbose", "-arch", target, "code.ptx", "-o", "code.cubin"], folder, {}).stderr
        refuse("warning", log, "warns")
        for name, sizes in re.findall(r"Function properties for (\w+)\n(.*)", log):
            refuse(r"\b[1-9]\d* bytes", sizes, f"{name} spills")
        code = run([tools.NVDISASM, "--print-code", "code.cubin"], folder, {}).stdout
        return dict(re.findall(r"(?ms)^\.text\.(\w+):(.*?)(?=^\.text\.|\Z)", code))

    def multiplications(self, loop: str, number_type: str) -> float:
        # With a suffix or a constant factor, IMAD stands in for a move, a shift or an addition.
        pattern = {"int32": r" IMAD R\d+, -?R\d\S*, -?R\d", "fp32": r" F(FMA|MUL) ", "fp64": r" D(FMA|MUL) "}
        return len(re.findall(pattern[number_type], loop))


class Intel(BackEnd):
    JUMP = r"\b(?:jmpi|while|goto\.b) [^/\n]*\b(_\w+)"
    COUNTER = r"add \(1\|M0\) .* -?(\d+):w"

    def compile(self, source: Path, target: str, folder: Path) -> dict[str, str]:
        settings = {**WITH_LIBRARIES, "IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": str(folder)}
        ended = run([tools.OCLOC, "compile", "-file", source, "-device", target], folder, settings)
        refuse("(?i)warning", ended.stdout + ended.stderr, "warns")
        kernels = {}
        for path in sorted(folder.glob("*.asm")):
            code = path.read_text()
            name = code.split()[1]
            refuse(r"^//\.(spill|private memory) size", code, f"{name} spills")
            kernels[name] = code
        return kernels

    def multiplications(self, loop: str, number_type: str) -> float:
        # Where an integer product takes two instructions, the first has a 16-bit factor and is not counted.
        suffix = {"int32": "u?d", "fp32": "f", "fp64": "df"}[number_type]
        pattern = rf"\b(?:mul|mad|mach|macl) \((\d+)\|M\d+\)(?: +\S+:{suffix}\b){{3}}"
        # An instruction covers some of a thread's work items, and the loop's comparison covers them all.
        items = sum(map(int, re.findall(r"\bcmp \((\d+)\|", loop)))
        if items == 0:
            raise Failure(f"the {number_type} loop has no comparison:{loop}")
        return sum(map(int, re.findall(pattern, loop))) / items

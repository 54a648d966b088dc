from pathlib import Path
from struct import pack

LOAD, INTERPRETER, FRAMES = 1, 3, 0x6474E550
# mov 0(%rip), %rdi; test %eax, %eax; jne +2; xor %eax, %eax; syscall
CODE = bytes.fromhex("488b3d00000000 85c0 7502 31c0 0f05")


def elf(kind, base, second):
    path, index, description, code = 176, 184, 204, 220
    size = code + len(CODE)
    header = b"\x7fELF\2\1\1".ljust(16, b"\0")
    header += pack("<HHIQQQIHHHHHH", kind, 62, 1, base + code, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    place = path if second == INTERPRETER else index
    segments = pack("<IIQQQQQQ", LOAD, 7, 0, base, 0, size, 0x3000, 0x1000)
    segments += pack("<IIQQQQQQ", second, 4, place, base + place, 0, 8, 8, 1)
    tables = b"\1\x1b\3\x3b" + pack("<iIii", 0, 1, code - index, description - index)
    tables += pack("<IIiI", 12, 0, code - description - 8, len(CODE))
    return header + segments + b"loader\0\0" + tables + CODE


LIBRARY = elf(3, 0, FRAMES)
FILES = [
    LIBRARY,
    elf(2, 0x400000, FRAMES),
    elf(3, 0, INTERPRETER) + b"~~~~" + LIBRARY,
    b"#! /bin/sh -e x \n~~~~" + LIBRARY,
    b"#!a\r\n",
    b"#!a~~~~#!b",
    CODE,
]
for number, file in enumerate(FILES):
    Path(str(number)).write_bytes(b"\0\0" + file)

"""Writes files of any size or depth for check_limits.py, byte by byte, so that it needs no TensorFlow."""

import io
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

MIB, GIB = 1 << 20, 1 << 30
FLOAT, UINT8 = 1, 4


def varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def field(number: int, value: int | bytes, to_come: int = 0) -> bytes:
    """A protobuf field. Its length counts `to_come` more bytes, which the caller appends."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value) + to_come) + value


def shape(*sizes: int) -> bytes:
    return b"".join(field(2, field(1, size)) for size in sizes)


def node_def(name: str, op: str, *inputs: str, **attrs: bytes) -> bytes:
    links = b"".join(field(3, source.encode()) for source in inputs)
    settings = b"".join(field(5, field(1, key.encode()) + field(2, value)) for key, value in attrs.items())
    return field(1, name.encode()) + field(2, op.encode()) + links + settings


def nested(numbers: Sequence[int], heads: Sequence[bytes], inner: bytes, to_come: int = 0) -> bytes:
    """Messages within one another, the outermost first. Each has its head, and then the next as its last field."""
    parts, length = [inner], len(inner) + to_come
    for number, head in zip(reversed(numbers), reversed(heads), strict=True):
        parts.append(head + field(number, b"", length))
        length += len(parts[-1])
    return b"".join(reversed(parts))


def zeros_graph(count: int) -> bytes:
    """A GraphDef with the constant `w`, up to where its `count` bytes begin."""
    node = node_def("w", "Const", dtype=field(6, UINT8))
    tensor = field(1, UINT8) + field(2, shape(count))
    return nested([1, 5, 2, 8, 4], [b"", node, field(1, b"value"), b"", tensor], b"", count)


def negated_weights(count: int, size: int) -> bytes:
    """A GraphDef in which `y0` negates `size` bytes of ones, `y1` as many of twos, and so on."""
    nodes, dtype = [], field(6, FLOAT)
    for index in range(count):
        tensor = field(1, FLOAT) + field(2, shape(size // 4)) + field(4, struct.pack("<f", index + 1) * (size // 4))
        nodes += [node_def(f"w{index}", "Const", dtype=dtype, value=field(8, tensor))]
        nodes += [node_def(f"y{index}", "Neg", f"w{index}", T=dtype)]
    return b"".join(field(1, node) for node in nodes)


def write_with_zeros(path: Path, head: bytes, zeros: int) -> None:
    """The zeros are a hole, which takes no room on disk."""
    with path.open("wb") as file:
        file.write(head)
        file.truncate(len(head) + zeros)


def deflated(head: bytes, mebibytes: int, tail: bytes = b"") -> bytes:
    """A raw deflate stream with zeros in the middle. One mebibyte is compressed, and its blocks are repeated."""
    packer = zlib.compressobj(9, wbits=-15)
    start, block = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (head, bytes(MIB)))
    return start + block * mebibytes + packer.compress(tail) + packer.flush()


def crc32(head: bytes, mebibytes: int, tail: bytes = b"") -> int:
    crc, zeros = zlib.crc32(head), bytes(MIB)
    for _ in range(mebibytes):
        crc = zlib.crc32(zeros, crc)
    return zlib.crc32(tail, crc)


def gzip_with_zeros(head: bytes, mebibytes: int, tail: bytes = b"") -> bytes:
    end = struct.pack("<II", crc32(head, mebibytes, tail), (len(head) + mebibytes * MIB + len(tail)) % (4 * GIB))
    return b"\x1f\x8b\x08" + bytes(7) + deflated(head, mebibytes, tail) + end


def zip_with_zeros(name: str, head: bytes, mebibytes: int) -> bytes:
    packed, size = deflated(head, mebibytes), len(head) + mebibytes * MIB
    about = struct.pack("<5H3I2H", 20, 0, 8, 0, 33, crc32(head, mebibytes), len(packed), size, len(name), 0)
    member, listing = b"PK\3\4" + about + name.encode() + packed, b"PK\1\2\x14\0" + about + bytes(14) + name.encode()
    return member + listing + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 1, 1, len(listing), len(member), 0)


def zipped(members: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tar_header(name: str, size: int = 0, link: str = "") -> bytes:
    header = tarfile.TarInfo(name)
    header.size, header.linkname, header.type = size, link, tarfile.SYMTYPE if link else tarfile.REGTYPE
    return header.tobuf(tarfile.GNU_FORMAT)


def tar_member(name: str, content: bytes) -> bytes:
    return tar_header(name, len(content)) + content + bytes(-len(content) % 512)


def empty_tar_members(count: int) -> bytes:
    """A name is six digits and then nine minus each, so that all headers have the same checksum."""
    rest, mirror = tar_header("0" * 6 + "9" * 6)[12:], bytes.maketrans(b"0123456789", b"9876543210")
    return b"".join(digits + digits.translate(mirror) + rest for digits in (b"%06d" % index for index in range(count)))


TAR_END = bytes(1024)


def crc32c_row(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


CRC32C = [crc32c_row(byte) for byte in range(256)]


def masked_crc32c(content: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in content:
        crc = CRC32C[(crc ^ byte) & 0xFF] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def sorted_table(entries: dict[bytes, bytes]) -> bytes:
    """The index of a checkpoint, with one block of data."""
    file = bytearray()

    def add_block(pairs: Iterable[tuple[bytes, bytes]]) -> bytes:
        block = b"".join(b"\0" + varint(len(key)) + varint(len(value)) + key + value for key, value in pairs)
        block += struct.pack("<II", 0, 1)
        handle = varint(len(file)) + varint(len(block))
        file.extend(block + b"\0" + masked_crc32c(block + b"\0"))
        return handle

    data = add_block(sorted(entries.items()))
    handles = add_block([]) + add_block([(b"\xff", data)])
    return bytes(file) + handles.ljust(40, b"\0") + struct.pack("<Q", 0xDB4775248B80FB57)


def sliced_checkpoint(slices: int) -> tuple[bytes, bytes]:
    """The index and the data of the vector `w`, which holds 0, 1, 2 and so on, each in a slice of its own."""
    data, whole = struct.pack(f"<{slices}f", *range(slices)), [field(1, FLOAT), field(2, shape(slices))]
    entries = {b"": field(1, 1) + field(3, field(1, 1))}
    for index in range(slices):
        length = index.bit_length() // 7 + 1
        start = (index ^ ((1 << length) - 1) << 7 * length).to_bytes(length, "big")
        place = field(4, 4 * index) + field(5, 4) + b"\x35" + masked_crc32c(data[4 * index : 4 * index + 4])
        entries[b"\0w\0\1\1\1" + start + b"\x81"] = field(1, FLOAT) + field(2, shape(1)) + place
        whole.append(field(7, field(1, field(1, index) + field(2, 1))))
    return sorted_table(entries | {b"w": b"".join(whole)}), data


def hdf5_with_zeros(mebibytes: int) -> bytes:
    """Keras weights, with the bytes `vars/0` in one deflated chunk."""

    def header(*messages: tuple[int, bytes]) -> bytes:
        padded = [(kind, body + bytes(-len(body) % 8)) for kind, body in messages]
        content = b"".join(struct.pack("<HH4x", kind, len(body)) + body for kind, body in padded)
        return struct.pack("<BxHII4x", 1, len(messages), 1, len(content)) + content

    size, nowhere, start = mebibytes * MIB, (1 << 64) - 1, 96
    chunk = b"\x78\xda" + deflated(b"", mebibytes) + struct.pack(">HH", size % 65521, 1)
    dataset = header(
        (1, struct.pack("<BB6xQ", 1, 1, size)),
        (3, struct.pack("<B3xIHH", 0x10, 1, 0, 8)),
        (11, struct.pack("<BBHHHI", 2, 1, 1, 0, 1, 9)),
        (8, struct.pack("<5BIIBQIQ", 4, 2, 2, 2, 4, size, 1, 1, len(chunk), 0, start)),
    )
    body, latest = chunk + dataset, start + len(chunk)
    for name in (b"0", b"vars"):
        link, latest = bytes([1, 0, len(name)]) + name + struct.pack("<Q", latest), start + len(body)
        body += header((2, struct.pack("<2xQQ", nowhere, nowhere)), (10, bytes(2)), (6, link))
    places = struct.pack("<6Q24x", 0, nowhere, start + len(body), nowhere, 0, latest)
    return b"\x89HDF\r\n\x1a\n" + struct.pack("<5xBBxHH4x", 8, 8, 4, 16) + places + body


# A FlatBuffer's table by slot. A value is a number, a table, a vector of bytes, or a list of numbers or of tables.
Table = dict[int, "int | bytes | Table | list[int] | list[Table]"]


def flatbuffer(identifier: bytes, root: Table) -> bytes:
    file = bytearray(bytes(4) + identifier)

    def put(at: int, value: int | bytes | Table | list[int] | list[Table]) -> None:
        if isinstance(value, int):
            struct.pack_into("<i", file, at, value)
            return
        if isinstance(value, dict):
            slots = max(value, default=0) + 2 & ~1
            offsets = [4 + 4 * slot if slot in value else 0 for slot in range(slots)]
            file.extend(struct.pack(f"<{slots + 2}H", 4 + 2 * slots, 4 + 4 * slots, *offsets))
            content, children = struct.pack("<i", 4 + 2 * slots) + bytes(4 * slots), list(value.items())
        elif isinstance(value, bytes):
            content, children = struct.pack("<I", len(value)) + value + bytes(4 - len(value) % 4), []
        else:
            content = struct.pack("<I", len(value)) + bytes(4 * len(value))
            children = [(index, value[index]) for index in range(len(value))]
        start = len(file)
        struct.pack_into("<I", file, at, start - at)
        file.extend(content)
        for slot, child in children:
            put(start + 4 + 4 * slot, child)

    put(0, root)
    return bytes(file)


def sparse_tflite(size: int, stored: int) -> bytes:
    """The output `w`, a vector of `size` floats whose first `stored` are 7."""
    level: Table = {0: 1, 2: 1, 3: {0: [0, stored]}, 4: 1, 5: {0: list(range(stored))}}
    tensor: Table = {0: [size], 2: 1, 3: b"w", 6: {0: [0], 2: [level]}}
    subgraph: Table = {0: [tensor], 2: [0]}
    buffers: list[Table] = [{}, {0: struct.pack("<f", 7) * stored}]
    return flatbuffer(b"TFL3", {0: 3, 2: [subgraph], 4: buffers})


def black_png(width: int, height: int) -> bytes:
    """With 16 bits for each of four channels, so that a pixel takes 8 bytes."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    size = (1 + 8 * width) * height
    pixels = b"\x78\xda" + deflated(bytes(size % MIB), size // MIB) + struct.pack(">HH", size % 65521, 1)
    about = struct.pack(">IIBB3x", width, height, 16, 6)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", about) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")

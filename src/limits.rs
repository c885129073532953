//! Bounds on what a file can make tftui do. Each is far above any real model.

/// Protobuf's own limit on one message.
pub const MAX_MESSAGE_BYTES: u64 = i32::MAX as u64;

/// How much is read from standard input or a pipe, which cannot be mapped.
pub const MAX_STREAM_BYTES: u64 = 4 << 30;

/// How deeply messages nest in text. Protobuf's own parsers stop here too.
pub const MAX_TEXT_DEPTH: usize = 100;

/// How many slices one tensor of a checkpoint may have. Checking that they fit together compares them in pairs.
pub const MAX_SLICES: usize = 20_000;
/// How many times over a file may be gzipped.
pub const MAX_GZIP_LAYERS: usize = 3;

/// How large `compressed` bytes may become: 256 MiB and a hundred times their size, up to 4 GiB.
pub fn max_inflated_bytes(compressed: u64) -> u64 {
    compressed.saturating_mul(100).saturating_add(256 << 20).min(MAX_STREAM_BYTES)
}

/// How many archives may lie one within another.
pub const MAX_ARCHIVE_DEPTH: usize = 3;
/// How much memory the list of an archive's members may take, which is enough for 300,000 of them.
pub const MAX_ARCHIVE_INDEX_BYTES: usize = 64 << 20;
/// How much of what an archive expands to is kept on the heap. The rest goes to a temporary file.
pub const MAX_ARCHIVE_HEAP_BYTES: u64 = 16 << 20;

/// How large a Keras configuration may be. Parsed JSON takes many times its own size.
pub const MAX_CONFIG_BYTES: u64 = 32 << 20;

/// How large a sparse tensor may become: 16 MiB or a thousand times what it stores, up to 4 GiB.
pub fn max_densified_bytes(stored: u64) -> u64 {
    stored.saturating_mul(1000).clamp(16 << 20, MAX_STREAM_BYTES)
}

/// How much structure a file may describe, weights aside: 32 MiB or 64 times its size, up to 2 GiB.
pub fn max_structure_bytes(file: u64) -> u64 {
    file.saturating_mul(64).clamp(32 << 20, 2 << 30)
}

/// How large a file of labels may be.
pub const MAX_LABEL_BYTES: u64 = 8 << 20;

//! Bounds on what a file can make tftui do. Each is far above any real model.

/// Protobuf's own limit on one message.
pub const MAX_MESSAGE_BYTES: u64 = i32::MAX as u64;

/// How much is read from standard input or a pipe, which cannot be mapped.
pub const MAX_STREAM_BYTES: u64 = 4 << 30;

/// How deeply messages nest in text. Protobuf's own parsers stop here too.
pub const MAX_TEXT_DEPTH: usize = 100;

/// How many times over a file may be gzipped.
pub const MAX_GZIP_LAYERS: usize = 3;

/// How large `compressed` bytes may become: 256 MiB and a hundred times their size, up to 4 GiB.
pub fn max_inflated_bytes(compressed: u64) -> u64 {
    compressed.saturating_mul(100).saturating_add(256 << 20).min(MAX_STREAM_BYTES)
}

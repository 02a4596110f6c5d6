//! Bounds on input. Each is far above what a cluster at Kubernetes' own limits produces.

use std::sync::LazyLock;
use std::thread;

pub const MIB: usize = 1 << 20;

/// One file or archive, after decompression.
pub const FILE: u64 = 32 << 30;
/// The text of one object. etcd stores at most 1.5 MiB.
pub const OBJECT: usize = 32 * MIB;
/// Levels of nesting. The deepest CRD schemas have about 50.
pub const DEPTH: usize = 200;
/// How many times its own size a gzip file or zip archive may unpack to. Deflate's own ceiling is 1,032.
pub const PACKING_RATIO: u64 = 500;
/// How many times its own size a YAML file's aliases may expand to.
pub const ALIAS_RATIO: u64 = 100;
/// The name and attributes of one member of an archive, or a bundle's note about itself.
pub const NOTE: u64 = 1 << 20;
/// Expansion that is allowed whatever the ratio.
const FREE_EXPANSION: u64 = 16 << 20;
/// The text that the anchors of one YAML document may hold.
pub const ANCHORS: usize = 256 * MIB;
/// How far ahead text is looked at to tell what it is.
pub const LOOKAHEAD: usize = 4096;
/// One thread that splits cannot keep more than this many busy.
const MAX_WORKERS: usize = 4;

/// Whether `read` bytes have become more than a file that means well makes of them.
pub fn is_bomb(read: u64, expanded: u64, ratio: u64) -> bool {
    expanded > FREE_EXPANSION.max(read.saturating_mul(ratio))
}

/// How many threads share one kind of work.
pub fn workers() -> usize {
    // Asking the system reads several files.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    MAX_WORKERS.min(*CORES)
}

//! How much input the guard takes. Past a limit it refuses quickly and says so.

/// The longest reply, in bytes.
pub const REPLY_BYTES: usize = 16 << 20;
/// The largest schema, in bytes of JSON.
pub const SCHEMA_BYTES: usize = 8 << 20;
/// How many nodes the citations of one reply may visit through wildcards, descendants and filters.
pub const CITATION_WORK: u64 = 5_000_000;
/// How many violations a repair prompt lists.
pub const REPAIR_VIOLATIONS: usize = 20;

/// How many violations a verdict lists, and how many warnings. The rest are counted.
pub const LISTED_VIOLATIONS: usize = 100;
/// How many of a reply's breaks of its schema are looked for.
pub const SCHEMA_ERRORS: u64 = 20_000;
/// How many steps a schema and its patterns may take on any reply, to judge it and again to explain it.
pub const SCHEMA_WORK: u64 = 50_000_000;
/// How many more they may take for each byte of the reply.
pub const SCHEMA_WORK_PER_BYTE: u64 = 50;

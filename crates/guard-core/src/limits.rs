//! How much input the guard takes. Past a limit it refuses quickly and says so.

/// The longest reply, in bytes.
pub const REPLY_BYTES: usize = 16 << 20;
/// The deepest nesting of lists and objects, in a reply or in a file.
pub const DEPTH: usize = 128;
/// The longest line of a JSON Lines file, in bytes.
pub const LINE_BYTES: usize = 64 << 20;
/// The largest file that is read whole (a document, a guard, a suite or its cases), in bytes.
pub const FILE_BYTES: usize = 256 << 20;
/// The largest schema, in bytes of JSON.
pub const SCHEMA_BYTES: usize = 8 << 20;
/// How many bytes the aliases of one YAML file may add to it.
pub const YAML_ALIAS_BYTES: usize = 32 << 20;
/// The longest JSONPath, in bytes.
pub const PATH_BYTES: usize = 2048;
/// How deep brackets and parentheses may nest in a JSONPath.
pub const PATH_NESTING: usize = 6;
/// How many nodes the citations of one reply may visit through wildcards, descendants and filters.
pub const CITATION_WORK: u64 = 5_000_000;
/// How many steps one expression rule may take on one reply, over all of its matches.
pub const RULE_FUEL: u64 = 5_000_000;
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

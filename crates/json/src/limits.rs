//! How much JSON is read. Past a limit it is refused quickly.

/// The deepest nesting of lists and objects, in a reply or in a file.
pub const DEPTH: usize = 128;

/// The longest line of a JSON Lines file, in bytes.
pub const LINE_BYTES: usize = 64 << 20;

/// The largest file that is read whole (a document, a guard, a suite or its cases), in bytes.
pub const FILE_BYTES: usize = 256 << 20;

/// How many bytes the aliases of one YAML file may add to it.
pub const YAML_ALIAS_BYTES: usize = 32 << 20;

/// The longest JSONPath, in bytes.
pub const PATH_BYTES: usize = 2048;

/// How deep brackets and parentheses may nest in a JSONPath.
pub const PATH_NESTING: usize = 6;

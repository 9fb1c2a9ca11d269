//! The guards that come with replyguard. They are plain guard files, in this crate's `guards` folder.

use json::files::Folder;

/// Each name with its file, oldest first.
const GUARDS: [(&str, &str); 3] = [
    ("insight@1", "insight-1.yaml"),
    ("insight@2", "insight-2.yaml"),
    ("insight@3", "insight-3.yaml"),
];

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../guards/", $name)))),*] };
}

/// `cargo xtask regen-schema` writes `insight.schema.json`, from `schema-model`.
const FILES: &[(&str, &str)] = &embedded!(
    "insight-1.yaml",
    "insight-2.yaml",
    "insight-3.yaml",
    "insight.schema.json",
    "examples/summary.json",
    "examples/context.json",
    "examples/supplement.json"
);

/// The built-in guards' names.
pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    GUARDS.iter().map(|(name, _)| *name)
}

/// A built-in guard's own file and then the files that it names, each with its text, to write out and edit.
pub fn files(guard: &str) -> Option<Vec<(&'static str, &'static str)>> {
    let own = file_name(guard)?;
    Some(
        FILES
            .iter()
            .copied()
            .filter(|(name, _)| *name == own || !name.ends_with(".yaml"))
            .collect(),
    )
}

/// The schema of the built-in guards' reply, derived from its Rust types.
pub fn derive_insight_schema() -> Result<json::Value, json::Invalid> {
    crate::schema::schema_of::<schema_model::InsightReply>()
}

pub(crate) fn file_name(guard: &str) -> Option<&'static str> {
    GUARDS
        .iter()
        .rfind(|(name, _)| *name == guard || name.split('@').next() == Some(guard))
        .map(|(_, file)| *file)
}

pub(crate) const FOLDER: Folder = Folder::Embedded(FILES);

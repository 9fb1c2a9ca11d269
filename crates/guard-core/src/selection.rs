//! The paths by which a guard's checks choose what to look at. A check whose path selects nothing is off.

use json::{JsonPath, Location, Node, PathStep};

/// What a selection starts from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Origin {
    Reply,
    /// The arguments of this tool.
    Arguments(String),
    /// The document with this name, or any.
    Document(Option<String>),
}

#[derive(Debug, Clone)]
pub(crate) struct Selection {
    /// Where it stands in the guard file.
    pub location: Location,
    /// What a reader calls it.
    pub name: String,
    pub origin: Origin,
    pub path: JsonPath,
    pub role: PathRole,
}

/// What a path is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PathRole {
    /// It chooses what to check.
    Chooses,
    /// The same, but only what holds a string counts.
    ChoosesText,
    /// It names a citation's field. One that is absent blocks the reply, so only the schema need be asked.
    NamesField,
}

impl Selection {
    /// A path into the reply that chooses what to check. `None` if it is no path, which its layer refuses.
    pub(crate) fn new(location: Location, name: &str, path: &str) -> Option<Self> {
        Some(Self {
            location,
            name: name.to_owned(),
            origin: Origin::Reply,
            path: JsonPath::parse(path).ok()?,
            role: PathRole::Chooses,
        })
    }

    /// A field of each citation that `each` selects.
    pub(crate) fn of_citations(location: Location, each: &str, field: &str) -> Option<Self> {
        let selection = Self::new(location, field, &format!("{each}{}", PathStep::from(field)))?;
        Some(Self {
            role: PathRole::NamesField,
            ..selection
        })
    }

    pub(crate) fn selects_in(&self, root: Node<'_>) -> bool {
        fn holds_text(node: Node<'_>) -> bool {
            node.as_str().is_some() || node.children().any(holds_text)
        }
        self.path
            .select(root)
            .into_iter()
            .any(|node| self.role != PathRole::ChoosesText || holds_text(node))
    }
}

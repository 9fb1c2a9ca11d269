//! The ids of a suite's cases: all given, or all made from the cases' content.

use std::collections::{BTreeMap, HashMap, HashSet};

use json::{Invalid, Node};
use sha2::{Digest, Sha256};

/// These say how a reply is judged. To correct them must not change a case's id, or `revalidate --suite` would lose it.
const JUDGING_KEYS: [&str; 7] = [
    "expected",
    "output_schema",
    "grading_method",
    "grading",
    "checks",
    "tags",
    "task_type",
];

#[derive(Default)]
pub(super) struct CaseIds {
    given: HashSet<String>,
    /// How many cases have had each content.
    made: HashMap<String, u32>,
}

impl CaseIds {
    pub(super) fn next(
        &mut self,
        given: Option<String>,
        case: Node<'_>,
    ) -> Result<String, Invalid> {
        let all_or_none = "give every case an id, or none";
        match given {
            Some(id) if id.trim().is_empty() => Err(Invalid::at("id", "a case needs an id")),
            Some(_) if !self.made.is_empty() => Err(Invalid::at(
                "id",
                format!("the earlier cases have no id; {all_or_none}"),
            )),
            Some(id) if self.given.insert(id.clone()) => Ok(id),
            Some(id) => Err(Invalid::at(
                "id",
                format!(
                    "the id '{}' is used by an earlier case too",
                    words::clip(&id)
                ),
            )),
            None if !self.given.is_empty() => Err(Invalid::new(format!(
                "the key 'id' is missing; {all_or_none}"
            ))),
            None => self.of_content(case),
        }
    }

    /// It stays the same when rows are sorted, added or removed.
    fn of_content(&mut self, case: Node<'_>) -> Result<String, Invalid> {
        let asked = case
            .children()
            .filter(|member| !JUDGING_KEYS.contains(&member.key()) && !member.is_null());
        let content: BTreeMap<_, _> = asked
            .map(|member| (member.key(), serde_json::Value::from(member)))
            .collect();
        let id =
            hex::encode(&Sha256::digest(serde_json::to_vec(&content).map_err(Invalid::new)?)[..6]);
        let count = self.made.entry(id.clone()).or_default();
        *count += 1;
        Ok(if *count == 1 {
            id
        } else {
            format!("{id}-{count}")
        })
    }
}

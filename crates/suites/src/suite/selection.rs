//! Keeps only some of a suite's cases.

use std::collections::HashSet;

use itertools::Itertools;
use store::CaseData;
use wildmatch::WildMatch;

use super::Suite;
use crate::error::Error;

/// Which cases to keep. Each part that is given must hold.
#[derive(Debug, Default)]
pub struct CaseChoice {
    /// Ids with `*` and `?`, of which one must match.
    pub patterns: Vec<String>,
    /// Tags, of which a case must have one.
    pub tags: Vec<String>,
    /// Ids.
    pub among: Option<HashSet<String>>,
    /// How many, of those that are left.
    pub limit: Option<usize>,
}

impl Suite {
    /// Keeps only some cases.
    pub fn select(&mut self, choice: &CaseChoice) -> Result<(), Error> {
        let matchers = choice
            .patterns
            .iter()
            .map(|pattern| WildMatch::new(pattern))
            .collect_vec();
        for (pattern, matcher) in choice.patterns.iter().zip(&matchers) {
            if !self.cases.iter().any(|case| matcher.matches(&case.id)) {
                let ids = words::listed(self.cases.iter().map(|case| &case.id));
                return Err(Error::Usage(format!(
                    "no case matches '{pattern}' (* and ? are wildcards); the ids are {ids}"
                )));
            }
        }
        let tags = self
            .cases
            .iter()
            .flat_map(|case| &case.tags)
            .map(String::as_str)
            .unique()
            .collect_vec();
        if let Some(unknown) = choice.tags.iter().find(|tag| !tags.contains(&tag.as_str())) {
            return Err(Error::Usage(words::unknown("tag", unknown, tags)));
        }
        let is_chosen = |case: &CaseData| {
            (matchers.is_empty() || matchers.iter().any(|matcher| matcher.matches(&case.id)))
                && (choice.tags.is_empty() || choice.tags.iter().any(|tag| case.tags.contains(tag)))
                && choice
                    .among
                    .as_ref()
                    .is_none_or(|ids| ids.contains(&case.id))
        };
        self.cases.retain(is_chosen);
        self.cases.truncate(choice.limit.unwrap_or(usize::MAX));
        if self.cases.is_empty() {
            return Err(Error::Usage(
                "no case is left to run after --case, --tag, --failed-in and --limit".to_owned(),
            ));
        }
        self.describe_choice();
        Ok(())
    }

    fn describe_choice(&mut self) {
        let Self { plan, cases, .. } = self;
        let chosen = cases.len() as u64;
        if chosen < plan.cases {
            plan.notes.push(format!(
                "Only {chosen} of the suite's {} cases were chosen.",
                plan.cases
            ));
            plan.minimums.clear();
            for case in cases.iter() {
                case.add_minimums(&mut plan.minimums);
            }
        }
        plan.cases = chosen;
        let ungraded = cases
            .iter()
            .filter(|case| case.expected.is_none() && case.checks.is_empty())
            .count();
        // Where no case has one, that is worth saying only if an unread key may have been meant for it.
        if ungraded > 0 && (ungraded < cases.len() || !plan.unread_keys.is_empty()) {
            plan.notes.push(format!("There is no expected answer in {ungraded} of the {chosen} cases, so the guard alone decides there."));
        }
    }
}

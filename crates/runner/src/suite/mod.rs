//! Loads a suite. Everything that can be wrong with it is found here, before any model is called.

mod cases;
mod cells;
mod columns;
mod conditions;
mod definition;
mod numbers;
mod other_keys;
mod prompt;
mod table;

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use evaluators::Grading;
use guard_core::Guard;
use json::files::{self, Folder, Source};
use json::{Invalid, Kind as JsonKind, LoadError, Node, Value, Within};
use providers::ModelKind;

use crate::case::Guards;
use crate::{Case, Error, Kind, Plan};
use cases::CaseReader;
use conditions::{chosen, conditions};

pub(crate) use conditions::check_flags;
pub use definition::{Options, SuiteDefinition};
pub(crate) use prompt::Prompt;
pub(crate) use table::{Table, normal};

/// What flags change in a suite. They override every condition.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    /// The model and its settings.
    pub options: Options,
    /// Replaces the suite's guard.
    pub guard: Option<Guard>,
    /// How many rounds.
    pub repeat: Option<NonZeroU32>,
    /// The conditions to keep; all of them if this is empty.
    pub conditions: Vec<String>,
}

/// A suite with every file read in.
#[derive(Debug)]
pub struct Suite {
    /// What running it sets out to do.
    pub plan: Plan,
    /// Its guard; [`Guard::none`] if it names none.
    pub guard: Guard,
    /// Its cases, in order.
    pub cases: Vec<Case>,
}

impl Suite {
    /// Loads a suite file, or a bare list of cases in any format that `cases` takes.
    pub fn load(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Self, Error> {
        check_flags(&overrides.options)?;
        let path = path.as_ref();
        let folder = Folder::of(path);
        let source = cases::is_whole_file(path)
            .then(|| Source::read(path))
            .transpose()?;
        let suite_source = source
            .as_ref()
            .filter(|source| source.value().node().kind() == JsonKind::Object);
        let definition: SuiteDefinition = suite_source
            .map(Source::to)
            .transpose()?
            .unwrap_or_default();
        let explain = |invalid: Invalid| {
            suite_source.map_or_else(
                || LoadError::new(path.display(), &invalid),
                |source| source.explain(invalid.clone()),
            )
        };

        let guard = overrides
            .guard
            .clone()
            .map_or_else(
                || load_guard(definition.guard.as_ref(), &folder).within("guard"),
                Ok,
            )
            .map_err(explain)?;
        spare_overridden_files(&definition, &folder, overrides);
        let conditions = conditions(&definition, path, overrides).map_err(explain)?;
        let prompts = conditions
            .iter()
            .map(Prompt::new)
            .collect::<Result<Vec<_>, _>>()
            .map_err(explain)?;
        let min_pass_rate = definition.min_pass_rate.unwrap_or(1.0);
        if !(0.0..=1.0).contains(&min_pass_rate) {
            return Err(explain(Invalid::at(
                "min_pass_rate",
                "must be a share from 0 to 1, such as 0.95",
            ))
            .into());
        }

        let guards = Guards::new(guard.for_varied_documents());
        let mut reader = CaseReader::new(&definition, &guards, &prompts);
        match (
            &source,
            suite_source.map(|source| source.value().node().get("cases")),
        ) {
            (Some(source), None) => reader.read_list(source, source.value().node(), &folder)?,
            (None, _) => reader.read_file(path)?,
            (Some(source), Some(Some(cases))) => {
                match cases
                    .as_str()
                    .map(|name| files::join(path.parent().unwrap_or(path), name))
                {
                    Some(file) if !file.exists() => {
                        return Err(explain(Invalid::at(
                            "cases",
                            format!("there is no file {}", file.display()),
                        ))
                        .into());
                    }
                    Some(file) => reader.read_file(&file)?,
                    None => reader.read_list(source, cases, &folder)?,
                }
            }
            (_, Some(None)) => {
                return Err(explain(Invalid::new("the key 'cases' is missing")).into());
            }
        }
        let (cases, unread_keys) = reader.finish();
        if cases.is_empty() {
            return Err(explain(Invalid::new("the suite has no cases")).into());
        }
        let inputs = cases.iter().filter_map(|case| case.inputs.as_ref());
        let documents: BTreeSet<_> = inputs
            .flat_map(|inputs| inputs.documents.iter().map(|(name, _)| name))
            .collect();
        guard
            .require_among(documents.iter().copied())
            .map_err(|missing| explain(Invalid::at("guard", missing)))?;
        for (prompt, condition) in prompts.iter().zip(&conditions) {
            // An agent is given the input beside the prompt.
            if !ModelKind::of(condition.model()).is_ok_and(ModelKind::is_agent) {
                prompt.refuse_blindness(&cases).map_err(explain)?;
            }
        }
        if definition.grading != Grading::default()
            && cases.iter().all(|case| case.expected.is_none())
        {
            return Err(explain(Invalid::at(
                "grading",
                "no case has 'expected', so nothing would be graded",
            ))
            .into());
        }
        if definition.grading.tolerance.is_some() {
            cases::check_tolerance(cases.iter().filter_map(Case::grading_method))
                .map_err(explain)?;
        }
        let plan = Plan {
            conditions: chosen(conditions, &overrides.conditions)?,
            cases: cases.len() as u64,
            repeat: overrides.repeat.or(definition.repeat).map_or(1, u32::from),
            unread_keys,
            min_pass_rate,
            max_errors: definition.max_errors.unwrap_or(0),
            ..Plan::for_replies(Kind::Run, path, &guard)
        };
        Ok(Self {
            plan,
            guard: guards.base,
            cases,
        })
    }

    /// Keeps only some cases. `patterns` are ids with `*` and `?`; `among` holds ids; `limit` is applied last.
    pub fn select(
        &mut self,
        patterns: &[String],
        among: Option<&std::collections::HashSet<String>>,
        limit: Option<usize>,
    ) -> Result<(), Error> {
        let matchers: Vec<_> = patterns
            .iter()
            .map(|pattern| wildmatch::WildMatch::new(pattern))
            .collect();
        if let Some((pattern, _)) = patterns
            .iter()
            .zip(&matchers)
            .find(|(_, matcher)| !self.cases.iter().any(|case| matcher.matches(&case.id)))
        {
            let ids = words::listed(self.cases.iter().map(|case| &case.id));
            return Err(Error::Usage(format!(
                "no case matches '{pattern}' (* and ? are wildcards); the ids are {ids}"
            )));
        }
        let is_chosen = |id: &String| {
            (matchers.is_empty() || matchers.iter().any(|matcher| matcher.matches(id)))
                && among.is_none_or(|ids| ids.contains(id))
        };
        self.cases.retain(|case| is_chosen(&case.id));
        self.cases.truncate(limit.unwrap_or(usize::MAX));
        let all = std::mem::replace(&mut self.plan.cases, self.cases.len() as u64);
        if self.cases.is_empty() {
            return Err(Error::usage(
                "no case is left to run after --case, --failed-in and --limit",
            ));
        }
        if self.plan.cases < all {
            self.plan.notes.push(format!(
                "Only {} of the suite's {all} cases were chosen.",
                self.plan.cases
            ));
        }
        let ungraded = self
            .cases
            .iter()
            .filter(|case| case.expected.is_none())
            .count();
        // Where no case has one, that is worth saying only if an unread key may have been meant for it.
        if ungraded > 0 && (ungraded < self.cases.len() || !self.plan.unread_keys.is_empty()) {
            let cases = self.plan.cases;
            self.plan.notes.push(format!(
                "There is no expected answer in {ungraded} of the {cases} cases, so the guard alone decides there."
            ));
        }
        Ok(())
    }
}

impl Plan {
    /// The files that it was made from.
    pub fn input_files(&self) -> Vec<PathBuf> {
        let mut inputs = Vec::from_iter(self.files_read.iter().cloned());
        inputs.push(self.origin.clone());

        for condition in &self.conditions {
            if let Some(file) = condition.model().strip_prefix("replay:") {
                inputs.push(files::join(&condition.folder, file));
            } else if let Some(command) = condition.model().strip_prefix("exec:") {
                // The agent reads these, not we.
                inputs.extend(
                    command
                        .split([' ', '=', '<', '"', '\''])
                        .map(|word| condition.folder.join(word)),
                );
            }
        }
        inputs
    }

    /// For a run of a suite that was stored with no list of its files: reads the suite as it is now, for the
    /// [`ReadLog`](files::ReadLog) to note them.
    pub fn read_suite_again(&self) {
        if !self.conditions.is_empty()
            && !self.files_read.contains(&self.origin)
            && self.origin.is_file()
        {
            // Whatever it read before it failed is noted all the same.
            let _ = Suite::load(&self.origin, &Overrides::default());
        }
    }
}

/// Opens the files that the suite names and a flag replaces, so that no output replaces them either.
fn spare_overridden_files(definition: &SuiteDefinition, folder: &Folder, overrides: &Overrides) {
    if overrides.guard.is_some() {
        let _ = load_guard(definition.guard.as_ref(), folder);
    }
    let of_conditions = definition
        .conditions
        .values()
        .flatten()
        .map(|options| &options.model);
    for model in of_conditions.chain([&definition.model]).flatten() {
        if let (Some(file), Folder::Disk(folder)) = (model.strip_prefix("replay:"), folder) {
            let file = files::join(folder, file);
            let _ = file.is_file().then(|| files::open(&file));
        }
    }
}

fn load_guard(given: Option<&Value>, folder: &Folder) -> Result<Guard, Invalid> {
    match given.map(|value| (value, value.node().as_str())) {
        None => Ok(Guard::none()),
        Some((_, Some(name))) => Ok(Guard::load_in(name, folder)?),
        Some((value, None)) => Guard::from_definition(value, folder),
    }
}

/// Places a fault that was found inside `inner` in the whole of `source`.
fn explain_within(source: &Source, inner: Node<'_>, mut invalid: Invalid) -> LoadError {
    invalid
        .location
        .0
        .splice(0..0, source.value().node().locate(inner).0);
    source.explain(invalid)
}

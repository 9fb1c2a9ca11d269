//! Loads a suite. Everything that can be wrong with it is found here, before any model is called.

mod cases;
mod cell_types;
mod cells;
mod columns;
mod conditions;
mod definition;
mod file;
mod ids;
mod numbers;
mod other_keys;
mod prompt;
mod selection;
mod table;

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use evaluators::{CheckDefinition, Grading, GradingAudit};
use guard_core::Guard;
use itertools::Itertools;
use json::files::{self, Folder, ReadLog};
use json::{Invalid, Value, Within};
use providers::ModelKind;
use store::{CaseData, Plan, RunKind};

use crate::error::Error;
use cases::{CaseReader, ReadCases};
use conditions::{chosen, conditions};
use file::SuiteFile;

pub(crate) use conditions::Condition;

pub(crate) use conditions::check_flags;
pub use definition::{Options, SuiteDefinition};
pub(crate) use prompt::Prompt;
pub use selection::CaseChoice;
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
#[non_exhaustive]
pub struct Suite {
    /// What running it sets out to do.
    pub plan: Plan,
    /// Its guard; [`Guard::none`] if it names none.
    pub guard: Guard,
    /// Its cases, in order.
    pub cases: Vec<CaseData>,
    /// Its `min_pass_rate`, if its file gives one.
    pub(crate) min_pass_rate: Option<f64>,
}

impl Suite {
    /// Loads a suite file, or a bare list of cases in any format that `cases` takes.
    pub fn load(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Self, Error> {
        check_flags(&overrides.options)?;
        let file = SuiteFile::read(path.as_ref())?;
        let definition = file.definition()?;
        let folder = Folder::of(file.path);
        let explain = |invalid| file.explain(invalid);

        let guard = match &overrides.guard {
            Some(guard) => guard.clone(),
            None => load_guard(definition.guard.as_ref(), &folder)
                .within("guard")
                .map_err(explain)?,
        };
        spare_overridden_files(&definition, &folder, overrides);
        let full_path = std::path::absolute(file.path).map_err(Invalid::new)?;
        let own_folder = full_path.parent().unwrap_or(Path::new("")).to_owned();
        let conditions =
            conditions(&definition, file.path, &own_folder, &overrides.options).map_err(explain)?;
        let prompts: Vec<_> = conditions
            .iter()
            .map(Prompt::new)
            .try_collect()
            .map_err(explain)?;
        let min_pass_rate = definition.min_pass_rate.unwrap_or(1.0);
        if !(0.0..=1.0).contains(&min_pass_rate) {
            return Err(explain(Invalid::at(
                "min_pass_rate",
                "must be a share from 0 to 1, such as 0.95",
            ))
            .into());
        }

        let for_each_case = guard.for_varied_documents();
        let audit = GradingAudit::of(&definition.grading).map_err(explain)?;
        let mut reader =
            CaseReader::new(&definition, &for_each_case, &prompts, own_folder).map_err(explain)?;
        file.read_cases(&mut reader)?;
        let ReadCases {
            cases,
            unread_keys,
            notes,
        } = reader.finish();
        check_together(&cases, &definition, &guard, audit).map_err(explain)?;
        for (prompt, condition) in prompts.iter().zip(&conditions) {
            // An agent is given the input beside the prompt.
            if !condition.calls_an_agent() {
                prompt.refuse_blindness(&cases).map_err(explain)?;
            }
        }

        let mut plan = Plan::new(RunKind::Run, file.path, &guard)?;
        plan.conditions = chosen(conditions, &overrides.conditions)?
            .into_iter()
            .map(Condition::planned)
            .try_collect()?;
        plan.cases = cases.len() as u64;
        plan.repeat = overrides.repeat.or(definition.repeat).map_or(1, u32::from);
        plan.unread_keys = unread_keys;
        plan.notes = notes;
        for case in &cases {
            case.add_minimums(&mut plan.minimums);
        }
        // The commands read these, not we.
        let commands = cases
            .iter()
            .flat_map(|case| case.checks.iter().filter_map(CheckDefinition::command));
        for command in commands.unique() {
            plan.files_read.extend(files_named_by(
                command,
                file.path.parent().unwrap_or(file.path),
            ));
        }
        plan.min_pass_rate = min_pass_rate;
        plan.max_errors = definition.max_errors.unwrap_or(0);
        Ok(Self {
            plan,
            guard: for_each_case,
            min_pass_rate: definition.min_pass_rate,
            cases,
        })
    }
}

fn files_named_by(command: &str, folder: &Path) -> Vec<PathBuf> {
    let words = command.split([' ', '=', '<', '"', '\'']);
    words
        .filter_map(|word| folder.join(word).canonicalize().ok())
        .filter(|path| path.is_file())
        .collect()
}

/// What only all cases together can show to be wrong.
fn check_together(
    cases: &[CaseData],
    definition: &SuiteDefinition,
    guard: &Guard,
    mut audit: GradingAudit,
) -> Result<(), Invalid> {
    if cases.is_empty() {
        return Err(Invalid::new("the suite has no cases"));
    }
    let documents: BTreeSet<_> = cases
        .iter()
        .flat_map(|case| case.documents.iter().map(|(name, _)| name))
        .collect();
    guard
        .require_among(documents.iter().copied())
        .map_err(|missing| Invalid::at("guard", missing))?;
    if definition.grading != Grading::default() && cases.iter().all(|case| case.expected.is_none())
    {
        return Err(Invalid::at(
            "grading",
            "no case has 'expected', so nothing would be graded",
        ));
    }
    for case in cases {
        if let (Some(grading), Some(expected)) = (&case.grading, &case.expected) {
            audit.see(grading, expected);
        }
    }
    audit.finish()
}

/// The files that a run was made from, and that this command has read.
pub fn input_files(plan: &Plan) -> Vec<PathBuf> {
    // A run of format 1 may have no list of its files. Its suite is then read as it is now, which notes them, even if it
    // fails halfway.
    let is_listed =
        plan.files_read.contains(&plan.origin) || ReadLog::files().contains(&plan.origin);
    if !is_listed && !plan.conditions.is_empty() && plan.origin.is_file() {
        let _ = Suite::load(&plan.origin, &Overrides::default());
    }
    let mut inputs = Vec::from_iter(ReadLog::files());
    inputs.extend(plan.files_read.iter().cloned());
    inputs.push(plan.origin.clone());
    for condition in &plan.conditions {
        match ModelKind::of(condition.model()) {
            Ok(ModelKind::Replay(file)) => inputs.push(files::join(&condition.folder, file)),
            // The agent reads these, not we.
            Ok(ModelKind::Exec(command)) => {
                inputs.extend(files_named_by(command, &condition.folder))
            }
            _ => {}
        }
    }
    inputs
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
    for model in of_conditions
        .chain([&definition.model])
        .flatten()
        .chain(definition.models.iter().flatten())
    {
        if let (Ok(ModelKind::Replay(file)), Folder::Disk(folder)) = (ModelKind::of(model), folder)
        {
            let file = files::join(folder, file);
            if file.is_file() {
                let _ = files::open(&file);
            }
        }
    }
}

fn load_guard(given: Option<&Value>, folder: &Folder) -> Result<Guard, Invalid> {
    let Some(given) = given else {
        return Ok(Guard::none());
    };
    match given.node().as_str() {
        Some(name) => Ok(Guard::load_in(name, folder)?),
        None => Guard::from_definition(given, folder),
    }
}

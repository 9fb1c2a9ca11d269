//! Loads a suite. Everything that can be wrong with it is found here, before any model is called.

mod cases;
mod cells;
mod definition;
mod prompt;
mod table;

use std::num::NonZeroU32;
use std::path::Path;

use guard_core::files::{self, Folder, Source};
use guard_core::json::{Kind as JsonKind, Node, Value};
use guard_core::{Guard, Invalid, LoadError, Within, words};

use crate::case::Guards;
use crate::plan::DEFAULT_CONDITION;
use crate::{Case, Condition, Error, Kind, Plan};
use cases::CaseReader;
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
        let path = path.as_ref();
        let folder = Folder::of(path);
        let source = cases::is_whole_file(path).then(|| Source::read(path)).transpose()?;
        let suite_source = source.as_ref().filter(|source| source.value().node().kind() == JsonKind::Object);
        let definition: SuiteDefinition = suite_source.map(Source::to).transpose()?.unwrap_or_default();
        let explain = |invalid: Invalid| {
            suite_source
                .map_or_else(|| LoadError::new(path.display(), &invalid), |source| source.explain(invalid.clone()))
        };

        let guard = overrides
            .guard
            .clone()
            .map_or_else(|| load_guard(definition.guard.as_ref(), &folder).within("guard"), Ok)
            .map_err(explain)?;
        let conditions = conditions(&definition, path, overrides).map_err(explain)?;
        let prompts = conditions.iter().map(Prompt::new).collect::<Result<Vec<_>, _>>().map_err(explain)?;
        let min_pass_rate = definition.min_pass_rate.unwrap_or(1.0);
        if !(0.0..=1.0).contains(&min_pass_rate) {
            return Err(explain(Invalid::at("min_pass_rate", "must be a share from 0 to 1, such as 0.95")).into());
        }

        let guards = Guards::new(guard.clone());
        let mut reader = CaseReader::new(&definition, &guards, &prompts);
        match (&source, suite_source.map(|source| source.value().node().get("cases"))) {
            (Some(source), None) => reader.read_list(source, source.value().node(), &folder)?,
            (None, _) => reader.read_file(path)?,
            (Some(source), Some(Some(cases))) => {
                match cases.as_str().map(|name| files::join(path.parent().unwrap_or(path), name)) {
                    Some(file) if !file.exists() => {
                        return Err(
                            explain(Invalid::at("cases", format!("there is no file {}", file.display()))).into()
                        );
                    }
                    Some(file) => reader.read_file(&file)?,
                    None => reader.read_list(source, cases, &folder)?,
                }
            }
            (_, Some(None)) => return Err(explain(Invalid::new("the key 'cases' is missing")).into()),
        }
        let cases = reader.finish();
        if cases.is_empty() {
            return Err(explain(Invalid::new("the suite has no cases")).into());
        }
        let plan = Plan {
            conditions: chosen(conditions, &overrides.conditions)?,
            cases: cases.len() as u64,
            repeat: overrides.repeat.or(definition.repeat).map_or(1, u32::from),
            min_pass_rate,
            max_errors: definition.max_errors.unwrap_or(0),
            ..Plan::for_replies(Kind::Run, path, &guard)
        };
        Ok(Self { plan, guard, cases })
    }

    /// Keeps only some cases. `patterns` are ids with `*` and `?`; `among` holds ids; `limit` is applied last.
    pub fn select(
        &mut self,
        patterns: &[String],
        among: Option<&std::collections::HashSet<String>>,
        limit: Option<usize>,
    ) -> Result<(), Error> {
        let matchers: Vec<_> = patterns.iter().map(|pattern| wildmatch::WildMatch::new(pattern)).collect();
        if let Some((pattern, _)) =
            patterns.iter().zip(&matchers).find(|(_, matcher)| !self.cases.iter().any(|case| matcher.matches(&case.id)))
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
            return Err(Error::usage("no case is left to run after --case, --failed-in and --limit"));
        }
        if self.plan.cases < all {
            self.plan.notes.push(format!("Only {} of the suite's {all} cases were chosen.", self.plan.cases));
        }
        Ok(())
    }
}

fn load_guard(given: Option<&Value>, folder: &Folder) -> Result<Guard, Invalid> {
    match given.map(|value| (value, value.node().as_str())) {
        None => Ok(Guard::none()),
        Some((_, Some(name))) => Ok(Guard::load_in(name, folder)?),
        Some((value, None)) => Guard::from_definition(value.to()?, folder),
    }
}

fn conditions(definition: &SuiteDefinition, suite: &Path, overrides: &Overrides) -> Result<Vec<Condition>, Invalid> {
    let suite_folder = std::path::absolute(suite).map_err(Invalid::new)?.parent().unwrap_or(Path::new("")).to_owned();
    let defaults = resolve(definition.options(), &Folder::of(suite))?;
    let condition = |name: &str, own: Options| {
        let own = Condition { name: name.to_owned(), options: own.or(&defaults), folder: suite_folder.clone() };
        own.overridden(&overrides.options)
    };
    if definition.conditions.is_empty() {
        return Ok(vec![condition(DEFAULT_CONDITION, Options::default())?]);
    }
    let named = |(name, own): (&String, &Option<Options>)| {
        let own = resolve(own.clone().unwrap_or_default(), &Folder::of(suite));
        condition(name, own.within(name.as_str()).within("conditions")?)
    };
    definition.conditions.iter().map(named).collect()
}

impl Condition {
    /// This condition under the flags. A replay file that a flag names is relative to where the command runs.
    pub(crate) fn overridden(self, flags: &Options) -> Result<Self, Invalid> {
        let names_replay = flags.model.as_ref().is_some_and(|model| model.starts_with("replay:"));
        let folder = if names_replay { std::env::current_dir().map_err(Invalid::new)? } else { self.folder };
        Ok(Self { options: resolve(flags.clone(), &Folder::Nowhere)?.or(&self.options), folder, ..self })
    }
}

/// Reads the prompt files in, and checks each option where it stands.
fn resolve(mut options: Options, folder: &Folder) -> Result<Options, Invalid> {
    let Options { system, system_file, prompt, prompt_file, .. } = &mut options;
    for (key, text, file) in [("system", system, system_file.take()), ("prompt", prompt, prompt_file.take())] {
        let given_at = if file.is_some() { format!("{key}_file") } else { key.to_owned() };
        if let Some(file) = file {
            let (_, content) = folder.text(&file).map_err(Invalid::from).within(&*given_at)?;
            if text.replace(content.replace("\r\n", "\n")).is_some() {
                return Err(Invalid::at(&*given_at, format!("give '{key}' or '{given_at}', not both")));
            }
        }
        text.as_deref().map(prompt::check).transpose().within(&*given_at)?;
    }
    let positive = [("timeout", options.timeout), ("rpm", options.rpm)];
    if let Some((key, _)) = positive.iter().find(|(_, value)| value.is_some_and(|value| !(value > 0.0 && value < 1e9)))
    {
        return Err(Invalid::at(*key, "must be a number greater than 0"));
    }
    if options.price.is_some_and(|price| price.input.min(price.output).min(price.cached_input.unwrap_or(0.0)) < 0.0) {
        return Err(Invalid::at("price", "a price cannot be negative"));
    }
    if let Some(model) = options.model.as_deref().filter(|model| !model.starts_with("replay:")) {
        providers::Model::check_name(model).map_err(|error| Invalid::at("model", error))?;
    }
    Ok(options)
}

fn chosen(mut conditions: Vec<Condition>, names: &[String]) -> Result<Vec<Condition>, Error> {
    if let Some(name) = names.iter().find(|name| !conditions.iter().any(|condition| condition.name == **name)) {
        return Err(Error::Usage(words::unknown(
            "condition",
            name,
            conditions.iter().map(|condition| condition.name.as_str()),
        )));
    }
    conditions.retain(|condition| names.is_empty() || names.contains(&condition.name));
    Ok(conditions)
}

/// Places a fault that was found inside `inner` in the whole of `source`.
fn explain_within(source: &Source, inner: Node<'_>, mut invalid: Invalid) -> LoadError {
    invalid.location.0.splice(0..0, source.value().node().locate(inner).0);
    source.explain(invalid)
}

//! How a case is to be graded, as a suite says it.

use json::{Invalid, JsonPath, Map, Value, Within};

use crate::answer::{FieldEntry, GradingTerms};
use crate::check::Check;
use crate::methods::{Expectation, Method};
use crate::one_of;
use crate::options::{FieldOptions, with_field_options};
use crate::reading::Margin;

with_field_options! {
    /// A grading method with its options. Those that a field takes too are for the whole answer.
    Grading {
        /// The default is `json_exact` if `expected` is an object, a list or `null`, and otherwise `exact`.
        pub method: Method,
        /// For the JSON methods: JSONPaths to places that are not compared.
        pub(crate) ignore: Vec<String>,
        /// For the JSON methods: a key that is absent equals one that is `null`.
        pub(crate) missing_is_null: bool,
        /// A regular expression. The answer is the first group of its last match in the reply.
        pub(crate) extract: String,
        /// Options by JSONPath. The last entry that selects a place decides.
        pub(crate) fields: Map<FieldOptions>,
    }
}

impl Grading {
    /// This grading under another method, if one is given.
    #[must_use]
    pub fn with_method(mut self, method: Option<Method>) -> Self {
        self.method = method.or(self.method);
        self
    }

    /// This grading, with `defaults` wherever it says nothing. Its `fields` come after those of `defaults`.
    #[must_use]
    pub fn or(mut self, defaults: &Self) -> Self {
        if let (Some(own), Some(usual)) = (&self.fields, &defaults.fields) {
            let kept = usual.iter().filter(|(path, _)| own.get(path).is_none());
            self.fields = Some(
                kept.chain(own.iter())
                    .map(|(path, options)| (path.clone(), options.clone()))
                    .collect(),
            );
        }
        self.or_each_key(defaults)
    }

    /// The check of a reply against this answer. One that the method cannot use is refused, at `expected` or in `grading`.
    pub fn check(&self, expected: &Value) -> Result<Check, Invalid> {
        let method = self.method_for(expected);
        method.check(self.expectation(method, expected)?)
    }

    /// The method that applies to this expected answer.
    pub fn method_for(&self, expected: &Value) -> Method {
        self.method.unwrap_or_else(|| {
            let is_json = one_of::each(expected.node())
                .iter()
                .any(|answer| answer.is_container() || answer.is_null());
            if is_json {
                Method::JsonExact
            } else {
                Method::Exact
            }
        })
    }

    /// Whether `as` is given for the value under these keys of an answer.
    pub fn reads(&self, keys: &[String]) -> bool {
        let (Ok(probe), Ok(entries)) = (text_under(keys), self.entries()) else {
            return false;
        };
        entries.iter().any(|entry| {
            entry.options.read_as.is_some() && !entry.path.select(probe.node()).is_empty()
        })
    }

    pub(crate) fn expectation<'a>(
        &'a self,
        method: Method,
        expected: &'a Value,
    ) -> Result<Expectation<'a>, Invalid> {
        let mut terms = GradingTerms {
            entries: self.entries()?,
            missing_is_null: self.missing_is_null == Some(true),
            ..GradingTerms::default()
        };
        if let Some(tolerance) = &self.tolerance {
            terms.usual.margin = Margin::of(tolerance).within("grading")?;
        }
        for (position, path) in self.ignore.iter().flatten().enumerate() {
            let path = JsonPath::parse(path).map_err(Invalid::from);
            terms
                .ignore
                .push(path.within(position).within("ignore").within("grading")?);
        }
        Expectation::new(method.into(), expected, terms, self.extract.as_deref())
    }

    /// The options for the whole answer, if it has any, and then `fields`.
    pub(crate) fn entries(&self) -> Result<Vec<FieldEntry>, Invalid> {
        let mut entries = Vec::new();
        // That tolerance is for every number, under whichever entry.
        let options = FieldOptions {
            tolerance: None,
            ..self.into()
        };
        if options != FieldOptions::default() {
            entries.push(FieldEntry {
                path: JsonPath::parse("$")?,
                options,
                is_for_whole: true,
            });
        }
        for (path, options) in self.fields.iter().flat_map(Map::iter) {
            let path = JsonPath::parse(path)
                .map_err(Invalid::from)
                .within(path.as_str())
                .within("fields")
                .within("grading")?;
            entries.push(FieldEntry {
                path,
                options: options.clone(),
                is_for_whole: false,
            });
        }
        for entry in &entries {
            entry
                .options
                .check()
                .map_err(|invalid| entry.explain(invalid))?;
        }
        Ok(entries)
    }
}

/// An answer that has only a text, under these keys.
fn text_under(keys: &[String]) -> Result<Value, Invalid> {
    let mut answer = Value::string("")?;
    for key in keys.iter().rev() {
        answer = json::ObjectBuilder::new().with(key, answer).build()?;
    }
    Ok(answer)
}

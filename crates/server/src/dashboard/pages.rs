//! The templates. Everything that they insert is escaped; nothing is ever marked safe but our own style sheet.

use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use runner::summary::wording;
use serde::Serialize;

use super::Page;

pub(super) const STYLE: &str = include_str!("../../assets/style.css");
pub(super) const SCRIPT: &str = include_str!("../../assets/script.js");

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../templates/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let all = templates!(
        "base.html",
        "parts.html",
        "runs.html",
        "run.html",
        "overview.html",
        "case.html",
        "result.html",
        "compare.html",
        "error.html",
        "report.html",
        "report-row.html"
    );
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("grouped", wording::grouped);
    environment.add_filter("percent", wording::percent);
    environment.add_global("style", Value::from_safe_string(STYLE.to_owned()));
    environment.set_loader(move |wanted| {
        Ok(all
            .iter()
            .find(|(name, _)| *name == wanted)
            .map(|(_, source)| *source))
    });
    environment
});

pub(super) fn render(template: &str, context: Value) -> Page {
    TEMPLATES
        .get_template(template)
        .and_then(|template| template.render(context))
        .map_err(|error| std::io::Error::other(format!("{error:#}")).into())
}

pub(super) fn data(value: impl Serialize) -> Value {
    Serde(value).into()
}

/// `?name=value&…`, or nothing.
pub(super) fn query_string(parameters: impl Serialize) -> String {
    Some(serde_urlencoded::to_string(parameters).unwrap_or_default())
        .filter(|text| !text.is_empty())
        .map(|text| format!("?{text}"))
        .unwrap_or_default()
}

#[derive(serde::Deserialize)]
pub(super) struct Paging {
    page: Option<std::num::NonZeroU32>,
}

impl Paging {
    pub(super) const SIZE: usize = 50;

    pub(super) fn number(&self) -> usize {
        self.page.map_or(1, |page| page.get() as usize)
    }

    pub(super) fn skip(&self) -> usize {
        (self.number() - 1) * Self::SIZE
    }
}

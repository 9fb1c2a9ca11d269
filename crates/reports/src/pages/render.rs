//! The templates. Everything that they insert is escaped; nothing is ever marked safe but our own style sheet.

use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use crate::error::Error;
use crate::summary::PassRate;
use crate::wording;

/// The style sheet.
pub const STYLE: &str = include_str!("../../assets/style.css");
/// The one script.
pub const SCRIPT: &str = include_str!("../../assets/script.js");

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

pub(crate) fn render(template: &str, context: Value) -> Page {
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
    let query = serde_urlencoded::to_string(parameters).unwrap_or_default();
    if query.is_empty() {
        query
    } else {
        format!("?{query}")
    }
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

pub(crate) type Page = Result<String, Error>;

/// A URL's query as a type. An empty field, as a form sends it, is no field.
pub(super) fn query<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, Error> {
    let filled: Vec<_> = text
        .split('&')
        .filter(|pair| !pair.ends_with('='))
        .collect();
    serde_urlencoded::from_str(&filled.join("&")).map_err(|error| {
        Error::Usage(format!(
            "the address has a filter that cannot be read: {error}"
        ))
    })
}

/// The page that says why there is no other.
pub fn error_page(status: &str, cause: &str) -> String {
    render("error.html", context! { status, cause }).unwrap_or_default()
}

pub(super) fn rate(rate: PassRate) -> Value {
    context! { fraction => rate.fraction(), percent => rate.percent(), range => rate.range(), share => rate.rate.unwrap_or(0.0), interval => data(rate.interval.unwrap_or_default()) }
}

//! What a single value is read as, and when two are equal. Pairing, scoring and the diff all ask here.

mod date;
mod number;
mod text;

use std::borrow::Cow;

use json::{Invalid, Kind, Node};
use words::composed;

use crate::options::{DateOrder, DecimalMark, FieldOptions, ReadAs};

pub(crate) use date::shown_order;
pub(crate) use number::Margin;

/// What is forgiven in how a value is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// Nothing: it is the same JSON value.
    Json,
    /// Only the type: it is the same text, to the letter.
    Letter,
    /// Its text is a JSON number.
    JsonNumber,
    Text,
    Number(DecimalMark),
    Date(Option<DateOrder>),
    Class,
}

/// How values at one place are compared.
#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub spelling: Spelling,
    pub margin: Option<Margin>,
    pub similarity: Option<f64>,
}

/// A value with all that is forgiven taken away.
#[derive(Debug, Clone)]
pub(crate) struct Canonical<'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
    /// A number's nearest float, if there is a margin. It spares most pairs the exact arithmetic.
    float: f64,
    /// The same for a text, if there is a similarity.
    sketch: text::Sketch,
}

impl Canonical<'_> {
    pub(crate) fn into_owned(self) -> Canonical<'static> {
        Canonical {
            text: self.text.into_owned().into(),
            ..self
        }
    }
}

impl Reading {
    pub(crate) fn exactly(spelling: Spelling) -> Self {
        Self {
            spelling,
            margin: None,
            similarity: None,
        }
    }

    /// What `options` say, with `usual` where they say nothing.
    pub(crate) fn of(options: &FieldOptions, usual: &Self) -> Result<Self, Invalid> {
        let spelling = match options.read_as {
            None => usual.spelling,
            Some(ReadAs::Text) => Spelling::Text,
            Some(ReadAs::Number) => Spelling::Number(options.decimal.unwrap_or_default()),
            Some(ReadAs::Date) => Spelling::Date(options.order),
            Some(ReadAs::Class) => Spelling::Class,
        };
        let margin = match &options.tolerance {
            Some(tolerance) => Margin::of(tolerance)?,
            None => usual.margin.clone(),
        };
        Ok(Self {
            spelling,
            margin,
            similarity: options.similarity,
        })
    }

    /// `None` if the value cannot be read this way.
    pub(crate) fn read<'a>(&self, node: Node<'a>) -> Option<Canonical<'a>> {
        let written = node.as_text().filter(|_| !node.is_null())?;
        let (kind, text) = match (self.spelling, node.kind()) {
            (Spelling::Json | Spelling::JsonNumber | Spelling::Number(_), Kind::Number) => {
                (Kind::Number, number::canonical(written))
            }
            (Spelling::Json, kind) => (kind, composed(written)),
            (Spelling::Letter, _) => (Kind::String, composed(written)),
            (Spelling::Class, _) => (Kind::String, composed(written.trim())),
            (Spelling::Text, _) => (Kind::String, text::canonical(written).into()),
            (Spelling::JsonNumber, _) => (Kind::Number, number::of_json(written)?.into()),
            (Spelling::Number(mark), _) => (Kind::Number, number::of_text(written, mark)?.into()),
            (Spelling::Date(order), _) => {
                (Kind::String, date::read(written, order)?.to_string().into())
            }
        };
        Some(self.canonical(kind, text))
    }

    /// An expected value, which is not `null`. The error says why it cannot be read.
    pub(crate) fn read_expected<'a>(&self, node: Node<'a>) -> Result<Canonical<'a>, String> {
        if let Some(canonical) = self.read(node) {
            return Ok(canonical);
        }
        let written = node.as_text().unwrap_or_default();
        let fault = match self.spelling {
            Spelling::Date(None) if date::read(written, Some(DateOrder::Dmy)).is_some() => {
                "reads two ways; give `order: dmy` or `order: mdy`"
            }
            // The dates beside it may then be in that order too, and be misread in silence.
            Spelling::Date(_) if shown_order(written).is_some() => {
                "is a date only in the other order; correct `order`, or write it as year, month, day"
            }
            Spelling::Date(_) => "cannot be read as a date",
            Spelling::Number(DecimalMark::Point)
                if number::of_text(written, DecimalMark::Comma).is_some() =>
            {
                "cannot be read as a number; if it has a decimal comma, give `decimal: \",\"`"
            }
            _ => "cannot be read as a number",
        };
        Err(format!("'{}' {fault}", node.preview()))
    }

    fn canonical<'a>(&self, kind: Kind, text: Cow<'a, str>) -> Canonical<'a> {
        let mut canonical = Canonical {
            kind,
            text,
            float: 0.0,
            sketch: text::Sketch::default(),
        };
        if self.has_margin_for(&canonical) {
            canonical.float = number::nearest_float(&canonical.text);
        } else if self.similarity.is_some() {
            canonical.sketch = text::Sketch::of(&canonical.text);
        }
        canonical
    }

    pub(crate) fn has_margin_for(&self, value: &Canonical<'_>) -> bool {
        self.margin.is_some() && value.kind == Kind::Number
    }

    /// Whether two values that each equal this one may differ from each other.
    pub(crate) fn is_loose_for(&self, value: &Canonical<'_>) -> bool {
        self.has_margin_for(value) || self.similarity.is_some()
    }

    #[inline]
    pub(crate) fn are_equal(&self, expected: &Canonical<'_>, given: &Canonical<'_>) -> bool {
        if expected.kind != given.kind {
            return false;
        }
        if expected.text == given.text {
            return true;
        }
        match (&self.margin, self.similarity) {
            (Some(margin), _) if expected.kind == Kind::Number => {
                margin.may_hold(expected.float, given.float)
                    && margin.holds(&expected.text, &given.text)
            }
            (_, Some(least)) => text::are_similar(
                (&expected.text, expected.sketch),
                (&given.text, given.sketch),
                least,
            ),
            _ => false,
        }
    }
}

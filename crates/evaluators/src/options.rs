//! How one place of an answer is read and compared, as a suite says it. These doc comments become the descriptions in the
//! suite's JSON Schema.

use json::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a value is read as.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ReadAs {
    /// Letter case, width, spacing and punctuation do not count.
    Text,
    /// A number, which may have a currency and thousands separators.
    Number,
    /// A day of the calendar.
    Date,
    /// A label, which is counted in a confusion matrix.
    Class,
}

/// The order of a date that is all digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
}

/// What stands before a number's decimals.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub(crate) enum DecimalMark {
    /// As in 1,210.50.
    #[default]
    #[serde(rename = ".")]
    Point,
    /// As in 1.210,50.
    #[serde(rename = ",")]
    Comma,
}

/// The largest difference that passes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or a percentage such as 1%")]
pub(crate) enum Tolerance {
    /// In the number's own unit.
    Absolute(f64),
    /// Of the expected number, such as `1%`.
    Percent(String),
}

/// Declares a struct with the keys that both a field and the whole answer take. serde's `flatten` cannot refuse unknown keys.
macro_rules! with_field_options {
    ($(#[$doc:meta])* $name:ident { $($(#[$key_doc:meta])* $visibility:vis $key:ident: $type:ty,)* }) => {
        with_field_options! {
            @declare $(#[$doc])* $name { $($(#[$key_doc])* $visibility $key: $type,)* } {
                /// The largest difference between numbers that passes: a number, or a percentage such as `1%`.
                tolerance: crate::options::Tolerance,
                /// What the value is read as. Without it, the type and every letter count.
                #[serde(rename = "as")]
                read_as: crate::options::ReadAs,
                /// For `as: text`: the least share of the longer text that needs no edit.
                similarity: f64,
                /// For `as: date`: how a date that is all digits is read.
                order: crate::options::DateOrder,
                /// For `as: number`: the decimal mark in text. The default is a point.
                decimal: crate::options::DecimalMark,
                /// For a list: its order does not count.
                unordered: bool,
                /// For a list of objects: its items are paired by this key, in any order.
                key: String,
                /// The share of replies that must have it right, or the run fails.
                min_accuracy: f64,
                /// For `as: class`: the recall that each class must reach, or the run fails.
                min_recall: f64,
            }
        }
    };
    (@declare $(#[$doc:meta])* $name:ident
        { $($(#[$own_doc:meta])* $visibility:vis $own:ident: $own_type:ty,)* }
        { $($(#[$shared_doc:meta])* $shared:ident: $shared_type:ty,)* }
    ) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, default)]
        pub struct $name {
            $($(#[$own_doc])* #[serde(skip_serializing_if = "Option::is_none")] $visibility $own: Option<$own_type>,)*
            $($(#[$shared_doc])* #[serde(skip_serializing_if = "Option::is_none")] pub(crate) $shared: Option<$shared_type>,)*
        }

        impl $name {
            /// This, with `defaults` for each key that it lacks.
            pub(crate) fn or_each_key(self, defaults: &Self) -> Self {
                Self {
                    $($own: self.$own.or_else(|| defaults.$own.clone()),)*
                    $($shared: self.$shared.or_else(|| defaults.$shared.clone()),)*
                }
            }
        }

        impl From<&$name> for crate::options::FieldOptions {
            fn from(options: &$name) -> Self {
                Self { $($shared: options.$shared.clone(),)* }
            }
        }
    };
}

pub(crate) use with_field_options;

with_field_options! {
    /// How the places that a path selects are graded.
    FieldOptions {}
}

impl FieldOptions {
    /// Whether it says how a list's items are paired.
    pub(crate) fn is_for_lists(&self) -> bool {
        self.unordered == Some(true) || self.key.is_some()
    }

    /// Whether it only sets a minimum, and so leaves the reading to other entries.
    pub(crate) fn is_only_a_minimum(&self) -> bool {
        self.min_accuracy.is_some()
            && *self
                == Self {
                    min_accuracy: self.min_accuracy,
                    ..Self::default()
                }
    }

    /// Whether dates are read with the day first, if an order is given.
    pub fn is_day_first(&self) -> Option<bool> {
        self.order.map(|order| order == DateOrder::Dmy)
    }

    /// Whether these two suggestions are the same, but that this one may also know the order of dates.
    pub fn covers(&self, other: &Self) -> bool {
        let order = other.order.or(self.order);
        *self
            == Self {
                order,
                ..other.clone()
            }
    }

    /// Refuses an option that would have no effect beside the others.
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let needs = [
            ("similarity", self.similarity.is_some(), ReadAs::Text),
            ("order", self.order.is_some(), ReadAs::Date),
            ("decimal", self.decimal.is_some(), ReadAs::Number),
            ("min_recall", self.min_recall.is_some(), ReadAs::Class),
            (
                "tolerance",
                self.tolerance.is_some() && self.read_as.is_some(),
                ReadAs::Number,
            ),
        ];
        for (key, is_given, needed) in needs {
            if is_given && self.read_as != Some(needed) {
                return Err(Invalid::at(
                    key,
                    format!("this needs `as: {needed}` beside it"),
                ));
            }
        }
        let shares = [
            ("similarity", self.similarity),
            ("min_accuracy", self.min_accuracy),
            ("min_recall", self.min_recall),
        ];
        for (key, share) in shares {
            if share.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
                return Err(Invalid::at(
                    key,
                    "must be a share from 0 to 1, such as 0.95",
                ));
            }
        }
        if self.similarity == Some(0.0) {
            return Err(Invalid::at(
                "similarity",
                "0 would pass any text; to leave a field out, use 'ignore'",
            ));
        }
        if self.key.is_some() && self.unordered == Some(false) {
            return Err(Invalid::at(
                "key",
                "this pairs items in any order, so 'unordered' cannot be false",
            ));
        }
        Ok(())
    }
}

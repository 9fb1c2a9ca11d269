//! Reading answers of servers that leave out or retype many fields.

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(super) fn joined<'a>(parts: impl Iterator<Item = &'a str>, separator: &str) -> Option<String> {
    let text = parts.collect::<Vec<_>>().join(separator);
    (!text.is_empty()).then_some(text)
}

/// Reads `null` as the type's default.
pub(super) fn or_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Reads a value of the wrong form as `None`. Odd token counts must not cost a reply that is paid for.
pub(super) fn or_none<'de, D: serde::Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Ok(T::deserialize(serde_json::Value::deserialize(deserializer)?).ok())
}

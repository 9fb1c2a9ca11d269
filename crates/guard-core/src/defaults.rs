//! What a key of a guard file or a verdict means when it is left out.

pub(crate) fn yes() -> bool {
    true
}

/// Keys at their default are not written, so that a key added later does not change an older guard's fingerprint.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

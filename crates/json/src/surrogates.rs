//! Half a surrogate pair, which JSON can spell and no Rust string can hold.

/// Turns each `\ud83d` in JSON text that is half a surrogate pair into those six characters as text.
///
/// No Rust string can hold the half itself. This way a reply that has one is still stored, and is judged as invalid.
pub fn spell_out_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut spelled = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(backslash) = rest.find('\\') {
        let escape = &rest[backslash..];
        let (is_lone, length) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (false, 12),
            (Some(0xD800..=0xDFFF), _) => (true, 6),
            _ => (false, escape.ceil_char_boundary(2)),
        };
        spelled.extend([
            &rest[..backslash],
            if is_lone { "\\" } else { "" },
            &escape[..length],
        ]);
        rest = &escape[length..];
    }
    spelled + rest
}

//! Scripts that put no space between words.

use icu_properties::CodePointMapData;
use icu_properties::props::LineBreak;

/// Whether its script puts no space between words, as Chinese, Japanese and Thai do not.
pub fn is_unspaced(character: char) -> bool {
    let is_wide_punctuation = matches!(character, '、' | '。' | '，' | '：' | '；' | '！' | '？');
    !character.is_ascii()
        && !character.is_numeric()
        && (is_wide_punctuation
            || matches!(
                CodePointMapData::<LineBreak>::new().get(character),
                LineBreak::Ideographic
                    | LineBreak::ComplexContext
                    | LineBreak::ConditionalJapaneseStarter
            ))
}

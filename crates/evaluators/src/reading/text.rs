//! Text as a person compares it: without its letter case, width, spacing and punctuation, but for what changes a meaning.

use icu_casemap::CaseMapper;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};
use words::{composed, is_unspaced, usual_width};

/// Unicode calls these punctuation, but `C#` is not `C`, and `5%` is not `5`.
const SIGNS: [char; 6] = ['#', '%', '‰', '&', '@', '*'];
const APOSTROPHES: [&str; 2] = ["'", "’"];
const DASHES: [char; 6] = ['-', '‐', '‑', '–', '—', '−'];

pub(super) fn canonical(written: &str) -> String {
    let folded = if written.is_ascii() {
        written.to_ascii_lowercase()
    } else {
        composed(&CaseMapper::new().fold_string(&usual_width(written))).replace(DASHES, "-")
    };
    let mut kept = String::with_capacity(folded.len());
    let mut last_word = "";
    let mut rest = folded.as_str();
    while !rest.is_empty() {
        let after_gap = rest.trim_start_matches(is_separator);
        let gap = &rest[..rest.len() - after_gap.len()];
        let word;
        (word, rest) = after_gap.split_at(after_gap.find(is_separator).unwrap_or(after_gap.len()));
        keep_of_gap(last_word, gap, word, &mut kept);
        kept += word;
        last_word = word;
    }
    // `-RM5`, `(5.00)` and `5-` are negative.
    let may_be_negative = folded.starts_with(['-', '(']) || folded.ends_with('-');
    if may_be_negative && !kept.starts_with('-') && words::read_amount(&folded, '.').is_some() {
        kept.insert(0, '-');
    }
    // A text of punctuation alone, such as `-` or `?`, is not an empty one.
    if kept.is_empty() {
        folded.trim().to_owned()
    } else {
        kept
    }
}

fn is_separator(character: char) -> bool {
    if character.is_ascii_alphanumeric() {
        return false;
    }
    let category = CodePointMapData::<GeneralCategory>::new().get(character);
    character.is_whitespace()
        || (GeneralCategoryGroup::Punctuation.contains(category) && !SIGNS.contains(&character))
}

/// Adds what still counts of the spaces and punctuation between two words. Either word is empty at an end of the text.
fn keep_of_gap(before: &str, gap: &str, after: &str, kept: &mut String) {
    let follows_digit = before.ends_with(char::is_numeric);
    let leads_to_digit = after.starts_with(char::is_numeric);
    let has_space = gap.contains(char::is_whitespace);
    if follows_digit && leads_to_digit && !has_space {
        return kept.push_str(gap);
    }
    // Feet and inches, and `!=`.
    if follows_digit && gap.starts_with(['\'', '"', '′', '″']) && !(gap.len() == 1 && after == "s")
    {
        kept.extend(gap.chars().next());
    }
    if gap.ends_with('!') && after.starts_with('=') {
        kept.push('!');
    }
    let is_letter = |word: &str| word.chars().count() == 1;
    let is_in_word =
        APOSTROPHES.contains(&gap) || (gap == "." && is_letter(before) && is_letter(after));
    let is_spaced = |letter: char| letter.is_alphabetic() && !is_unspaced(letter);
    if (follows_digit && leads_to_digit)
        || (before.ends_with(is_spaced) && after.starts_with(is_spaced) && !is_in_word)
    {
        kept.push(' ');
    }
    // A sign or a decimal point starts a number, unless it joins it to a word, as in `A-118` and `No.5`.
    if leads_to_digit || (words::starts_amount(after) && !after.is_empty()) {
        for start in ["-.", "-", "."] {
            if gap
                .strip_suffix(start)
                .is_some_and(|rest| before.is_empty() || !rest.is_empty())
            {
                return kept.push_str(start);
            }
        }
    }
    // The grade `A-` and the blood group `O-`.
    if (1..=2).contains(&before.len())
        && gap.starts_with('-')
        && (after.is_empty() || gap.len() > 1)
    {
        kept.push('-');
    }
}

/// Enough about a text to rule most others out with no edit distance.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sketch {
    length: usize,
    /// A bit for each pair of neighbouring characters.
    pairs: u128,
}

impl Sketch {
    pub(super) fn of(text: &str) -> Self {
        let mut sketch = Self::default();
        let mut previous = 0;
        for character in text.chars().map(u32::from) {
            sketch.length += 1;
            sketch.pairs |= 1 << ((previous * 31 + character) % 127);
            previous = character;
        }
        sketch
    }
}

/// Whether 1 minus the Levenshtein distance over the longer length reaches `least`.
pub(super) fn are_similar(
    (one, of_one): (&str, Sketch),
    (other, of_other): (&str, Sketch),
    least: f64,
) -> bool {
    // The small sum keeps 9 of 10 from falling short of 0.9 by rounding.
    let edits = ((1.0 - least) * of_one.length.max(of_other.length) as f64 + 1e-9) as usize;
    // An edit takes away two pairs at most.
    let lost_pairs = (of_one.pairs & !of_other.pairs).count_ones() as usize;
    of_one.length.abs_diff(of_other.length) <= edits
        && lost_pairs <= 2 * edits
        && strsim::levenshtein(one, other) <= edits
}

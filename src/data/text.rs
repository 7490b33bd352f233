//! The one rule by which text becomes a label, a category, a column's name or an id, and the
//! numbers that texts stand for.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

const NO_BREAK_SPACE: char = '\u{a0}';

/// As R, pandas, SAS, Stata, databases and spreadsheets write a missing number.
#[rustfmt::skip]
const MISSING: [&str; 18] = [
    "", "?", ".", "na", "n/a", "<na>", "nan", "null", "none", "missing", "\\n", "#n/a", "#div/0!", "#value!",
    "#num!", "#ref!", "#name?", "#null!",
];

/// `text` without outer white space or NUL padding, with plain spaces for no-break ones, in Unicode form NFC.
///
/// Texts that differ only in these ways look alike, and are the same label, category, name or id in every
/// interface. Letter case counts.
pub fn canonical_text(text: &str) -> Cow<'_, str> {
    let text = text.trim_matches(|mark: char| mark.is_whitespace() || mark == '\0');
    if text.is_ascii() || !text.contains(NO_BREAK_SPACE) && is_nfc(text) {
        return text.into();
    }
    text.chars().map(|mark| if mark == NO_BREAK_SPACE { ' ' } else { mark }).nfc().collect::<String>().into()
}

/// Puts each of `texts` in its canonical form.
pub(crate) fn make_canonical(texts: &mut [String]) {
    for text in texts {
        let canonical = canonical_text(text);
        if canonical != text.as_str() {
            *text = canonical.into_owned();
        }
    }
}

/// Whether a cell among numbers stands for a missing one.
pub(crate) fn is_missing(cell: &[u8]) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// `true` or `false`, in any letter case.
pub(crate) fn truth_value(cell: &[u8]) -> Option<bool> {
    let is_true = cell.eq_ignore_ascii_case(b"true");
    (is_true || cell.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

/// What an array of numbers would hold in the place of `text`. Never NaN.
pub(crate) fn numeric_value(text: &str) -> Option<f64> {
    let number = text.parse().ok().filter(|number: &f64| !number.is_nan());
    number.or_else(|| truth_value(text.as_bytes()).map(f64::from))
}

/// `12`, or `12.0`, `1.2e+01` and `1e+05` as pandas, NumPy and R write them. But `012`, `+12` and `12e1`
/// are names.
pub(crate) fn whole_number(text: &str) -> Option<i64> {
    let plain = |text: &str| text.parse().ok().filter(|number: &i64| number.to_string() == text);
    let Some((whole, rest)) = text.split_once('.').or_else(|| text.split_once("e+")) else {
        return plain(text);
    };
    plain(whole).filter(|_| !rest.is_empty())?;
    exact_integer(text.parse().ok()?)
}

/// `value`, if it is a whole number small enough not to have been rounded.
pub(crate) fn exact_integer(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64).then_some(value as i64)
}

/// One spelling for all the ways in which programs write a number or a truth value.
pub(crate) fn plain_number(text: &str) -> Option<String> {
    let whole = whole_number(text).or_else(|| truth_value(text.as_bytes()).map(i64::from));
    let fraction = || text.parse().ok().filter(|number: &f64| number.is_finite() && number.fract() != 0.0);
    // One program prints the single-precision 0.1 so, and another as 0.10000000149011612.
    let shortest =
        |it: f64| if f64::from(it as f32) == it { (it as f32).to_string() } else { it.to_string() };
    whole.map(|whole| whole.to_string()).or_else(|| fraction().map(shortest))
}

/// A column's name without what files change in it: letter case, the marks between words, the spelling of
/// a number, and the `# ` that NumPy puts before a header.
pub(crate) fn plain_name(name: &str) -> String {
    let name = canonical_text(name.strip_prefix("# ").unwrap_or(name));
    plain_number(&name).unwrap_or_else(|| name.to_lowercase().replace([' ', '.'], "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_look_alike_are_one() {
        for spelling in ["Zoë Li", " Zoe\u{308} Li\r\n", "\u{a0}Zoë\u{a0}Li\0\0"] {
            assert_eq!(canonical_text(spelling), "Zoë Li");
        }
        assert_eq!(canonical_text("zoë  li²"), "zoë  li²");
    }
}

//! The one rule by which text becomes a label, a category, a column's name or an id.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

const NO_BREAK_SPACE: char = '\u{a0}';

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

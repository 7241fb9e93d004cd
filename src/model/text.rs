//! Text from a driver, a file or a user, safe to put in a label, a log or a terminal.

use serde::{Deserialize, Serialize};

/// Trimmed UTF-8 on one line, without control characters.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    derive_more::Deref,
    derive_more::Display,
)]
#[deref(forward)]
#[serde(from = "String")]
pub struct Text(String);

impl Text {
    pub fn new(raw: impl AsRef<str>) -> Self {
        let plain = raw.as_ref().replace(steers_a_display, " ");
        Self(plain.trim().to_owned())
    }

    /// Drivers leave old bytes behind the NUL, and not all of them write UTF-8.
    pub fn from_c_bytes(bytes: &[u8]) -> Self {
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Self::new(String::from_utf8_lossy(text))
    }

    pub fn shortened(&self, max_characters: usize) -> Self {
        Self::new(self.0.chars().take(max_characters).collect::<String>())
    }
}

/// Controls, line separators, and the marks that reverse the direction of writing.
fn steers_a_display(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl<T: AsRef<str>> From<T> for Text {
    fn from(raw: T) -> Self {
        Self::new(raw)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_cut_at_its_nul_and_loses_its_controls() {
        let text = Text::from_c_bytes(b"  a\x1b[2Jb\ncaf\xe9\r\0left over");
        assert_eq!(&*text, "a [2Jb caf\u{fffd}");
    }

    #[test]
    fn stored_text_is_cleaned_too() {
        let text: Text = serde_json::from_str(r#""a\u202eb\u0000""#).unwrap();
        assert_eq!(&*text, "a b");
    }
}

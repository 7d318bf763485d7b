//! What stands in for production's values and a query's text constants in anything that is stored or shown. A value
//! that must be matched becomes its [`fingerprint`], and one that must be recognised becomes its [`pattern`].

mod constant;
mod printed;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub use self::constant::{Hidden, LEAST_ID, Setting, constant, fingerprint, is_format};
pub use self::printed::{in_expression, in_operator};

/// `text` with 9 for each digit, and A or a for each letter: `N/A` is `A/A`.
pub fn pattern(text: &str) -> String {
    let class = |character: char| match character {
        _ if character.is_ascii_digit() => '9',
        _ if character.is_uppercase() => 'A',
        _ if character.is_alphanumeric() => 'a',
        _ if character.is_ascii() || character.is_whitespace() || character == '…' => character,
        _ => '?',
    };
    text.chars().map(class).collect()
}

/// A string of SQL's, or the start of one in a text that was cut short. An apostrophe within a word opens none.
static STRING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)(^|[^\w']|\b(?i:[xr]|like|then|else|when|and|or))'((?:[^'\\]|\\.?|'')*)('|$)"#)
        .expect("it is valid")
});
static DOUBLE_QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)()"((?:[^"\\]|\\.?)*)("|$)"#).expect("it is valid"));
static STATEMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(select|insert|merge|update|delete|create|where)\s").expect("it is valid"));
/// An address, or a number as long as a card's or an account's.
static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|[^\w.+/:-])([\w.+-]+@[\w-]+(?:\.[\w-]+)+|\d{4}(?:[ -]\d{4}){3}\b)").expect("it is valid")
});
static COMPARED_NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([^<>]=\s*)(\d{9,})\b").expect("it is valid"));

fn hide_quoted<'a>(text: &'a str, quoted: &Regex, quote: char) -> Cow<'a, str> {
    quoted.replace_all(text, |found: &Captures| {
        format!("{}{quote}{}{}", &found[1], constant(&found[2], Setting::Compared), &found[3])
    })
}

/// SQL without its text constants.
pub fn in_sql(text: &str) -> String {
    let text = hide_quoted(text, &STRING, '\'');
    let text = hide_quoted(&text, &DOUBLE_QUOTED, '"');
    let hide = |found: &Captures| format!("{}{}", &found[1], Hidden::of(&found[2]));
    COMPARED_NUMBER.replace_all(&text, hide).into_owned()
}

/// A job's description, which is often its SQL, without constants, addresses or card numbers.
pub fn in_description(text: &str) -> String {
    let text = if STATEMENT.is_match(text) { Cow::Owned(in_sql(text)) } else { hide_quoted(text, &STRING, '\'') };
    without_personal(&text).into_owned()
}

/// Any text, without the addresses and card numbers that their form gives away.
pub fn without_personal(text: &str) -> Cow<'_, str> {
    PERSONAL.replace_all(text, |found: &Captures| format!("{}{}", &found[1], Hidden::of(&found[2])))
}

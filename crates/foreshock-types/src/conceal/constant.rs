//! Which constants are no secret, and what stands in for the others.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

/// A number of nine digits or more that a column must equal is someone's id, phone or card.
pub const LEAST_ID: f64 = 1e8;
const LONGEST_LABEL: usize = 5;

/// A text of which only the length and the fingerprint are known. It prints as `hidden_22_9f3a01bc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hidden {
    /// The text's length in UTF-8.
    pub bytes: usize,
    /// The text's [`fingerprint`].
    pub fingerprint: u32,
}

impl Hidden {
    /// What stands in for `text`, which may be hidden already.
    pub fn of(text: &str) -> Self {
        Self::parse(text).unwrap_or_else(|| Self { bytes: text.len(), fingerprint: fingerprint(text) })
    }

    /// `None` unless `text` is one that was printed.
    pub fn parse(text: &str) -> Option<Self> {
        let (bytes, digits) = text.strip_prefix("hidden_")?.split_once('_').filter(|(_, digits)| digits.len() == 8)?;
        Some(Self { bytes: bytes.parse().ok()?, fingerprint: u32::from_str_radix(digits, 16).ok()? })
    }
}

impl fmt::Display for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hidden_{}_{:08x}", self.bytes, self.fingerprint)
    }
}

/// The CRC-32 of a value as Spark prints it, which SQL's `crc32` gives too. `5`, `5.00` and `5.0E0` have the same.
/// Stored files hold these, so the function must never change.
pub fn fingerprint(text: &str) -> u32 {
    if let Some(hidden) = Hidden::parse(text) {
        return hidden.fingerprint;
    }
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (mantissa, exponent) = text.split_once('E').map_or((text, None), |(left, right)| (left, Some(right)));
    let parts = mantissa.strip_prefix('-').unwrap_or(mantissa).split_once('.');
    let plain = match (parts.filter(|(whole, part)| is_digits(whole) && is_digits(part)), exponent) {
        (None, _) => Cow::Borrowed(text),
        (Some(_), None) => Cow::Borrowed(text.trim_end_matches('0').trim_end_matches('.')),
        (Some(_), Some(_)) => text.parse::<f64>().map_or(Cow::Borrowed(text), |number| number.to_string().into()),
    };
    crc32fast::hash(plain.as_bytes())
}

/// Where a constant stands.
#[derive(Clone, Copy, Debug)]
pub enum Setting<'a> {
    /// Something must equal it.
    Compared,
    /// It is the argument at this place of a function or an operator.
    Argument(&'a str, usize),
}

impl<'a> Setting<'a> {
    /// Of the argument at `place` of `function`, in any letter case.
    pub fn of(function: &'a str, place: usize) -> Self {
        let compares = ["=", "<=>", "in", "inset", "equalto", "equalnullsafe"];
        match compares.iter().any(|name| name.eq_ignore_ascii_case(function)) {
            true => Self::Compared,
            false => Self::Argument(function, place),
        }
    }
}

/// Numbers, dates, lengths of time, and separators.
static NO_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"null|NULL|true|false|NaN|-?Infinity|[\W_]*|0x",
        r"-?(0|[1-9]\d*)(\.\d+)?([Ee][+-]?\d+)?",
        r"\d{4}[-/]\d\d([-/]\d\d([ T][\d:.+Z-]+)?)?|(-?\d+ )?\d\d:\d\d(:[\d.]+)?",
        r"INTERVAL '[\d :.-]+' [A-Z ]+|(-?[\d.]+ (year|month|week|day|hour|minute|(milli|micro)?second)s? ?)+",
        r"\.\.\. \d+ more fields?",
    ];
    Regex::new(&format!("^(?:{})$", forms.join("|"))).expect("it is valid")
});

/// What Catalyst prints among a function's arguments beside the query's own constants.
static SPARKS_OWN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"None|LEGACY|ANSI|TRY|CORRECTED|EXCEPTION|RowFrame|RangeFrame|GCM|CBC|ECB|DEFAULT|PKCS|UTF-?(8|16)|US-ASCII",
        r"(Null|Boolean|Byte|Short|Integer|Long|Float|Double|String|Binary|Date|Timestamp|TimestampNTZ|Variant)Type",
        r"UTC|GMT|(Africa|America|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific|US)/[\w/+-]+",
        r"(class|interface) [\w.$\[;]+|input\[\d+, .*\]|[a-zA-Z_]+=(\d{1,8}|true|false)",
    ];
    Regex::new(&format!("^(?:{})$", forms.join("|"))).expect("it is valid")
});

static DATE_FORMAT: LazyLock<Regex> = LazyLock::new(|| {
    let units = "(?i:year|yyyy|yy|quarter|month|mon|mm|week|day|dd|hour|minute|(milli|micro)?second)";
    Regex::new(&format!(r"^(?:{units}|(?:[GyYuQqMLwWdDFEeaHhKkmsSVzOXxZ\W]|'T')+)$")).expect("it is valid")
});

static ESCAPE_OR_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\[pP]\{\w+\}|\\.|\[(?:[^\]\\]|\\.)*\]|\{[\d,]+\}|\(\?[a-z]+\)").expect("it is valid")
});

/// Whether a regular expression tells classes of characters apart, and spells out no word or number.
pub fn is_format(regex: &str) -> bool {
    !ESCAPE_OR_CLASS.replace_all(regex, "").contains(char::is_alphanumeric)
}

/// As `ref=([0-9]+)` does: one short word, and a class of characters.
fn is_labelled_format(regex: &str) -> bool {
    let literal = ESCAPE_OR_CLASS.replace_all(regex, " ");
    let words: Vec<&str> = literal.split(|own: char| !own.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    matches!(words[..], [word] if word.len() <= LONGEST_LABEL)
        && ["[", r"\d", r"\w"].iter().any(|class| regex.contains(class))
}

/// Whether the argument names a field or gives a format, which the model must read or run.
fn is_structure(text: &str, function: &str, place: usize) -> bool {
    match function.to_ascii_lowercase().as_str() {
        "." => place == 1,
        "named_struct" | "struct" => place.is_multiple_of(2),
        "structfield" => place == 0,
        "staticinvoke" => place < 3,
        "get_json_object" | "variant_get" => place == 1 && text.starts_with('$'),
        name if ["rlike", "split"].contains(&name) || name.starts_with("regexp") => {
            place == 1 && (is_format(text) || is_labelled_format(text))
        }
        name if ["date", "time", "trunc"].iter().any(|word| name.contains(word)) => {
            (place > 0 || name.contains("trunc") || name.starts_with("timestamp")) && DATE_FORMAT.is_match(text)
        }
        _ => false,
    }
}

/// In any of Spark's spellings of a number.
fn is_an_id(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(|number| number.is_finite() && number.abs() >= LEAST_ID)
}

/// Functions that look for a value or put one in, where Catalyst prints a string of digits as it does a number.
static TAKES_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let names = "contains|(starts|ends)_?with|like|concat|instr|locate|position|replace|regexp|find_in_set|translate|\
                 pad$|^array|^map$|nullif|coalesce|^nvl|sha|md5|crypt";
    Regex::new(&format!("(?i){names}")).expect("it is valid")
});

/// A constant as it may be shown.
pub fn constant<'a>(text: &'a str, setting: Setting) -> Cow<'a, str> {
    let is_shown = match setting {
        Setting::Compared if is_an_id(text) => false,
        Setting::Argument(function, _) if is_an_id(text) && TAKES_TEXT.is_match(function) => false,
        Setting::Compared => NO_TEXT.is_match(text),
        Setting::Argument(function, place) => {
            NO_TEXT.is_match(text) || SPARKS_OWN.is_match(text) || is_structure(text, function, place)
        }
    };
    if is_shown { text.into() } else { Hidden::of(text).to_string().into() }
}

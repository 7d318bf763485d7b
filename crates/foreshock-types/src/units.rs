//! Units as types, each shown and read the way that people write it.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! unit {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl $name {
            /// The nearest whole amount. Negative amounts become zero.
            pub fn round(amount: f64) -> Self {
                Self(amount.round() as u64)
            }

            /// The amount, for arithmetic.
            pub fn f64(self) -> f64 {
                self.0 as f64
            }
        }

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
                amounts.fold(Self(0), Add::add)
            }
        }
    };
}

unit!(
    /// A size. Like Spark, Foreshock counts in powers of 1024.
    Bytes
);
unit!(
    /// A count of rows or records.
    Rows
);
unit!(
    /// A length of time in milliseconds.
    Millis
);

/// A moment, in milliseconds since 1970 UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// The time from `earlier` to this moment; zero where clocks disagree about their order.
    pub fn since(self, earlier: Timestamp) -> Millis {
        Millis(self.0.saturating_sub(earlier.0).max(0) as u64)
    }
}

impl Bytes {
    /// 1024 bytes.
    pub const KIB: Bytes = Bytes(1 << 10);
    /// 1024 KiB.
    pub const MIB: Bytes = Bytes(1 << 20);
    /// 1024 MiB.
    pub const GIB: Bytes = Bytes(1 << 30);
}

impl Millis {
    /// The nearest millisecond.
    pub fn from_seconds(seconds: f64) -> Self {
        Self::round(seconds * 1000.0)
    }

    /// The length in seconds.
    pub fn seconds(self) -> f64 {
        self.f64() / 1000.0
    }
}

/// One decimal below ten, none above: as precise as a reader can use.
fn short(amount: f64) -> String {
    let text = if amount < 9.95 { format!("{amount:.1}") } else { format!("{amount:.0}") };
    text.strip_suffix(".0").unwrap_or(&text).to_owned()
}

fn scaled(mut amount: f64, step: f64, suffixes: &[&str]) -> String {
    let mut index = 0;
    while amount >= 999.5 && index + 1 < suffixes.len() {
        amount /= step;
        index += 1;
    }
    short(amount) + suffixes[index]
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&scaled(self.f64(), 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"]))
    }
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&scaled(self.f64(), 1000.0, &["", "k", "M", "B", "T"]))
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.seconds();
        f.pad(&match self.0 {
            0..1000 => format!("{} ms", self.0),
            1000..120_000 => format!("{} s", short(seconds)),
            120_000..7_200_000 => format!("{} min", short(seconds / 60.0)),
            7_200_000..259_200_000 => format!("{} h", short(seconds / 3600.0)),
            _ => format!("{} days", short(seconds / 86_400.0)),
        })
    }
}

/// An amount that could not be read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read {text:?} as {what}: write it like {examples}")]
pub struct AmountError {
    text: String,
    what: &'static str,
    examples: &'static str,
}

/// Splits `1,500.5 kb` into 1500.5 and `kb`. A comma that does not set off three digits is ambiguous, so refused.
fn number_and_suffix(text: &str) -> Option<(f64, String)> {
    let text = text.trim().to_lowercase();
    let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
    let (number, suffix) = text.split_at(end);
    let whole = number.split('.').next()?;
    if number[whole.len()..].contains(',') || whole.split(',').skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let amount: f64 = number.replace([',', '_', ' '], "").parse().ok()?;
    (amount.is_finite() && amount >= 0.0).then(|| (amount, suffix.trim().to_owned()))
}

fn parse_amount(
    text: &str,
    what: &'static str,
    examples: &'static str,
    multiplier: impl Fn(&str) -> Option<f64>,
) -> Result<u64, AmountError> {
    number_and_suffix(text)
        .and_then(|(amount, suffix)| Some(amount * multiplier(&suffix)?))
        .filter(|amount| *amount < u64::MAX as f64)
        .map(|amount| amount.round() as u64)
        .ok_or_else(|| AmountError { text: text.to_owned(), what, examples })
}

impl FromStr for Rows {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Self, AmountError> {
        // In much of the world, 1.500 is fifteen hundred.
        let may_be_grouped = text.split_once('.').is_some_and(|(_, rest)| {
            let digits = rest.chars().take_while(char::is_ascii_digit).count();
            !rest.contains(['e', 'E']) && (digits == 3 || rest.contains(|digit| ('1'..='9').contains(&digit)))
        });
        parse_amount(text, "a count", "500M, 1.2B or 30000", |suffix| match suffix {
            "" => (!may_be_grouped).then_some(1.0),
            "k" | "thousand" => Some(1e3),
            "m" | "million" => Some(1e6),
            "b" | "bn" | "g" | "billion" => Some(1e9),
            "t" | "trillion" => Some(1e12),
            _ => None,
        })
        .map(Rows)
    }
}

impl FromStr for Bytes {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Self, AmountError> {
        // A bare number may be meant as bytes, MiB or GiB, unless it is zero.
        let is_zero = number_and_suffix(text).is_some_and(|(amount, _)| amount == 0.0);
        parse_amount(text, "a size with its unit", "2TB, 1.5g, 512MiB or 4096B", |suffix| match suffix {
            "" => is_zero.then_some(1.0),
            "b" | "byte" | "bytes" => Some(1.0),
            _ => {
                let prefix = ["ib", "b", "i"].iter().find_map(|end| suffix.strip_suffix(end)).unwrap_or(suffix);
                (1..).zip(["k", "m", "g", "t", "p"]).find(|(_, known)| *known == prefix).map(|(n, _)| 1024f64.powi(n))
            }
        })
        .map(Bytes)
    }
}

impl FromStr for Millis {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Self, AmountError> {
        let unit = |suffix: &str| match suffix {
            "ms" => Some(1.0),
            "s" | "sec" | "secs" | "second" | "seconds" => Some(1e3),
            "m" | "min" | "mins" | "minute" | "minutes" => Some(6e4),
            "h" | "hr" | "hour" | "hours" => Some(3.6e6),
            "d" | "day" | "days" => Some(8.64e7),
            _ => None,
        };
        // A part ends with its unit, as in `1h30m`.
        let (mut total, mut rest) = (Millis(0), text);
        loop {
            let is_next = |(at, _): &(usize, &str)| rest[..*at].trim_end().ends_with(char::is_alphabetic);
            let end = rest.match_indices(|c: char| c.is_ascii_digit()).find(is_next).map_or(rest.len(), |(at, _)| at);
            let part = parse_amount(&rest[..end], "a length of time", "90s, 20min or 1h30m", unit);
            total += Millis(part.map_err(|error| AmountError { text: text.to_owned(), ..error })?);
            rest = &rest[end..];
            if rest.is_empty() {
                return Ok(total);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_as_people_type_them() {
        for text in ["500M", "500m", " 500 million", "500,000,000", "500_000_000", "5e8", "0.5B"] {
            assert_eq!(text.parse(), Ok(Rows(500_000_000)), "{text}");
        }
        for text in ["", "M", "-5", "1,5M", "1.000,5", "5x", "1e30", "1.500", "2.000", "1.5"] {
            assert!(text.parse::<Rows>().is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_are_binary_and_times_need_a_unit() {
        assert_eq!("2TB".parse(), Ok(Bytes(2 << 40)));
        assert_eq!("1.5 GiB".parse(), Ok(Bytes(3 << 29)));
        assert_eq!("1.5h".parse(), Ok(Millis(5_400_000)));
        assert_eq!("16Gi".parse(), Ok(Bytes(16 << 30)));
        assert_eq!(["1h30m", "1 h 30 min"].map(str::parse), [Ok(Millis(5_400_000)), Ok(Millis(5_400_000))]);
        assert!("90".parse::<Millis>().is_err() && "1h30".parse::<Millis>().is_err());
    }

    #[test]
    fn a_size_needs_a_unit_unless_it_is_zero() {
        for text in ["8", "2,000", "1.5", "1e9", "10737418240", " 8 ", "8i", "8ib"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
        assert_eq!(["0", "0g"].map(str::parse), [Ok(Bytes(0)), Ok(Bytes(0))]);
        assert_eq!(["4096B", "4096 bytes"].map(str::parse), [Ok(Bytes(4096)), Ok(Bytes(4096))]);
    }

    #[test]
    fn amounts_are_shown_briefly() {
        assert_eq!(Bytes(1_181_116_006).to_string(), "1.1 GiB");
        assert_eq!(Rows(999_999).to_string(), "1M");
        assert_eq!(Millis(840_000).to_string(), "14 min");
    }
}

//! Whether a value that a cast rejects gets past the conditions before that cast.

use foreshock_spark::cast::accepts;
use foreshock_types::Expr;
use foreshock_types::conceal::{Hidden, fingerprint, is_format, pattern};
use foreshock_types::profile::{CastTarget, Malformed};
use regex::Regex;

#[derive(Clone)]
pub enum Example {
    Value(String),
    Pattern(Malformed),
}

pub fn shown(examples: &[Example]) -> Vec<String> {
    let words = |example: &Example| match example {
        Example::Value(value) => format!("{value:?}"),
        Example::Pattern(malformed) => malformed.to_string(),
    };
    let mut all: Vec<String> = examples.iter().map(words).collect();
    all.dedup();
    all
}

impl Example {
    fn text(&self) -> &str {
        match self {
            Self::Value(text) | Self::Pattern(Malformed { pattern: text, .. }) => text,
        }
    }

    pub fn is_fraction(&self) -> bool {
        accepts(self.text(), CastTarget::Decimal) && self.text().contains('.')
    }

    /// Whether a condition on its column holds for it. `None` where that cannot be told.
    pub fn meets(&self, condition: &Expr) -> Option<bool> {
        let Expr::Call(name, arguments) = condition else { return None };
        match (name.as_str(), &arguments[..]) {
            ("not", [inner]) => self.meets(inner).map(|held| !held),
            ("and", parts) => parts.iter().try_fold(true, |all, part| Some(all && self.meets(part)?)),
            ("or", parts) => parts.iter().try_fold(false, |any, part| Some(any || self.meets(part)?)),
            ("isnotnull" | "isnull", [Expr::Cast { to, .. }]) => {
                Some(accepts(self.text(), CastTarget::of(to)?) == (name == "isnotnull"))
            }
            ("isnotnull" | "isnull", [Expr::Column(_)]) => Some(name == "isnotnull"),
            ("=" | "<=>", [Expr::Literal(constant), subject]) => self.equals(subject, constant),
            ("=" | "<=>" | "in", [subject, others @ ..]) => others.iter().try_fold(false, |any, other| {
                let Expr::Literal(constant) = other else { return None };
                Some(any || self.equals(subject, constant)?)
            }),
            (_, [subject, Expr::Literal(text)]) if Hidden::parse(text).is_none() => self.matches(subject, name, text),
            _ => None,
        }
    }

    /// What `subject` makes of its text.
    fn after(&self, subject: &Expr) -> Option<String> {
        match subject {
            Expr::Column(_) => Some(self.text().to_owned()),
            Expr::Call(name, inner) if matches!(inner[..], [Expr::Column(_), ..]) => match name.as_str() {
                "trim" => Some(self.text().trim().to_owned()),
                "lower" => Some(self.text().to_lowercase()),
                "upper" => Some(self.text().to_uppercase()),
                _ => None,
            },
            _ => None,
        }
    }

    fn equals(&self, subject: &Expr, constant: &str) -> Option<bool> {
        let text = self.after(subject)?;
        let Self::Pattern(malformed) = self else { return Some(fingerprint(&text) == fingerprint(constant)) };
        if text == malformed.pattern {
            return Some(malformed.is(constant));
        }
        if Hidden::parse(constant).is_some() {
            return (Hidden::of(constant).bytes != text.len()).then_some(false);
        }
        // The constant in the pattern's own case and margins is the one value that could have become it.
        let mut letters = constant.chars();
        let core = malformed.pattern.trim();
        let restored = core.chars().zip(&mut letters).map(|(class, own)| match class {
            'A' => own.to_ascii_uppercase(),
            _ => own.to_ascii_lowercase(),
        });
        let restored = malformed.pattern.replacen(core, &restored.collect::<String>(), 1);
        Some(text == pattern(constant) && malformed.is(&restored))
    }

    fn matches(&self, subject: &Expr, function: &str, text: &str) -> Option<bool> {
        let regex = |text: &str| match function {
            "rlike" => Some(text.to_owned()),
            "like" => Some(format!("^{}$", regex::escape(text).replace('%', ".*").replace('_', "."))),
            "contains" => Some(regex::escape(text)),
            "startswith" => Some(format!("^{}", regex::escape(text))),
            _ => None,
        };
        let (subject, wanted) = (self.after(subject)?, regex(text)?);
        let test = |regex: &str, subject: &str| Some(Regex::new(regex).ok()?.is_match(subject));
        if matches!(self, Self::Value(_)) {
            return test(&wanted, &subject);
        }
        if !is_format(&wanted) {
            // Words can be ruled out by their pattern, and never in.
            return (function != "rlike" && !test(&regex(&pattern(text))?, &subject)?).then_some(false);
        }
        // The other ends of each class must agree.
        let other = subject.replace('9', "1").replace('a', "z").replace('A', "Z");
        test(&wanted, &subject).filter(|held| test(&wanted, &other) == Some(*held))
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::Attribute;

    use super::*;

    #[test]
    fn a_pattern_meets_what_its_value_meets_or_leaves_it_open() {
        let column = Expr::Column(Attribute { name: "amount".into(), id: 1, is_long: false });
        let hidden = Hidden::of("N/A").to_string();
        let cases = [
            ("N/A", "", "=", "N/A", Some(true)),
            ("N/A", "", "=", &hidden, Some(true)),
            ("X/Y", "", "=", "N/A", Some(false)),
            ("N/a", "lower", "=", "n/a", Some(true)),
            (" N/A ", "trim", "=", "N/A", Some(true)),
            ("X/Y", "lower", "=", "n/a", Some(false)),
            ("12,5", "", "rlike", r"^[0-9]+(\.\d+)?$", Some(false)),
            ("12.5", "", "rlike", r"^[0-9]+(\.\d+)?$", Some(true)),
            ("12", "", "rlike", "^[1-5]+$", None),
            ("12,5", "", "contains", ",", Some(true)),
            ("12 EUR", "", "like", "%EUR", None),
            ("12,5", "", "like", "%EUR", Some(false)),
        ];
        for (value, function, operator, constant, expected) in cases {
            let subject =
                if function.is_empty() { column.clone() } else { Expr::Call(function.into(), vec![column.clone()]) };
            let condition = Expr::Call(operator.into(), vec![subject, Expr::Literal(constant.into())]);
            assert_eq!(Example::Pattern(Malformed::of(value)).meets(&condition), expected, "{value} {condition}");
            let exact = Example::Value(value.into()).meets(&condition);
            assert!(exact.is_some() && (expected.is_none() || exact == expected), "{value} {condition}");
        }
    }
}

//! What the user should know about a run, a forecast, two profiles or two sets of settings. Each rule has one file,
//! whose doc comment is its manual page. Nothing here knows how a finding is shown.

use foreshock_types::{Finding, Place, Rule, Severity};

/// Declares a rule whose doc comment is its manual page.
#[macro_export]
macro_rules! rule {
    ($(#[doc = $line:literal])+ $name:literal) => {
        $(#[doc = $line])+
        pub const RULE: foreshock_types::Rule =
            foreshock_types::Rule { name: $name, manual: concat!($($line, "\n"),+) };
    };
}

mod diagnosed;
mod fixes;
pub mod foreseen;
pub mod measured;
pub mod settings;
pub mod shape;

pub use self::diagnosed::with_diagnosis;
pub use self::fixes::with_fixes;

/// Every rule.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [measured::RULES, foreseen::RULES, shape::RULES, settings::RULES].into_iter().flatten()
}

/// A finding of `rule`, to which the rule adds its details, fix and cost.
pub fn finding(rule: Rule, severity: Severity, place: Place, message: String) -> Finding {
    Finding {
        rule: rule.name.to_owned(),
        severity,
        message,
        place,
        location: None,
        details: Vec::new(),
        fix: None,
        fixes: Vec::new(),
        cost_ms: None,
    }
}

/// Puts what stops the run first, and the rest by the time that it costs.
pub fn rank(findings: &mut [Finding]) {
    findings.sort_by_key(|finding| {
        std::cmp::Reverse((finding.severity == Severity::Error, finding.cost_ms, finding.severity))
    });
}

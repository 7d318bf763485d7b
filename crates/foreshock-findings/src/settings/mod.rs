//! Rules over settings.

mod dev_sized_setting;
mod invalid_setting;
mod misspelt_setting;
mod prod_sized_setting;
mod removed_setting;
mod result_setting;
mod session_setting;

use foreshock_spark::conf::Conf;
use foreshock_types::drift::Drift;
use foreshock_types::{Finding, Place, Rule};

pub use self::session_setting::change_in_code;

/// The rules of this module.
pub const RULES: &[Rule] = &[
    invalid_setting::RULE,
    misspelt_setting::RULE,
    removed_setting::RULE,
    result_setting::RULE,
    session_setting::RULE,
    dev_sized_setting::RULE,
    prod_sized_setting::RULE,
];

/// What is wrong with the settings of the file that messages call `source`.
pub fn of_file(source: &str, conf: &Conf) -> Vec<Finding> {
    let mut findings = invalid_setting::check(&place(source), conf);
    findings.extend(of_log(source, conf));
    findings
}

/// The same for a log, whose values its Spark has accepted.
pub fn of_log(source: &str, conf: &Conf) -> Vec<Finding> {
    let mut findings = misspelt_setting::check(&place(source), conf);
    findings.extend(removed_setting::check(&place(source), conf));
    findings
}

/// What follows from how two sides differ, or fail to.
pub fn of_drift(drift: &Drift) -> Vec<Finding> {
    let checks = [result_setting::check, session_setting::check, dev_sized_setting::check, prod_sized_setting::check];
    checks.iter().flat_map(|check| check(drift)).collect()
}

fn place(source: &str) -> Place {
    Place { description: Some(source.to_owned()), ..Place::default() }
}

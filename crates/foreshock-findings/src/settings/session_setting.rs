use foreshock_types::drift::{Drift, Origin};
use foreshock_types::forecast::Change;
use foreshock_types::{Finding, Place, Severity};

use crate::finding;

rule! {
    /// Finds a setting that the program makes in its session, and that production's configuration sets otherwise.
    ///
    /// What the program sets beats every file and flag. If production runs the same code, a line such as
    /// `spark.conf.set("spark.sql.shuffle.partitions", 4)`, written for a laptop, undoes production's value.
    ///
    /// Take the line out of the program, and put dev's value in dev's configuration.
    "session-setting"
}

pub fn check(drift: &Drift) -> Vec<Finding> {
    let overridden =
        drift.differences.iter().filter(|it| (it.dev_origin, it.prod_origin) == (Origin::Session, Origin::Set));
    let findings = overridden.filter_map(|difference| {
        let (key, dev, prod) = (&difference.key, difference.dev.as_ref()?, difference.prod.as_ref()?);
        let message = format!("the program sets `{key}` to {dev}, which would override production's {prod}");
        Some(Finding {
            fix: Some("if production runs this code, move the setting into dev's configuration".to_owned()),
            ..finding(RULE, Severity::Warning, super::place(&drift.dev_source), message)
        })
    });
    findings.collect()
}

/// A change of `tune`'s that no file can make, since the program sets its key to `own`.
pub fn change_in_code(change: &Change, own: &str) -> Finding {
    let message = format!("the program sets `{}` to {own}, which beats any file or flag", change.key);
    Finding {
        details: vec![change.reason.clone()],
        fix: Some(format!("set it to {} in the program, or take the line out, and tune again", change.to)),
        ..finding(RULE, Severity::Warning, Place::default(), message)
    }
}

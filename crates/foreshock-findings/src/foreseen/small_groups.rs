use foreshock_types::Finding;
use foreshock_types::forecast::{Costly, Hazard, HazardKind};

use super::costly;

rule! {
    /// Finds a pandas function that is called for each of very many small groups.
    ///
    /// Each group becomes an Arrow batch and a pandas DataFrame of its own, which takes about a millisecond however few its
    /// rows.
    ///
    /// Group by a bucket of the key, and do the real grouping inside pandas.
    "small-groups"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Costly { cause: Costly::SmallGroups { groups, rows }, share } = &hazard.kind else { return None };
    Some(costly(
        RULE,
        hazard,
        format!("a pandas function, called for each of {groups} groups of about {rows:.0} rows,"),
        *share,
        "group by pmod(hash(key), N), and by the key itself inside the function",
    ))
}

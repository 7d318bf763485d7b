use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind};

use super::foreseen;

rule! {
    /// Foresees a stream whose batch takes most of its trigger's interval, or longer.
    ///
    /// The next batch then has more rows, so the delay grows until the stream's own pace is reached, or without end.
    ///
    /// Give it more cores, or a longer interval, which spreads each batch's fixed cost over more rows.
    "stream-falls-behind"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::FallsBehind { rows, takes, interval } = &hazard.kind else { return None };
    let verb = if takes > interval { "falls behind" } else { "only just keeps up" };
    Some(Finding {
        fix: Some("give it more cores, or a longer interval".into()),
        ..foreseen(
            RULE,
            hazard,
            format!("the stream {verb}: a batch of {rows} rows takes {takes}, and comes every {interval}"),
        )
    })
}

use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind};

use super::foreseen;

rule! {
    /// Foresees a stream whose state fills the executors' heaps.
    ///
    /// The default store keeps every key on the heap, and without a watermark or a timeout it never drops one.
    ///
    /// Add a watermark, or use the RocksDB state store.
    "stream-state"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::State { rows, need, heap, within } = &hazard.kind else { return None };
    let message = match within {
        Some(time) => format!("the stream's state grows without end, and fills a heap of {heap} in about {time}"),
        None => format!("the stream's state of {rows} rows takes {need} of a heap of {heap}"),
    };
    Some(Finding {
        fix: Some("bound it with a watermark, or use the RocksDB state store".into()),
        ..foreseen(RULE, hazard, message)
    })
}

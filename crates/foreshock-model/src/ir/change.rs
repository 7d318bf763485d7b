//! How an operator of production's plan differs from dev's.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// Dev's plan lacks it.
    Added,
    /// A scan that has lost its dynamic partition pruning.
    Unpruned,
    /// A join that dev broadcast, and one that dev shuffled.
    Shuffled,
    Broadcast,
    /// A join that dev broadcast at once, and that adaptive execution does.
    BroadcastLate,
    /// A join whose rows are no longer hashed by its keys.
    Split,
    /// It stands for a part that proved empty. Its children are the stages that had begun.
    Dropped,
}

/// As `OperatorForecast::change` stores it.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Change::Added => "new in production",
            Change::Unpruned => "pruned by a broadcast in dev",
            Change::Shuffled => "a broadcast join in dev",
            Change::Broadcast => "a shuffle join in dev",
            Change::BroadcastLate => "broadcast only after a shuffle",
            Change::Split => "split for its skew",
            Change::Dropped => "gives no rows, so the rest of it is not run",
        })
    }
}

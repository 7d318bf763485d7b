//! What one operator's run teaches about that operator.

use super::{Count, Groups};

#[derive(Default)]
pub struct Lesson {
    pub count: Option<Count>,
    pub groups: Option<Groups>,
    pub shown: Option<Shown>,
}

/// What a run showed of one kind of operator, besides how far its estimate was off.
#[derive(Clone, Copy, Debug)]
pub enum Shown {
    /// Of a leaf that reads no table.
    Rows(f64),
    Join(Joined),
    /// Of a grouped UDF: whether it gives rows for each group, rather than for each row.
    Summarizes(bool),
    /// Of a scan of the files that hold a command's matches: those files, and the matches.
    Touched {
        files: f64,
        matches: f64,
    },
    /// Of a write: its files' size over what the model gives.
    Stored(f64),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Joined {
    /// For a key of several columns: which of its possible domains fits the count.
    pub domain: usize,
    /// For a join without keys: its larger side, if it gave at most a row for each of that side's.
    pub looking_up: Option<usize>,
    pub is_empty: bool,
}

impl From<Option<Count>> for Lesson {
    fn from(count: Option<Count>) -> Lesson {
        Lesson { count, ..Lesson::default() }
    }
}

impl From<Option<Shown>> for Lesson {
    fn from(shown: Option<Shown>) -> Lesson {
        Lesson { shown, ..Lesson::default() }
    }
}

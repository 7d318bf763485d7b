//! The hot key that a table which nobody scanned may hold, though dev's shows no sign of it.

use super::Sources;
use crate::defaults::UNSEEN_HOT_SHARES;
use crate::ir::Table;
use crate::statistics::{Column, Key, Origin, Shift, Subject};

impl Sources<'_> {
    /// Gives a column a hot key, where the simulation asks what one would do.
    pub(super) fn add_hot_key(&self, column: &mut Column, origin: &Origin, table: &Table) {
        if table.is_scanned() {
            return;
        }
        let is_folder = origin.profile.as_ref().is_some_and(|profile| profile.is_partition);
        if !column.entity.is_key && !is_folder {
            let position = self.guesses.position(Subject::HotKey(origin.name()), 1.0);
            let share = UNSEEN_HOT_SHARES[usize::from(position >= Shift::BAD) + usize::from(position >= Shift::WORST)]
                * column.ordinary_share();
            if position > 0.0 && share > 1.0 / column.population.value {
                let unseen = (Key::anonymous(&origin.name().1, usize::MAX), share);
                let mut hot = Vec::from_iter(column.hot.iter().cloned().chain([unseen]));
                hot.sort_by(|a, b| b.1.total_cmp(&a.1));
                column.hot = hot.into();
            }
        }
    }
}

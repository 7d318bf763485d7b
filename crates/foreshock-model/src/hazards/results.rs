//! What RDD code sends to the driver. No plan shows its rows, but dev's log has the size of each task's result.

use foreshock_types::forecast::{Hazard, HazardKind};
use foreshock_types::{Bytes, FailureKind, Place, Rows};

use super::{Watch, hazard};
use crate::defaults::{IDLE_DRIVER_BYTES, LEAST_COLLECTED_BYTES, TASK_RESULT_BYTES};
use crate::stages::Stage;

impl Watch<'_> {
    pub(super) fn collected_by_code(&self, stage: &Stage) -> Option<Hazard> {
        let dev = self.dev_stages[stage.dev?.0].measured.as_ref().filter(|_| stage.collects)?;
        let sent = dev.result_bytes - dev.tasks as f64 * TASK_RESULT_BYTES;
        let each =
            Some(sent / (dev.input_rows + dev.fetched_rows).max(1.0)).filter(|each| *each >= LEAST_COLLECTED_BYTES)?;
        let rows = stage.total(|tasks| tasks.input_rows + tasks.fetched_rows);
        let (results, heap) = (rows * each * self.margin, self.platform.driver_heap);
        let limit = self.platform.rules(&Default::default()).most_result_bytes;
        let (failure, need, limit) = match limit.filter(|limit| results > *limit && limit + IDLE_DRIVER_BYTES <= heap) {
            Some(limit) => (FailureKind::ResultTooLarge, results, limit),
            None => (FailureKind::DriverOutOfMemory, results + IDLE_DRIVER_BYTES, heap),
        };
        let is_heap = failure == FailureKind::DriverOutOfMemory;
        let kind = HazardKind::Collect {
            rows: Rows::round(rows),
            need: Bytes::round(need),
            limit: Bytes::round(limit),
            is_heap,
        };
        let table = stage.reads.map(|place| self.tables.list[place].name.clone());
        let place = Place { operator: Some("collect".into()), table, ..stage.place.clone() };
        // After a shuffle, the keys may stop growing long before the rows do.
        (need > limit).then(|| hazard(kind, place, (dev.fetched_rows == 0.0).then_some(failure)))
    }
}

//! Memory that Spark's memory manager does not see, and so cannot spill: readers' and writers' batches, and Python's.

use foreshock_types::forecast::{Batch, Hazard, HazardKind};
use foreshock_types::plan::{PythonKind, Write};
use foreshock_types::{Bytes, Expr, FailureKind, Operator, Place};

use super::{Check, hazard};
use crate::defaults::{
    BATCH_COPIES, IDLE_EXECUTOR_BYTES, MOST_ROW_BYTES, OPEN_WRITER_BYTES, PYTHON_COPIES, WORKER_BYTES,
};
use crate::ir::Node;
use crate::stages::at;
use crate::statistics::storage::{ROW_GROUP_BYTES, has_dictionary};
use crate::statistics::{Column, Relation};

/// `parquet.page.size.row.check.min`: a writer takes this many rows before it first looks at their size.
const UNCHECKED_ROWS: f64 = 100.0;

/// What a value takes, where that is more than a guess.
fn known_width(column: &Column) -> f64 {
    if column.size.width.is_assumed() { 0.0 } else { column.width() * (1.0 - column.nulls) }
}

impl Check<'_> {
    /// The tasks of this stage that share an executor.
    fn neighbours(&self) -> f64 {
        self.platform.neighbours(self.stage.busy_tasks())
    }

    /// Each task holds `rows` of `relation`, of which a value takes `width`.
    fn batch(
        &self,
        batch: Batch,
        rows: f64,
        relation: &Relation,
        width: impl Fn(&Column) -> f64,
        place: Place,
    ) -> Option<Hazard> {
        let ((_, name), widest) =
            relation.fields.iter().zip(relation.output()).max_by(|a, b| width(a.1).total_cmp(&width(b.1)))?;
        let (row_bytes, heap) = (relation.output().map(|column| width(column)).sum::<f64>(), self.platform.heap);
        let [least, most] = BATCH_COPIES
            .map(|copies| IDLE_EXECUTOR_BYTES + rows * row_bytes * copies * self.neighbours() * self.margin);
        let fails = least > heap || rows * width(widest) > MOST_ROW_BYTES;
        let room = ((heap - IDLE_EXECUTOR_BYTES) / self.neighbours()).min(MOST_ROW_BYTES) / (2.0 * BATCH_COPIES[1]);
        let kind = HazardKind::BatchMemory {
            batch,
            count: rows as u64,
            size: Bytes::round(rows * row_bytes),
            tasks: self.neighbours() as u32,
            heap: Bytes::round(heap),
            fitting: (room / row_bytes).log2().floor().exp2().max(1.0) as u64,
        };
        let place = Place { column: Some(name.to_string()), ..place };
        (row_bytes > 0.0 && (fails || most > heap))
            .then(|| hazard(kind, place, fails.then_some(FailureKind::ExecutorOutOfMemory)))
    }

    /// A batch never spans row groups, and holds only the codes of a column that has a dictionary.
    pub(super) fn reader_batch(&self, node: &Node) -> Option<Hazard> {
        let (table, limits) = (self.tables.of(node).filter(|table| table.is_columnar())?, &self.query.rules.limits);
        let (batch, most) = match table.format.as_str() {
            "orc" => (Batch::OrcReader, limits.orc_batch_rows?),
            _ => (Batch::ParquetReader, limits.parquet_batch_rows?),
        };
        let rows = table.row_group_rows();
        let width = |column: &Column| if has_dictionary(column, rows) { 0.0 } else { known_width(column) };
        self.batch(
            batch,
            rows.min(most),
            &node.output,
            width,
            Place { table: Some(table.name.clone()), ..self.place.clone() },
        )
    }

    pub(super) fn writer_memory(&self, node: &Node, write: &Write) -> Option<Hazard> {
        ["parquet", "delta"].contains(&write.format.as_str()).then_some(())?;
        let place = Place { operator: Some("write".into()), ..self.place.clone() };
        let (files, bytes) =
            (self.stage.most(|tasks| tasks.written_files), self.stage.most(|tasks| tasks.written_bytes));
        let open = files.min(self.query.rules.limits.concurrent_writers);
        // Parquet shrinks row groups to fit the heap, but not each column's own buffers.
        let each = OPEN_WRITER_BYTES * node.output.fields.len() as f64 + (bytes / files.max(1.0)).min(ROW_GROUP_BYTES);
        let room = (self.platform.heap - IDLE_EXECUTOR_BYTES) / self.neighbours();
        let writers = HazardKind::BatchMemory {
            batch: Batch::OpenWriters,
            count: open as u64,
            size: Bytes::round(open * each),
            tasks: self.neighbours() as u32,
            heap: Bytes::round(self.platform.heap),
            fitting: 0,
        };
        let rows = self.stage.most(|tasks| tasks.output_rows).min(UNCHECKED_ROWS);
        self.batch(Batch::ParquetWriter, rows, &node.output, known_width, place.clone())
            .or((open > 1.0 && open * each * self.margin > room).then(|| hazard(writers, place, None)))
    }

    /// Python lives outside the heap, in the container's overhead.
    pub(super) fn python_memory(&self, node: &Node) -> Option<Hazard> {
        let Operator::Python { kind, keys, functions, .. } = node.operator() else { return None };
        if self.stage.dev.and_then(|(index, _)| self.dev_stages[index].worker?.each).is_some() {
            return None;
        }
        let (input, limits) = (node.input(), &self.query.rules.limits);
        let sent: f64 = functions.iter().flat_map(Expr::columns).map(|column| 8.0 + input.column(column).width()).sum();
        let group =
            node.output.grouping().filter(|_| *kind == PythonKind::Grouped).map(|grouping| grouping.largest().1);
        let task_rows = input.rows() / self.stage.busy_tasks() as f64;
        let batches = (task_rows.min(limits.arrow_batch_rows) * sent).min(limits.arrow_batch_bytes) * self.neighbours();
        let held =
            group.map_or(batches * f64::from(*kind != PythonKind::Pickled), |rows| rows * sent.max(input.row_bytes()));
        let workers = f64::from(self.platform.cores) * WORKER_BYTES[usize::from(*kind != PythonKind::Pickled)];
        let need = (workers + held * PYTHON_COPIES) * self.margin;
        let room =
            self.platform.overhead + self.platform.conf.bytes("spark.executor.pyspark.memory").unwrap_or(0) as f64;
        let (size, is_group) = (Bytes::round(held), group.is_some());
        let kind = HazardKind::Container { need: Bytes::round(need), room: Bytes::round(room), size, is_group };
        let is_on_cluster = self.platform.containers || !self.platform.one_host;
        (is_on_cluster && need > room).then(|| hazard(kind, at(&self.place, &node.op.name, keys, input), None))
    }
}

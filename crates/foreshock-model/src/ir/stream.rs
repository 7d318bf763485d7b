//! A stream's micro-batches are the rounds of a loop, each over one batch of its table.

use foreshock_types::plan::Operator;
use foreshock_types::{Bytes, Rows, Run};

use super::{Loop, Step, Table, Tables};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stream {
    /// Those that have rows.
    pub batches: f64,
    /// The most files that a batch takes, if dev's had to leave some to the next.
    pub most_files: Option<f64>,
    /// Dev's rows in a batch.
    pub dev_rows: f64,
    pub state: Option<State>,
}

/// What dev's stream kept from batch to batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    /// At most.
    pub rows: f64,
    pub row_bytes: f64,
    /// The rows that stay for good for each row read, if nothing removes any.
    pub added: Option<f64>,
}

impl Table {
    /// With `times` its rows, in as many times its files.
    fn multiplied(&self, times: f64) -> Table {
        let mut table = Table { rows: self.rows * times, files_rows: self.files_rows * times, ..self.clone() };
        let (files, mut left) = (table.file_count(), (table.file_count() * times).round().max(1.0));
        table.files.retain_mut(|group| {
            let count = (group.count as f64 * times).ceil().min(left);
            let (part, share) = (count / group.count.max(1) as f64, count / (files * times).round().max(1.0));
            left -= count;
            (group.bytes, group.rows) =
                (Bytes::round(self.bytes() * times * share), Rows::round(self.files_rows * times * share));
            (group.count, group.row_groups) =
                (count as u64, group.row_groups.map(|groups| (groups as f64 * part).ceil() as u64));
            count > 0.0
        });
        table
    }

    /// All that its stream reads.
    pub fn whole(&self) -> Table {
        let Some(stream) = self.stream else { return self.clone() };
        Table { stream: Some(Stream { batches: 1.0, ..stream }), ..self.multiplied(stream.batches) }
    }

    /// One of the batches into which its stream cuts it. `rows` are a batch's, if the stream has no end.
    pub fn batch(&self, rows: Option<f64>) -> Table {
        let Some(stream) = self.stream else { return self.clone() };
        let batches = rows
            .map_or(stream.most_files.map_or(1.0, |most| (self.file_count() / most).ceil().max(1.0)), |rows| {
                self.rows / rows
            });
        Table { stream: Some(Stream { batches, ..stream }), ..self.multiplied(1.0 / batches) }
    }
}

fn state(run: &Run, stream: &str) -> Option<State> {
    let batches = Vec::from_iter(run.batches.iter().filter(|batch| batch.stream == stream));
    let fullest = batches.iter().max_by_key(|batch| batch.state_rows).filter(|batch| batch.state_rows.0 > 0)?;
    let is_bounded = batches.iter().any(|batch| batch.removed_rows.0 > 0 || batch.has_watermark);
    // The last batch shows best how many keys are still new.
    let mut with_rows = batches.iter().filter(|batch| batch.rows.0 > 0).rev();
    let (last, before) = (with_rows.next()?, with_rows.next().map_or(Rows(0), |batch| batch.state_rows));
    Some(State {
        rows: fullest.state_rows.f64(),
        row_bytes: fullest.state_bytes.f64() / fullest.state_rows.f64(),
        added: (!is_bounded).then(|| (last.state_rows - before).f64() / last.rows.f64()),
    })
}

impl Stream {
    /// If the run is a stream's: makes its table one batch, and gives the loop of its batches, if there are several.
    pub(super) fn find(run: &Run, steps: &[Step], tables: &mut Tables) -> Option<Option<Loop>> {
        let batch = run.batches.iter().max_by_key(|batch| batch.rows).filter(|batch| batch.rows.0 > 0)?;
        let with_rows = run.batches.iter().filter(|own| own.stream == batch.stream && own.rows.0 > 0);
        let with_rows: std::collections::HashSet<u64> = with_rows.map(|own| own.id).collect();
        let has_rows = |id: u64| with_rows.contains(&id);
        let is_own =
            |step: &Step| step.batch.as_ref().is_some_and(|(stream, id)| *stream == batch.stream && has_rows(*id));
        let (start, end) = (steps.iter().position(is_own)?, steps.iter().rposition(is_own)? + 1);
        let mut scans = Vec::new();
        for query in steps[start..end].iter().filter_map(|step| step.query.as_ref()) {
            query.planned.walk(&mut |node| {
                let is_source = matches!(node.operator(), Operator::Scan(_))
                    && node.op.metrics.task_rows.is_some_and(|rows| rows <= batch.rows.f64());
                scans.extend(
                    node.op
                        .table
                        .filter(|_| is_source)
                        .map(|table| (table, node.op.metrics.task_rows.unwrap_or(0.0), node.op.metrics.files)),
                );
            });
        }
        let (place, dev_rows, files) = scans.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let rounds =
            (0..=run.batches.last()?.id).rev().take(run.batches.len()).filter(|id| has_rows(*id)).count().max(1);
        let all: f64 = run.batches.iter().filter(|own| own.stream == batch.stream).map(|own| own.rows.f64()).sum();
        let stream = Stream {
            batches: all / batch.rows.f64(),
            most_files: files.filter(|_| rounds > 1),
            dev_rows,
            state: state(run, &batch.stream),
        };
        let table = &mut tables.list[place];
        *table = Table { stream: Some(stream), dev_rows: all, ..table.multiplied(dev_rows / table.rows.max(1.0)) };
        Some((rounds > 1 && (end - start) % rounds == 0).then(|| Loop {
            start,
            steps_a_round: (end - start) / rounds,
            rounds,
        }))
    }
}

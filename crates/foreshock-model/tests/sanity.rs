//! Checks that need no production run: one forecast is held against another, against physics, or against a larger dev run.

use std::path::{Path, PathBuf};

use foreshock_model::{Model, Reading, Target, Volume};
use foreshock_types::forecast::{Forecast, Hazard, HazardKind, Interval};
use foreshock_types::{FailureKind, Rows, Run};
use serde_json::Value;

const MIB: f64 = 1024.0 * 1024.0;
const TIB: f64 = MIB * MIB;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: &Path) -> Run {
    foreshock_log::read(&path.into()).unwrap()
}

/// The dev logs of each pipeline of the recorded suites, the smallest first.
fn pipelines() -> Vec<Vec<PathBuf>> {
    let mut all = Vec::new();
    for suite in ["corpus", "extra", "field", "steps", "breaks", "lake"] {
        let folder = root().join("benchmarks/accuracy").join(suite);
        let cases: Value = serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap();
        let logs = |case: &Value| {
            Vec::from_iter(case["dev_logs"].as_array().unwrap().iter().map(|log| folder.join(log.as_str().unwrap())))
        };
        all.extend(cases.as_object().unwrap().values().map(logs));
    }
    all.sort();
    all.dedup_by(|a, b| a[0] == b[0]);
    all
}

/// A figure, with the difference below which it is not held against a forecast.
#[derive(Clone, Copy)]
struct Quantity(&'static str, fn(&Forecast) -> Option<Interval>, f64);

const TIME: Quantity = Quantity("time", |of| Some(of.quantities.duration_s), 2.0);
const TASK_TIME: Quantity = Quantity("task time", |of| Some(of.quantities.executor_run_time_s), 2.0);
const SHUFFLE: Quantity = Quantity("shuffle", |of| Some(of.quantities.shuffle_write_bytes), MIB);
const SPILL: Quantity = Quantity("spill", |of| Some(of.quantities.disk_spill_bytes), 16.0 * MIB);
const RECORDS: Quantity = Quantity("records", |of| of.counts.input_records, 1000.0);
const BYTES: Quantity = Quantity("bytes read", |of| of.counts.input_bytes, MIB);
const TASKS: Quantity = Quantity("tasks", |of| of.counts.tasks, 2.0);
const FILES: Quantity = Quantity("files", |of| of.counts.output_files, 0.0);
const ALL: [Quantity; 7] = [TIME, TASK_TIME, SHUFFLE, SPILL, RECORDS, BYTES, TASKS];

impl Quantity {
    fn of(self, forecast: &Forecast) -> f64 {
        (self.1)(forecast).map_or(0.0, |span| span.p50)
    }

    /// If it falls by more than `down` times, or rises by more than `up` times.
    fn moved(self, [before, after]: [f64; 2], down: f64, up: f64) -> Option<String> {
        let above = |one: f64, other: f64, ratio: f64| one > other * ratio && one - other > self.2;
        (above(before, after, down) || above(after, before, up))
            .then(|| format!("{} {before:.1} to {after:.1}", self.0))
    }
}

struct Answer {
    forecast: Forecast,
    hazards: Vec<Hazard>,
}

impl Answer {
    fn failure(&self) -> Option<FailureKind> {
        self.hazards.iter().find_map(|hazard| hazard.failure)
    }
}

/// One dev run, and the relations that its forecasts break.
struct Trial {
    model: Model,
    broken: Vec<String>,
}

impl Trial {
    /// `settings` are `KEY=VALUE` words, without `spark.`.
    fn ask(&self, scale: f64, settings: &str) -> Answer {
        let pairs = settings.split_whitespace().map(|word| word.split_once('=').unwrap());
        let overrides = pairs.map(|(key, value)| (format!("spark.{key}"), value.to_owned())).collect();
        let volume = Volume { scale: Some(scale), ..Volume::default() };
        let (forecast, hazards) = self.model.forecast(&volume, &Target { overrides, ..Target::default() }).unwrap();
        Answer { forecast, hazards }
    }

    fn on(&self, scale: f64, executors: u32, more: &str) -> Answer {
        self.ask(
            scale,
            &format!("master=yarn executor.instances={executors} executor.cores=4 executor.memory=8g {more}"),
        )
    }

    fn note(&mut self, relation: &str, how: impl IntoIterator<Item = String>) {
        self.broken.extend(how.into_iter().map(|how| format!("{relation}: {how}")));
    }

    fn hold(&mut self, relation: &str, pair: [&Answer; 2], quantities: &[Quantity], down: f64, up: f64) {
        let moved = |quantity: &Quantity| quantity.moved(pair.map(|one| quantity.of(&one.forecast)), down, up);
        self.note(relation, quantities.iter().filter_map(moved));
    }

    fn agree(&mut self, relation: &str, pair: [&Answer; 2], ratio: f64) {
        self.hold(relation, pair, &ALL, ratio, ratio);
        let [before, after] = pair.map(Answer::failure);
        self.note(relation, (before != after).then(|| format!("{before:?} to {after:?}")));
    }

    fn never_fails_alone(&mut self, relation: &str, easier: &Answer, harder: &Answer) {
        self.note(relation, easier.failure().filter(|_| harder.failure().is_none()).map(|kind| kind.to_string()));
    }

    fn at_devs_volume(&mut self) {
        let own = self.ask(1.0, "");
        let dev = own.forecast.dev.unwrap();
        let times = [(TIME, dev.duration_s, 1.5), (TASK_TIME, dev.executor_run_time_s, 1.5)];
        let sizes = [(SHUFFLE, dev.shuffle_write_bytes, 1.25), (SPILL, dev.disk_spill_bytes, 1.25)];
        for (quantity, real, ratio) in times.into_iter().chain(sizes) {
            self.note("dev comes back", quantity.moved([real, quantity.of(&own.forecast)], ratio, ratio));
        }
        self.note("dev passes", own.failure().map(|kind| kind.to_string()));
        self.agree("a ten-thousandth more rows", [&own, &self.ask(1.0001, "")], 1.1);
    }

    /// Shuffle is left out, since a better plan may come with size.
    fn with_more_rows(&mut self, answers: &[Answer]) {
        for pair in answers.windows(2) {
            self.hold("more rows", [&pair[0], &pair[1]], &[TIME, TASK_TIME, RECORDS, BYTES], 1.1, f64::INFINITY);
            self.never_fails_alone("fewer rows", &pair[0], &pair[1]);
        }
    }

    /// More executors may leave the driver more files to commit.
    fn on_other_clusters(&mut self, scale: f64, usual: &Answer) {
        let (few, many) = (self.on(scale, 2, ""), self.on(scale, 32, ""));
        for pair in [[&few, usual], [usual, &many]] {
            let has_more_files = FILES.of(&pair[1].forecast) > 2.0 * FILES.of(&pair[0].forecast);
            self.hold("four times the executors", pair, &[TIME], 8.0, if has_more_files { 2.0 } else { 1.25 });
        }
        let roomy = self.on(scale, 8, "executor.memory=32g");
        self.hold("four times the heap", [usual, &roomy], &[TIME, SPILL], f64::INFINITY, 1.1);
        self.never_fails_alone("four times the heap", &roomy, usual);
    }

    fn under_other_words(&mut self, scale: f64) {
        let plain = "sql.files.maxPartitionBytes=64m sql.autoBroadcastJoinThreshold=1g sql.adaptive.enabled=false \
                     io.compression.codec=zstd";
        let other = "sql.files.maxPartitionBytes=67108864 sql.autoBroadcastJoinThreshold=1024MB sql.adaptive.enabled=FALSE \
                     io.compression.codec=org.apache.spark.io.ZStdCompressionCodec executor.memory=8192m \
                     ui.retainedJobs=50 app.name=other myapp.owner=aws-team myapp.results3=kept";
        self.agree("other spellings, and idle settings", [&self.on(scale, 8, plain), &self.on(scale, 8, other)], 1.01);
    }

    /// A run that should pass is possible on its cluster, and not absurd beside its input and its dev run.
    fn against_physics(&mut self, scale: f64, answer: &Answer) {
        let (forecast, dev) = (&answer.forecast, answer.forecast.dev.unwrap());
        let [time, task_time, shuffle, spill] = [TIME, TASK_TIME, SHUFFLE, SPILL].map(|quantity| quantity.of(forecast));
        let (executors, passes) = (f64::from(forecast.target.executors), answer.failure().is_none());
        let stored: f64 =
            forecast.inputs.iter().map(|input| input.bytes.map_or(f64::INFINITY, |bytes| bytes.f64())).sum();
        let explodes = answer.hazards.iter().any(|hazard| {
            matches!(
                hazard.kind,
                HazardKind::JoinExplodes { .. } | HazardKind::NestedLoop { .. } | HazardKind::Expansion { .. }
            )
        });
        let is_ordered = |span: Interval| [0.0, span.p10, span.p50, span.p90].is_sorted();
        let absurdities = [
            ("an interval is out of order", !ALL.iter().filter_map(|quantity| (quantity.1)(forecast)).all(is_ordered)),
            ("more work than slots", task_time > 1.05 * time * executors * f64::from(forecast.target.cores)),
            ("more spill than disks hold", passes && spill > 32.0 * TIB * executors),
            ("passes in a month", passes && time > 30.0 * 86_400.0 && time > 100.0 * scale * dev.duration_s),
            ("moves far more than it reads", passes && !explodes && shuffle.max(spill) > TIB.max(50.0 * stored)),
            (
                "far more work than dev's, with no hazard",
                answer.hazards.is_empty() && task_time > (20.0 * scale * dev.executor_run_time_s).max(3600.0),
            ),
        ];
        let found = absurdities.into_iter().filter(|(_, holds)| *holds);
        self.note("physics", found.map(|(what, _)| format!("{what}, at {scale} times")));
    }
}

fn broken_relations(name: &str, run: Run) -> Vec<String> {
    let passed = run.failure.is_none();
    // Lifting dev's sample makes another job than dev ran.
    let model = Model::new(&[run], &Reading { keep_limits: true, ..Reading::default() }).unwrap();
    let mut trial = Trial { model, broken: Vec::new() };
    if passed {
        trial.at_devs_volume();
    }
    let scales = [1.0, 30.0, 1000.0];
    let answers = scales.map(|scale| trial.on(scale, 8, ""));
    trial.with_more_rows(&answers);
    scales.iter().zip(&answers).for_each(|(scale, answer)| trial.against_physics(*scale, answer));
    trial.on_other_clusters(scales[2], &answers[2]);
    trial.under_other_words(scales[2]);
    trial.broken.iter().map(|how| format!("{name}: {how}")).collect()
}

#[test]
fn forecasts_of_each_recorded_pipeline_agree_with_each_other_and_with_physics() {
    let logs = Vec::from_iter(pipelines().into_iter().filter_map(|mut logs| logs.pop()));
    let broken = logs.iter().flat_map(|log| broken_relations(&log.file_stem().unwrap().to_string_lossy(), read(log)));
    let broken = Vec::from_iter(broken);
    assert!(logs.len() > 80 && broken.is_empty(), "of {} pipelines:\n{}", logs.len(), broken.join("\n"));
}

/// Its own volume proves little, since dev's rates and counts are fitted to give it back.
#[test]
fn the_largest_dev_run_is_forecast_from_the_smaller_ones() {
    // Each with the most that its median and its worst miss may be. With rows alone, a join at the threshold of a
    // broadcast decides most of so small a shuffle.
    let marks = [(TIME, 0.2, 1.0), (TASK_TIME, 0.3, 2.0), (SHUFFLE, 0.35, 30.0)];
    let mut misses = marks.map(|_| Vec::new());
    for logs in pipelines().iter().filter(|logs| logs.len() > 1) {
        let runs = Vec::from_iter(logs.iter().map(|log| read(log)));
        let (smaller, largest) = runs.split_at(runs.len() - 1);
        if largest[0].failure.is_some() {
            continue;
        }
        let reading = Reading { keep_limits: true, ..Reading::default() };
        let forecast =
            |runs, volume| Model::new(runs, &reading).unwrap().forecast(&volume, &Target::default()).unwrap().0;
        let (own, known) = (forecast(largest, Volume::default()), Model::new(smaller, &reading).unwrap());
        let inputs = own.inputs.iter().filter(|input| input.source != "an earlier step" && known.reads(&input.table));
        let rows: Vec<(Option<String>, Rows)> = inputs.map(|input| (Some(input.table.clone()), input.rows)).collect();
        let (foreseen, dev) = (forecast(smaller, Volume { rows, ..Volume::default() }), own.dev.unwrap());
        let real = [dev.duration_s, dev.executor_run_time_s, dev.shuffle_write_bytes];
        for (((quantity, ..), real), misses) in marks.iter().zip(real).zip(&mut misses) {
            let [a, b] = [quantity.of(&foreseen), real].map(|amount| amount.max(quantity.2));
            misses.extend((a.max(b) > quantity.2).then(|| (a.max(b) / a.min(b) - 1.0, own.name.clone())));
        }
    }
    let mut held = true;
    for ((quantity, most_median, most), mut misses) in marks.into_iter().zip(misses) {
        misses.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (count, median, (worst, name)) = (misses.len(), misses[misses.len() / 2].0, misses.last().unwrap());
        println!("{}, {count} pipelines: median miss {median:.2}, worst {worst:.2} ({name})", quantity.0);
        held &= count > 10 && median <= most_median && *worst <= most;
    }
    assert!(held, "a miss is past its mark");
}

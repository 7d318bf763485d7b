//! Collects jobs, stages and tasks, and ties each to its owner.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use foreshock_types::Bytes;
use foreshock_types::run::{Job, Rdd, TaskFailure, TaskOutcome};
use foreshock_types::{Location, Stage, Task, Timestamp};

use super::queries::DESCRIPTION_CHARACTERS;
use crate::events::cause::condense;
use crate::events::shapes::{JobEnd, JobStart, RddInfo, RddScope, StageInfo};
use crate::events::task::TaskEnd;
use crate::plan::shorten;

#[derive(Default)]
pub struct Stages {
    jobs: BTreeMap<u32, Job>,
    stages: Vec<Stage>,
    /// Each attempt's place in `stages`.
    places: HashMap<(u32, u32), usize>,
    /// The jobs that list each stage.
    owners: HashMap<u32, Vec<u32>>,
    /// The RDD that each listed stage computes. A skipped stage shares it with the stage that really ran.
    computes: HashMap<u32, u32>,
    /// The stage that last wrote a shuffle from each RDD.
    writers: HashMap<u32, u32>,
    /// The partitions that have succeeded, for each stage that is running or may run again.
    succeeded: HashMap<u32, HashSet<(u32, u32)>>,
    failures: HashSet<Arc<TaskFailure>>,
    /// The most that each block of a persisted RDD took, by that RDD and its partition.
    blocks: HashMap<(u32, u32), Bytes>,
    /// Events whose start is not in the log.
    pub orphans: u64,
}

impl Stages {
    pub fn start_job(&mut self, start: JobStart) -> &Job {
        let properties = start.properties.unwrap_or_default();
        let last_stage = start.infos.iter().max_by_key(|info| info.id).map(|info| info.name.clone());
        let description = properties.description.or(properties.call_site).or(last_stage);
        self.computes.extend(start.infos.iter().filter_map(|info| Some((info.id, info.rdds.first()?.id))));
        start.stages.iter().for_each(|stage| self.owners.entry(*stage).or_default().push(start.id));
        let job = Job {
            id: start.id,
            query: properties.query.and_then(|id| id.parse().ok()),
            description: description.map(|text| shorten(text.trim(), DESCRIPTION_CHARACTERS)),
            group: properties.group,
            notebook: properties.notebook_path.or(properties.notebook_id),
            start: start.time,
            end: None,
            error: None,
            failed_at: None,
            stages: start.stages,
        };
        self.jobs.insert(start.id, job);
        &self.jobs[&start.id]
    }

    pub fn end_job(&mut self, end: JobEnd) {
        let Some(job) = self.jobs.get_mut(&end.id) else {
            self.orphans += 1;
            return;
        };
        job.end = Some(end.time);
        job.failed_at = end.result.exception.as_ref().and_then(|error| Location::in_trace(error.message.as_ref()?));
        job.error =
            end.result.exception.map(|error| condense(error.message.as_deref().unwrap_or("no reason is logged")));
        for stage in &job.stages {
            self.succeeded.remove(stage);
        }
    }

    /// The attempt's place, making room for it if it is new.
    fn place(&mut self, id: u32, attempt: u32, submitted: Timestamp) -> usize {
        *self.places.entry((id, attempt)).or_insert_with(|| {
            let mut owners = self.owners.get(&id).into_iter().flatten().filter_map(|job| self.jobs.get(job));
            let job = owners.clone().find(|job| job.end.is_none()).or(owners.next_back());
            let (job, query) = (job.map(|job| job.id), job.and_then(|job| job.query));
            self.stages.push(Stage { id, attempt, job, query, submitted, ..Stage::default() });
            self.stages.len() - 1
        })
    }

    pub fn submit(&mut self, info: StageInfo, now: Timestamp) {
        let place = self.place(info.id, info.attempt, info.submitted.unwrap_or(now));
        self.computes.extend(info.rdds.first().map(|rdd| (info.id, rdd.id)));
        let writer = |parent: &u32| {
            let ran = self.places.contains_key(&(*parent, 0));
            let twin = self.computes.get(parent).and_then(|rdd| self.writers.get(rdd));
            *twin.filter(|_| !ran).unwrap_or(parent)
        };
        let mut parents: Vec<u32> = info.parents.iter().map(writer).collect();
        parents.sort_unstable();
        parents.dedup();
        let stage = &mut self.stages[place];
        (stage.name, stage.planned_tasks, stage.parents) =
            (shorten(&info.name, DESCRIPTION_CHARACTERS), info.tasks, parents);
        stage.library = foreshock_types::sites::library_call(&info.details);
        stage.rdds = info.rdds.into_iter().map(rdd).collect();
        stage.rdds.sort_by_key(|rdd| std::cmp::Reverse(rdd.id));
    }

    pub fn complete(&mut self, mut info: StageInfo, now: Timestamp) {
        let (key, completed, error) = ((info.id, info.attempt), info.completed.unwrap_or(now), info.error.take());
        let seen = self.places.get(&key).map(|place| !self.stages[*place].name.is_empty());
        if seen.is_none() && info.submitted.is_none() {
            return;
        }
        if seen != Some(true) {
            self.orphans += u64::from(seen.is_none());
            self.submit(info, now);
        }
        let stage = &mut self.stages[self.places[&key]];
        (stage.completed, stage.error) = (Some(completed), error.map(|error| condense(&error)));
        stage.tasks.shrink_to_fit();
    }

    /// Returns whether the task's SQL metrics count: only a partition's first success does.
    pub fn end_task(&mut self, end: &TaskEnd, executor: u32) -> bool {
        let known = self.stages.len();
        let place = self.place(end.stage, end.stage_attempt, end.task.launched);
        self.orphans += u64::from(place == known);
        let mut task = Task { executor, ..end.task.clone() };
        if let TaskOutcome::Failed(failure) = &mut task.outcome {
            self.failures.insert(failure.clone());
            *failure = self.failures.get(failure).unwrap_or(failure).clone();
        }
        let stage = &mut self.stages[place];
        if end.is_shuffle_map && !stage.is_shuffle_map {
            stage.is_shuffle_map = true;
            self.writers.extend(self.computes.get(&end.stage).map(|rdd| (*rdd, end.stage)));
        }
        let succeeded = task.outcome == TaskOutcome::Success;
        stage.tasks.push(task);
        let partition = end.partition.map_or((end.stage_attempt, end.task.index), |partition| (0, partition));
        succeeded && self.succeeded.entry(end.stage).or_default().insert(partition)
    }

    pub fn update_block(&mut self, block: &crate::events::shapes::Block) {
        let ids = block.id.strip_prefix("rdd_").and_then(|ids| ids.split_once('_'));
        if let Some(ids) = ids.and_then(|(rdd, partition)| rdd.parse().ok().zip(partition.parse().ok())) {
            let most = self.blocks.entry(ids).or_default();
            *most = block.in_memory.max(block.on_disk).max(*most);
        }
    }

    pub fn cached_bytes(&self) -> BTreeMap<u32, Bytes> {
        let mut sizes: BTreeMap<u32, Bytes> = BTreeMap::new();
        self.blocks.iter().for_each(|((rdd, _), bytes)| *sizes.entry(*rdd).or_default() += *bytes);
        sizes
    }

    /// The jobs and the stages, each by start.
    pub fn finish(mut self) -> (Vec<Job>, Vec<Stage>) {
        let mut jobs: Vec<Job> = self.jobs.into_values().collect();
        jobs.sort_by_key(|job| job.start);
        self.stages.sort_by_key(|stage| stage.submitted);
        (jobs, self.stages)
    }
}

fn rdd(info: RddInfo) -> Rdd {
    let scope = info.scope.and_then(|scope| serde_json::from_str::<RddScope>(&scope).ok());
    Rdd {
        id: info.id,
        // A cached DataFrame's RDD is named by its whole plan.
        name: shorten(&info.name.unwrap_or_default(), DESCRIPTION_CHARACTERS),
        scope: scope.map(|scope| shorten(scope.name.trim(), DESCRIPTION_CHARACTERS)),
        cached: info.storage.disk || info.storage.memory,
        uses_disk: info.storage.disk,
        partitions: info.partitions,
        parents: info.parents,
    }
}

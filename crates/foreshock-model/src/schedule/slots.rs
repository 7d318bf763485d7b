//! The slots of a cluster, each with the moment from which it is free.

use std::collections::BTreeMap;

use super::{Unit, ordered};

/// An executor, or several alike.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub at: f64,
    pub until: f64,
    pub slots: u32,
}

/// Dynamic allocation.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    pub most_executors: u32,
    pub slots_each: u32,
    /// From the request for an executor until it registers.
    pub start_s: f64,
    /// `executorAllocationRatio`.
    pub ratio: f64,
    /// An executor goes after so long without a task, while there are more than the fewest.
    pub idle_s: Option<f64>,
    pub fewest_executors: u32,
}

/// When a slot is free, and when its executor goes.
type State = (u64, u64);

pub struct Slots {
    /// How many are in each state. Like slots are placed together, so a large cluster costs no more than a small one.
    free: BTreeMap<State, u64>,
    held: u64,
    growth: Option<Growth>,
    most: u32,
}

impl Slots {
    pub fn new(arrivals: &[Arrival], growth: Option<Growth>) -> Slots {
        let mut slots = Slots { free: BTreeMap::new(), held: 0, growth, most: 0 };
        arrivals.iter().for_each(|arrival| slots.add(arrival.at, arrival.until, arrival.slots.into()));
        slots
    }

    /// The most that there have been at once.
    pub fn count(&self) -> u32 {
        self.most.max(self.held as u32)
    }

    fn add(&mut self, free: f64, until: f64, count: u64) {
        if count > 0 {
            *self.free.entry((ordered(free), ordered(until))).or_default() += count;
            self.held += count;
        }
    }

    /// Takes up to `most` of the slots that are free soonest, and gives their two moments and their number.
    fn remove(&mut self, most: u64) -> Option<(f64, f64, u64)> {
        let mut soonest = self.free.first_entry()?;
        let (&(free, until), count) = (soonest.key(), most.min(*soonest.get()));
        *soonest.get_mut() -= count;
        if *soonest.get() == 0 {
            soonest.remove();
        }
        self.held -= count;
        Some((f64::from_bits(free), f64::from_bits(until), count))
    }

    /// Says whether any executor went.
    fn release_idle(&mut self, now: f64) -> bool {
        let Some((growth, idle_s)) = self.growth.and_then(|growth| Some((growth, growth.idle_s?))) else {
            return false;
        };
        let idle = self.free.iter().take_while(|((free, _), _)| f64::from_bits(*free) + idle_s < now);
        let (idle, each): (u64, u64) = (idle.map(|(_, count)| count).sum(), growth.slots_each.into());
        let going = idle.min(self.held.saturating_sub(u64::from(growth.fewest_executors) * each)) / each * each;
        self.most = self.count();
        let staying = self.held - going;
        while self.held > staying {
            self.remove(self.held - staying);
        }
        going > 0
    }

    /// `ExecutorAllocationManager` doubles its request each second for as long as tasks wait.
    fn grow_for(&mut self, tasks: u64, now: f64) {
        let Some(growth) = self.growth else { return };
        let (tasks, each) = ((tasks as f64 * growth.ratio).ceil() as u64, u64::from(growth.slots_each));
        let mut missing = tasks.div_ceil(each).min(growth.most_executors.into()).saturating_sub(self.held / each);
        for round in 0..u64::BITS - missing.leading_zeros() {
            let asked = missing.min(1 << round);
            self.add(now + 1.0 + f64::from(round) + growth.start_s, f64::MAX, asked * each);
            missing -= asked;
        }
    }

    /// Places a stage's tasks, and gives the moment when the last one ends.
    pub(super) fn run(&mut self, unit: &Unit, submitted: f64) -> f64 {
        if unit.tasks.is_empty() {
            return submitted;
        }
        if self.release_idle(submitted) || unit.may_grow || self.held == 0 {
            self.grow_for(unit.tasks.iter().fold(0, |all, (count, _)| count.saturating_add(all)), submitted);
        }
        let mut completed = submitted;
        for &(count, seconds) in &unit.tasks {
            let mut left = count - self.run_whole_waves(count, seconds, submitted);
            while left > 0 {
                let (start, until, taken) = self.take(left, submitted);
                self.add(start + seconds, until, taken);
                completed = completed.max(start + seconds);
                // Tasks that take no time, as far as the clock can tell, all end at once.
                left = if start + seconds > start { left - taken } else { 0 };
            }
        }
        completed
    }

    /// Up to `most` slots that can start a task soonest. The last slot never goes, so that every task ends.
    fn take(&mut self, most: u64, submitted: f64) -> (f64, f64, u64) {
        while let Some((free, until, count)) = self.remove(most) {
            let start = free.max(submitted);
            if start < until {
                return (start, until, count);
            }
            if self.held == 0 {
                return (start, until, 1);
            }
        }
        (submitted, f64::MAX, 1)
    }

    /// Places most of a long run of like tasks in one step, by filling every slot up to a common level, and says how
    /// many it placed. At least one is left over.
    fn run_whole_waves(&mut self, count: u64, seconds: f64, submitted: f64) -> u64 {
        if count <= 4 * self.held + 16 || seconds <= 0.0 {
            return 0;
        }
        let like =
            |((free, until), slots): (State, u64)| (f64::from_bits(free).max(submitted), f64::from_bits(until), slots);
        let mut groups = Vec::from_iter(std::mem::take(&mut self.free).into_iter().map(like));
        let last = groups.iter_mut().max_by(|a, b| a.1.total_cmp(&b.1));
        let kept = last.map_or((submitted, f64::MAX, 1), |(free, _, slots)| {
            *slots -= 1;
            (*free, f64::MAX, 1)
        });
        groups.push(kept);
        let waves =
            |(free, until, _): &(f64, f64, u64), level: f64| ((level.min(*until) - free) / seconds).floor().max(0.0);
        let placed = |level: f64| groups.iter().map(|group| waves(group, level) * group.2 as f64).sum::<f64>();
        let staying: u64 = groups.iter().filter(|group| group.1 == f64::MAX).map(|group| group.2).sum();
        let latest = groups.iter().map(|group| group.0).fold(submitted, f64::max);
        let mut low = submitted + (count / self.held.max(1) - 1) as f64 * seconds;
        let mut high = latest + (count / staying + 1) as f64 * seconds;
        for _ in 0..64 {
            let level = f64::midpoint(low, high);
            *if placed(level) < count as f64 { &mut low } else { &mut high } = level;
            if high - low < seconds / 2.0 {
                break;
            }
        }
        self.held = 0;
        groups.iter().for_each(|group| self.add(group.0 + waves(group, low) * seconds, group.1, group.2));
        // Past 2^53 tasks, rounding may leave over more than a few waves.
        (placed(low) as u64).clamp(count.saturating_sub(4 * self.held), count - 1)
    }
}

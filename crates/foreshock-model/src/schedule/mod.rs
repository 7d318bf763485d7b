//! Runs stages on the slots that the job gets.
//!
//! Spark's FIFO scheduler gives each free slot to the stage that was submitted first. So stages can be placed whole, in
//! order of submission, each task on the slot that is free soonest.

mod replay;
mod slots;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub use self::replay::replay;
pub use self::slots::{Arrival, Growth, Slots};

/// A stage, or a moment for which several stages wait.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub parents: Vec<usize>,
    /// The driver's time between its parents' end and its submission.
    pub delay: f64,
    /// What stragglers and the driver's messages add to its tasks' time, though they hold few slots.
    pub lag: f64,
    /// The driver's time after its last task, before others can use its result.
    pub tail: f64,
    /// Runs of like tasks, in order of launch: how many, and each one's seconds.
    pub tasks: Vec<(u64, f64)>,
    /// Whether dynamic allocation may ask for more executors on its account.
    pub may_grow: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Placed {
    pub submitted: f64,
    pub completed: f64,
}

/// Times are never negative, so their bits sort as they do.
fn ordered(seconds: f64) -> u64 {
    seconds.max(0.0).to_bits()
}

pub fn schedule(units: &[Unit], slots: &mut Slots) -> Vec<Placed> {
    let mut children = vec![Vec::new(); units.len()];
    units
        .iter()
        .enumerate()
        .for_each(|(index, unit)| unit.parents.iter().for_each(|parent| children[*parent].push(index)));
    let mut waiting: Vec<usize> = units.iter().map(|unit| unit.parents.len()).collect();
    let mut inputs_ready = vec![0.0f64; units.len()];
    let mut placed: Vec<Option<Placed>> = vec![None; units.len()];
    let roots = (0..units.len()).filter(|index| waiting[*index] == 0);
    let mut ready: BinaryHeap<_> = roots.map(|index| Reverse((ordered(units[index].delay), index))).collect();
    // A damaged log can order stages in a circle. The first that is left then goes ahead.
    let mut unplaced = 0..units.len();
    while let Some(index) =
        ready.pop().map(|Reverse((_, index))| index).or_else(|| unplaced.find(|index| placed[*index].is_none()))
    {
        if placed[index].is_some() {
            continue;
        }
        let unit = &units[index];
        let submitted = inputs_ready[index] + unit.delay;
        let completed = slots.run(unit, submitted) + unit.lag;
        placed[index] = Some(Placed { submitted, completed });
        for &child in &children[index] {
            inputs_ready[child] = inputs_ready[child].max(completed + unit.tail);
            waiting[child] -= 1;
            if waiting[child] == 0 {
                ready.push(Reverse((ordered(inputs_ready[child] + units[child].delay), child)));
            }
        }
    }
    placed.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn end(units: &[Unit], slots: u32) -> f64 {
        let mut slots = Slots::new(&[Arrival { at: 0.0, until: f64::MAX, slots }], None);
        schedule(units, &mut slots).iter().map(|placed| placed.completed).fold(0.0, f64::max)
    }

    fn stage(parents: &[usize], tasks: &[(u64, f64)]) -> Unit {
        Unit { parents: parents.to_vec(), tasks: tasks.to_vec(), ..Unit::default() }
    }

    #[test]
    fn a_last_wave_leaves_slots_idle_unless_another_stage_is_ready() {
        assert_eq!(end(&[stage(&[], &[(5, 1.0)]), stage(&[0], &[(3, 1.0)])], 4), 3.0);
        assert_eq!(end(&[stage(&[], &[(5, 1.0)]), stage(&[], &[(3, 1.0)])], 4), 2.0);
    }

    const GROWTH: Growth =
        Growth { most_executors: 64, slots_each: 1, start_s: 10.0, ratio: 1.0, idle_s: None, fewest_executors: 0 };

    #[test]
    fn executors_that_went_during_a_straggler_must_start_again() {
        let wide = |parents: &[usize]| Unit { may_grow: true, ..stage(parents, &[(64, 20.0)]) };
        let units = [wide(&[]), stage(&[0], &[(1, 100.0)]), wide(&[1])];
        let last_s = |idle_s| {
            let last = schedule(&units, &mut Slots::new(&[], Some(Growth { idle_s, ..GROWTH })))[2];
            last.completed - last.submitted
        };
        assert_eq!([None, Some(200.0), Some(60.0)].map(last_s), [20.0, 20.0, 36.0]);
    }

    #[test]
    fn the_allocation_ratio_asks_for_fewer_executors() {
        let mut slots = Slots::new(&[], Some(Growth { ratio: 0.25, ..GROWTH }));
        schedule(&[stage(&[], &[(40, 1.0)])], &mut slots);
        assert_eq!(slots.count(), 10);
    }

    #[test]
    fn dynamic_allocation_ramps_up() {
        let unit = Unit { may_grow: true, ..stage(&[], &[(6400, 1.0)]) };
        let placed = schedule(&[unit], &mut Slots::new(&[], Some(GROWTH)));
        assert!((112.0..118.0).contains(&placed[0].completed), "{placed:?}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn like_slots_and_tasks_placed_together_end_as_they_would_one_by_one(
            tasks in prop::collection::vec((1..400u64, 1..40u32), 1..6),
            arrivals in prop::collection::vec((0..60u32, 1..9u32), 1..5),
        ) {
            let tasks = Vec::from_iter(tasks.into_iter().map(|(count, seconds)| (count, f64::from(seconds))));
            let mut free = Vec::from_iter(arrivals.iter().flat_map(|(at, slots)| vec![f64::from(*at); *slots as usize]));
            let mut last = 0f64;
            for seconds in tasks.iter().flat_map(|(count, seconds)| vec![*seconds; *count as usize]) {
                let soonest = free.iter_mut().min_by(|a, b| a.total_cmp(b)).unwrap();
                *soonest += seconds;
                last = last.max(*soonest);
            }
            let arrivals = Vec::from_iter(arrivals.iter().map(|&(at, slots)| Arrival { at: at.into(), until: f64::MAX, slots }));
            prop_assert_eq!(schedule(&[stage(&[], &tasks)], &mut Slots::new(&arrivals, None))[0].completed, last);
        }

        // Graham's bounds for any list schedule.
        #[test]
        fn a_stage_takes_between_its_share_and_one_task_more(tasks in prop::collection::vec((1..5000u64, 0.01..50.0f64), 1..6), slots in 1..200u32) {
            let share = tasks.iter().map(|(count, seconds)| *count as f64 * seconds).sum::<f64>() / f64::from(slots);
            let longest = tasks.iter().map(|(_, seconds)| *seconds).fold(0.0, f64::max);
            let time = end(&[stage(&[], &tasks)], slots);
            prop_assert!(time >= share.max(longest) * 0.999 && time <= (share + longest) * 1.001);
        }
    }
}

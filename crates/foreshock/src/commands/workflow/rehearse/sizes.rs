//! How large the samples are, and when to stop growing them.

use foreshock_types::{Millis, Rows};

/// Each sample is this many times the last, so the earlier runs together cost a ninth of the last.
const GROWTH: u64 = 10;
/// In a sample's place, for the run that finds the tables.
pub const SCOUT: Rows = Rows(0);
/// The first sample. Its run shows which columns, keys and filters the job uses.
pub const FIRST: Rows = Rows(10_000);
/// A smaller run is all start-up, and says nothing that the first did not.
const SMALLEST: u64 = 5 * FIRST.0;
/// The largest sample's part of the allowance. The rest is for the smaller ones, and for tables that are kept whole.
const LARGEST_PART: f64 = 0.8;

/// Rows for the largest table in each sample after the first, so that together they stay under `share` of its `rows`.
pub fn ladder(rows: Rows, share: f64) -> Vec<Rows> {
    let largest = Rows::round(rows.f64() * share * LARGEST_PART).0;
    let smaller = std::iter::successors(Some(largest), |size| Some(size / GROWTH));
    let mut sizes: Vec<_> = smaller.take_while(|size| *size >= SMALLEST).map(Rows).collect();
    sizes.reverse();
    sizes
}

/// The `ladder`'s next size after `done`, or the first that has the rows `wanted` to settle an unknown.
pub fn next(ladder: &[Rows], done: Rows, wanted: Option<Rows>) -> Option<Rows> {
    let mut left = ladder.iter().copied().filter(|size| *size > done);
    left.clone().find(|size| Some(*size) >= wanted).or(left.next_back())
}

/// How long a run on `rows` will take, on the line through the last two runs.
pub fn expected_time(runs: &[(Rows, Millis)], rows: Rows) -> Millis {
    match *runs {
        [.., (earlier_rows, earlier), (last_rows, last)] => {
            last + Millis::round(
                (last - earlier).f64() * (rows - last_rows).f64() / (last_rows - earlier_rows).f64().max(1.0),
            )
        }
        [(_, only)] => only,
        [] => Millis(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_grow_tenfold_within_the_share() {
        assert_eq!(ladder(Rows(30_000_000), 0.1), [Rows(240_000), Rows(2_400_000)]);
        assert_eq!(ladder(Rows(1000), 0.1), []);
    }

    #[test]
    fn start_up_is_not_multiplied() {
        let runs = [(Rows(10), Millis(10_000)), (Rows(100), Millis(11_000))];
        assert_eq!(expected_time(&runs, Rows(1000)), Millis(21_000));
    }
}

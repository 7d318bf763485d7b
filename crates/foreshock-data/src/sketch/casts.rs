//! Exact counts of the text that Spark's casts reject.

use foreshock_spark::cast::{TARGETS, Targets, accepted};
use foreshock_types::Rows;
use foreshock_types::profile::{CastFailures, CastTarget};

use crate::values::Values;

const EXAMPLES: usize = 3;

/// The values that one set of casts accepts.
#[derive(Clone, Default)]
struct Kind {
    rows: u64,
    examples: Vec<Vec<u8>>,
}

/// One kind for each set of targets.
pub(crate) struct Casts(Vec<Kind>);

impl Default for Casts {
    fn default() -> Self {
        Self(vec![Kind::default(); 1 << TARGETS.len()])
    }
}

impl Kind {
    #[inline]
    fn note(&mut self, text: &[u8]) {
        if self.examples.len() < EXAMPLES && !self.examples.iter().any(|known| known == text) {
            self.examples.push(text.to_vec());
        }
    }
}

/// Whether people would read `text` as a date or a number: `31/01/2025`, `2025.01.31`, `2 Jan 2025`, `1.234,5`.
fn is_spelt_otherwise(text: &[u8], to: CastTarget) -> bool {
    let text = String::from_utf8_lossy(text);
    let digits = |part: &str| if part.bytes().all(|byte| byte.is_ascii_digit()) { part.len() } else { 0 };
    match to {
        CastTarget::Date => match text.trim().split(['/', '.', '-', ' ']).take(3).collect::<Vec<_>>()[..] {
            [first, month, last] => {
                let is_month = matches!(digits(month), 1 | 2) || month.parse::<chrono::Month>().is_ok();
                is_month && matches!((digits(first), digits(last)), (1 | 2, 4) | (4, 1 | 2))
            }
            _ => false,
        },
        CastTarget::Decimal => {
            let (whole, last) = text.trim().trim_start_matches('-').rsplit_once([',', '.']).unwrap_or_default();
            let mut groups = whole.split([',', '.', ' ', '\u{a0}']).map(digits);
            text.contains(',') && digits(last) > 0 && groups.next() > Some(0) && groups.all(|length| length == 3)
        }
        _ => false,
    }
}

impl Casts {
    #[inline]
    pub fn add(&mut self, text: &[u8], rows: u64) {
        let kind = &mut self.0[usize::from(accepted(text).0)];
        kind.rows += rows;
        kind.note(text);
    }

    pub fn merge(&mut self, other: Casts) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            ours.rows += theirs.rows;
            theirs.examples.iter().for_each(|text| ours.note(text));
        }
    }

    /// The failures of each cast. Where most values fail, they are not malformed but the column's ordinary contents,
    /// and none is shown, unless they are dates or numbers in a spelling that Spark rejects.
    pub fn failures(&self) -> Vec<CastFailures> {
        let all: u64 = self.0.iter().map(|kind| kind.rows).sum();
        let of_target = |to| {
            let failing =
                || self.0.iter().enumerate().filter(|(set, _)| !Targets(*set as u8).contains(to)).map(|(_, kind)| kind);
            let count: u64 = failing().map(|kind| kind.rows).sum();
            let examples = || failing().flat_map(|kind| &kind.examples);
            let is_malformed = count * 2 < all || examples().all(|text| is_spelt_otherwise(text, to));
            let examples = examples().take(if is_malformed { EXAMPLES } else { 0 });
            let examples = examples.map(|text| Values::shortened(text)).collect();
            CastFailures { to, count: Rows(count), examples, patterns: Vec::new() }
        };
        TARGETS.into_iter().map(of_target).collect()
    }
}

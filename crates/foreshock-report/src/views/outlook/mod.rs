//! When growing jobs will spill, miss their deadlines and fail.

mod job;
mod ranking;

use foreshock_types::forecast::Cost;
use foreshock_types::outlook::{Date, Days, Onset, OnsetBasis, Outlook, Outlooks, Saving, Trouble};

pub use self::job::job;
use crate::{Document, Table, Tone, plural};

/// A job that breaks within this is at risk.
const SOON: Days = Days(183);
const LEFT_OUT_SHOWN: usize = 10;

/// One job in full, or several as a ranking.
pub fn outlooks(all: &Outlooks) -> Document {
    let mut document = match &all.jobs[..] {
        [only] => job(only, all.today),
        _ => ranking::ranking(all),
    };
    let mut left_out = Table::new(["", ""]);
    for log in &all.left_out {
        left_out.row([&log.name, &log.reason]).limit(LEFT_OUT_SHOWN);
    }
    document.heading("Left out").table(left_out);
    if all.unread() > 0 {
        document.note("A job that breaks may be among these, so the status is 1.");
    }
    if all.single_runs > 0 {
        document.note(format!("{} ran only once: `--job NAME` shows one.", plural(all.single_runs, "application")));
    }
    document
}

fn tone(outlook: &Outlook, today: Date) -> Tone {
    match outlook.breaks() {
        _ if outlook.has_stopped => Tone::Neutral,
        Some((_, date)) if date <= today => Tone::Bad,
        Some((_, date)) if date <= today.after(SOON) => Tone::Warning,
        None if outlook.until.is_some() && outlook.onsets().next().is_none() => Tone::Good,
        _ => Tone::Neutral,
    }
}

/// `fails in 5 months, around 2026-08-14`.
fn headline(trouble: Trouble, onset: &Onset, date: Date, today: Date) -> String {
    match (onset.basis, trouble) {
        (OnsetBasis::Measured, _) => format!("{trouble} already, since {date}"),
        _ if date <= today => format!("probably {trouble} by now, from {date}"),
        _ => format!("{trouble} in {}, around {date}", date.since(today)),
    }
}

/// What comes first of failing and missing the deadline, in words.
fn breaking(outlook: &Outlook, today: Date) -> Option<String> {
    let (first, date) = outlook.breaks()?;
    outlook.onsets().find(|(trouble, _)| *trouble == first).map(|(_, onset)| headline(first, onset, date, today))
}

fn money(saving: &Saving, amount: f64) -> String {
    format!("{} {}", Cost::number(amount), saving.currency).trim_end().to_owned()
}

/// A share with its sign, to a tenth of a percent.
fn signed(share: f64) -> String {
    if share.abs() < 0.0005 { "0%".to_owned() } else { format!("{:+.1}%", share * 100.0) }
}

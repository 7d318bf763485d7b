//! What a forecast does not know, and how to find it out.

use foreshock_types::forecast::{SelfCheck, Unknown};

use super::amount;
use crate::chart::Unit;
use crate::document::Document;
use crate::table::Table;

const UNKNOWNS_SHOWN: usize = 5;

/// Why a run gets no `pass`, as two sentences.
pub fn reason(unknowns: &[Unknown]) -> String {
    let Some(Unknown { subject, danger: Some(danger), remedy, .. }) = unknowns.first() else {
        return "Its time is open by more than ten times.".into();
    };
    format!("Nothing shows {subject}: {danger}. To find out, {remedy}.")
}

fn range(unknown: &Unknown) -> String {
    let [low, high] = [unknown.low_s, unknown.high_s].map(|end| end.map(|seconds| amount(Unit::Seconds, seconds)));
    match (low, high) {
        (Some(low), Some(high)) if low == high => low,
        (Some(low), Some(high)) => format!("{low} to {high}"),
        (Some(low), None) => format!("{low}, or it fails"),
        (None, _) => "open".into(),
    }
}

/// The unknowns, the one thing to measure next, and how well the model explained dev.
pub fn section(unknowns: &[Unknown], self_check: Option<&SelfCheck>) -> Document {
    let mut table = Table::new(["not known", "time", "to find out"]);
    for unknown in unknowns {
        table.row([unknown.subject.clone(), range(unknown), unknown.remedy.clone()]);
    }
    table.limit(UNKNOWNS_SHOWN.max(unknowns.iter().filter(|unknown| unknown.is_decisive()).count().min(12)));
    let mut document = Document::new("");
    document.heading("Unknowns").table(table);
    if let Some(largest) = unknowns.first().filter(|largest| !largest.is_decisive()) {
        let Unknown { subject, remedy, .. } = largest;
        document.paragraph(format!(
            "Most of the doubt is {subject} ({}). To narrow the interval, {remedy}.",
            range(largest)
        ));
    }
    document.note(self_check.map(checked).unwrap_or_default());
    document
}

fn checked(check: &SelfCheck) -> String {
    let SelfCheck { operators, within_two_times, .. } = check;
    let sentences = [
        (*operators > 0).then(|| format!("On dev, {within_two_times} of {operators} operators came within two times.")),
        check.worst.as_ref().map(|worst| format!("The worst: {}, {:.0} times.", worst.label, worst.times)),
        (check.next_size_miss)
            .map(|times| format!("The smaller dev runs foretell the largest within {:.0}%.", (times - 1.0) * 100.0)),
    ];
    Vec::from_iter(sentences.into_iter().flatten()).join(" ")
}

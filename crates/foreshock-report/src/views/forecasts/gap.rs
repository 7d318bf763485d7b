//! What `compare` says.

use foreshock_types::forecast::{Causes, Gap, StageGap};

use super::{STAGES_SHOWN, failure};
use crate::chart::{Bar, Bars, Unit};
use crate::{Document, Table, Tone};

const UNEXPLAINED: &str = "unexplained";

fn named(causes: Causes) -> [(&'static str, f64); 6] {
    [
        ("volume", causes.volume_s),
        ("shape", causes.shape_s),
        ("contention", causes.contention_s),
        ("settings", causes.settings_s),
        ("code", causes.code_s),
        (UNEXPLAINED, causes.unexplained_s),
    ]
}

/// The difference in time between two runs, by cause and by stage.
pub fn gap(gap: &Gap) -> Document {
    let causes = named(gap.causes);
    // The main cause is the one that pushes furthest in the gap's direction.
    let main = causes.into_iter().max_by(|a, b| (a.1 * gap.gap_s).total_cmp(&(b.1 * gap.gap_s))).unwrap_or(causes[0]);
    let mut document = Document::new("The gap between two runs");
    let (tone, times) = times(gap, main);
    match &gap.failure {
        Some(cause) => {
            let after = Unit::Seconds.show(gap.second_s);
            document.verdict(Tone::Bad, format!("The second run failed after {after}."));
            document.paragraph(format!("The first real cause is {}", failure(cause)));
            document.note("The shares below are of the time until the failure.")
        }
        None => document.verdict(tone, times),
    };
    let mut table = Table::new(["cause", "time", "of the gap"]);
    for (name, seconds) in causes {
        table.row([name.to_owned(), signed(seconds), share(gap, seconds)]);
    }
    let bar = |(name, value): (&str, f64)| Bar {
        label: name.to_owned(),
        value,
        second: None,
        highlighted: name == main.0 && !gap.within_noise,
    };
    let bars = causes.map(bar).to_vec();
    document.table(table).chart(Bars { title: "The gap by cause".to_owned(), unit: Unit::Seconds, series: None, bars });
    document.heading("What differs").list(gap.evidence.iter().map(|(cause, text)| format!("{cause}: {text}")));
    document.heading("Stages").table(stages(&gap.stages));
    document
}

fn times(gap: &Gap, (cause, seconds): (&str, f64)) -> (Tone, String) {
    let [first, second, size] = [gap.first_s, gap.second_s, gap.gap_s.abs()].map(|time| Unit::Seconds.show(time));
    if gap.within_noise {
        return (
            Tone::Neutral,
            format!("The runs took {first} and {second}. Two identical runs can differ by as much."),
        );
    }
    let (tone, direction) = if gap.gap_s > 0.0 { (Tone::Warning, "longer") } else { (Tone::Good, "less") };
    let seconds = Unit::Seconds.show(seconds.abs());
    let reason = match cause {
        UNEXPLAINED => format!("The largest share, {seconds}, is unexplained"),
        _ => format!("The main cause is {cause}, with {seconds}"),
    };
    (tone, format!("The second run took {size} {direction}: {second} against {first}. {reason}."))
}

fn signed(seconds: f64) -> String {
    match seconds {
        _ if seconds.abs() < 0.05 => "none".to_owned(),
        0.0.. => format!("+{}", Unit::Seconds.show(seconds)),
        _ => Unit::Seconds.show(seconds),
    }
}

/// Shares of a gap that is only noise would mean nothing.
fn share(gap: &Gap, seconds: f64) -> String {
    let share = (seconds / gap.gap_s * 100.0).round();
    if gap.within_noise || !share.is_normal() { "-".to_owned() } else { format!("{share}%") }
}

fn stages(stages: &[StageGap]) -> Table {
    let mut table = Table::new(["what it does", "first task time", "second", "main cause"]);
    for stage in stages {
        let first = stage.first_run_time_s.map_or_else(|| "-".to_owned(), |seconds| Unit::Seconds.show(seconds));
        let label =
            if stage.first_run_time_s.is_some() { stage.label.clone() } else { format!("{} (new)", stage.label) };
        table.row([
            label.as_str(),
            &first,
            &Unit::Seconds.show(stage.second_run_time_s),
            stage.main_cause.unwrap_or(""),
        ]);
    }
    table.limit(STAGES_SHOWN);
    table
}

//! Rules over a forecast: what production will meet that dev did not.

mod ancient_dates;
mod batch_memory;
mod broadcast_timeout;
mod broadcast_too_large;
mod build_side_memory;
mod cache_too_large;
mod collect_too_large;
mod container_memory;
mod copied_rows;
mod disk_full;
mod exact_distinct;
mod failed_in_dev;
mod held_rows;
mod hot_key_memory;
mod hot_key_straggler;
mod huge_row;
mod invalid_value;
mod join_becomes_shuffle;
mod join_explodes;
mod malformed_records;
mod many_small_files;
mod moving_frame;
mod multiple_matches;
mod narrow_stage;
mod nested_loop;
mod past_a_limit;
mod plan_grows;
mod python_memory;
mod recomputed;
mod row_wise_udf;
mod rows_expand;
mod schema_inference;
mod small_groups;
mod small_output;
mod spill_ahead;
mod stream_falls_behind;
mod stream_state;
mod unchecked_values;
mod unknown_hint;
mod unknown_operator;
mod unknown_shape;
mod unreadable_column;
mod unseen_rewrite;
mod unsplittable_files;
mod untried_values;
mod unused_cache;
mod wide_search;

use foreshock_types::forecast::{Hazard, HotKey};
use foreshock_types::{Failure, Finding, Rule, Severity};

pub use self::failed_in_dev::failed_in_dev;
pub(crate) use self::row_wise_udf::RULE as ROW_WISE_UDF;

macro_rules! rules {
    ($($rule:ident),+ $(,)?) => {
        /// The rules of this module.
        pub const RULES: &[Rule] = &[failed_in_dev::RULE, $($rule::RULE),+];
        const CHECKS: &[fn(&Hazard) -> Option<Finding>] = &[$($rule::check),+];
    };
}

rules!(
    ancient_dates,
    batch_memory,
    broadcast_timeout,
    broadcast_too_large,
    build_side_memory,
    cache_too_large,
    collect_too_large,
    container_memory,
    copied_rows,
    disk_full,
    exact_distinct,
    held_rows,
    hot_key_memory,
    hot_key_straggler,
    huge_row,
    invalid_value,
    join_becomes_shuffle,
    join_explodes,
    malformed_records,
    many_small_files,
    moving_frame,
    multiple_matches,
    narrow_stage,
    nested_loop,
    past_a_limit,
    plan_grows,
    recomputed,
    row_wise_udf,
    rows_expand,
    schema_inference,
    small_groups,
    small_output,
    spill_ahead,
    unchecked_values,
    unknown_hint,
    unknown_operator,
    unknown_shape,
    unreadable_column,
    unseen_rewrite,
    unsplittable_files,
    untried_values,
    unused_cache,
    python_memory,
    stream_falls_behind,
    stream_state,
    wide_search,
);

const RISK: &str = "risk: ";

fn word(hazard: &Hazard) -> Option<Finding> {
    let mut finding = CHECKS.iter().find_map(|check| check(hazard))?;
    if let Some(call) = &hazard.library {
        finding.fix = Some(format!("change the arguments of `{call}`, which does this, or the rows that it is given"));
    }
    if let Some(guess) = &hazard.rests_on {
        finding.details.push(format!("This rests on a guess: {guess}."));
        if finding.severity == Severity::Warning && !finding.message.starts_with(RISK) {
            finding.message.insert_str(0, RISK);
        }
    }
    Some(finding)
}

/// One finding for each hazard, ranked.
pub fn findings(hazards: &[Hazard]) -> Vec<Finding> {
    let mut findings: Vec<Finding> = hazards.iter().filter_map(word).collect();
    crate::rank(&mut findings);
    findings
}

/// What stops the run, of hazards in the order in which it meets them.
pub fn failure(hazards: &[Hazard]) -> Option<Failure> {
    hazards.iter().find_map(|hazard| {
        Some(Failure {
            kind: hazard.failure?,
            message: word(hazard)?.message,
            place: hazard.place.clone(),
            location: None,
        })
    })
}

fn foreseen(rule: Rule, hazard: &Hazard, message: String) -> Finding {
    let severity = if hazard.failure.is_some() { Severity::Error } else { Severity::Warning };
    Finding { cost_ms: hazard.cost, ..crate::finding(rule, severity, hazard.place.clone(), message) }
}

/// Such work is what the code asks for, so it is only a note.
fn costly(rule: Rule, hazard: &Hazard, subject: String, share: f64, fix: &str) -> Finding {
    let message = format!("{subject} takes {:.0}% of the task time", share * 100.0);
    Finding { severity: Severity::Note, fix: Some(fix.into()), ..foreseen(rule, hazard, message) }
}

fn key_name(key: &HotKey, hazard: &Hazard) -> String {
    let column = hazard.place.column.as_deref().unwrap_or("the key");
    key.value.as_ref().map_or(format!("One value of {column}"), |value| format!("{column} = {value}"))
}

pub(crate) fn key_share(key: &HotKey, hazard: &Hazard) -> String {
    let percent = key.share * 100.0;
    let decimals = usize::from(percent < 9.5);
    format!("{} is {percent:.decimals$}% of the rows.", key_name(key, hazard))
}

fn listed(names: &[String]) -> String {
    const MOST: usize = 8;
    let more = if names.len() > MOST { format!(" and {} more", names.len() - MOST) } else { String::new() };
    names[..names.len().min(MOST)].join(", ") + &more
}

//! The commands that put the others together, and what every command owes its user.

mod chains;
mod check;
mod dbt;
#[cfg(unix)]
mod docs;
mod gate;
#[cfg(unix)]
mod hard_use;
#[cfg(unix)]
mod overwrite;
#[cfg(unix)]
mod rehearse;
mod stored;

use crate::common::{Outcome, Scratch, command, foreshock, root};

/// A file of the example recording.
fn dwell(name: &str) -> String {
    root().join("examples/dwell").join(name).display().to_string()
}

/// The example's dev log as plain text.
fn dev_log() -> String {
    String::from_utf8(zstd::decode_all(&*std::fs::read(dwell("dev.zstd")).unwrap()).unwrap()).unwrap()
}

/// A file of the accuracy benchmark.
fn recorded(relative: &str) -> String {
    root().join("benchmarks/accuracy").join(relative).display().to_string()
}

/// Runs `foreshock` in a scratch folder.
fn within(scratch: &Scratch, args: &[&str]) -> Outcome {
    Outcome::of(command().current_dir(scratch.path("")).args(args))
}

#[test]
fn the_demo_forecasts_and_verifies_anywhere() {
    let scratch = Scratch::new();
    within(&scratch, &["demo"]).exits(0).prints("This run should pass").prints("the run took 3.8 min");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0);
    within(&scratch, &["demo", "--keep", "try"]).exits(0);
    within(&scratch, &["verify", "try/forecast.json", "try/prod.zstd"]).prints("the run took 3.8 min");
    within(&scratch, &["demo", "--keep", "try"]).fails_with("has files in it");
}

#[test]
fn a_finding_is_explained_as_it_is_pasted() {
    foreshock(&["explain", "warning[Spill-Ahead]:"]).exits(0).prints("# spill-ahead");
    foreshock(&["explain", "spil"]).fails_with("Did you mean `spill-ahead`?");
}

#[test]
fn completions_and_man_pages_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        foreshock(&["completions", shell]).exits(0).prints("prod-conf");
    }
    let scratch = Scratch::new();
    within(&scratch, &["man", "--output", "man1"]).exits(0);
    assert!(std::fs::read_to_string(scratch.path("man1/foreshock-forecast.1")).unwrap().contains("prod\\-conf"));
}

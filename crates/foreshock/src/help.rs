//! The top page of `--help`, with the commands grouped by the question that they answer.

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Before a job or a change goes to production", &["forecast", "tune", "rehearse", "dbt", "demo"]),
    ("For jobs that already run", &["outlook", "inspect", "compare", "drift", "cluster"]),
    ("Production's tables", &["profile", "shape", "sample", "conceal"]),
    ("After the run", &["verify", "calibrate"]),
    ("In CI", &["init", "check"]),
    ("Manual", &["explain", "schema", "completions", "man"]),
];

/// clap has one heading for all subcommands, so each group is laid out as a command of its own.
pub fn grouped(root: Command) -> Command {
    let heading = *root.get_styles().get_header();
    let list = |(title, names): (&str, &[&str])| {
        let members = names.iter().filter_map(|name| root.find_subcommand(name)).enumerate();
        let mut group = Command::new("group")
            .subcommands(members.map(|(place, command)| command.clone().display_order(place)))
            .disable_help_subcommand(true)
            .max_term_width(100)
            .help_template("{subcommands}");
        format!("{heading}{title}:{heading:#}\n{}\n", group.render_help().ansi())
    };
    let groups = GROUPS.map(list).concat();
    root.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_listed_once() {
        let root = crate::cli::Cli::command();
        let page = super::grouped(root.clone()).render_help().to_string();
        for command in root.get_subcommands() {
            assert_eq!(page.matches(&format!("\n  {} ", command.get_name())).count(), 1, "{page}");
        }
    }
}

//! `foreshock inspect`.

use anyhow::Result;
use foreshock_io::Location;
use foreshock_report::views::runs;
use foreshock_types::Summary;
use foreshock_types::inspection::{Inspection, Work};

use super::SelectionArgs;
use crate::code;
use crate::output::{self, FormatArgs};
use crate::overwrite::{self, Input};

#[derive(clap::Args)]
pub struct Args {
    /// An event log: a file, a folder, a zip archive, a URL, or an application's page on a History Server
    log: Location,

    /// Only list the log's queries, with what they can be selected by
    #[arg(long)]
    list: bool,

    /// Also show each query's plan, with its operators' rows and stages
    #[arg(long, conflicts_with = "list")]
    plans: bool,

    #[command(flatten)]
    format: FormatArgs,

    #[command(flatten)]
    selection: SelectionArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        overwrite::refuse(self.format.files(), [Input::Logs(self.log.clone())])?;
        let run = self.selection.as_it_ran().read(&self.log)?;
        if self.list {
            let work = Work::list(&run);
            let result = serde_json::json!({ "queries": work, "warnings": run.warnings });
            return self.format.print(&result, &runs::list(&run.name, &work));
        }
        let mut summary = Summary::of(&run);
        let mut findings = foreshock_findings::measured::findings(&run, &summary);
        code::locate(&run.sites, &mut findings, summary.failure.as_mut());
        let inspection = Inspection::of(&run, summary, findings);
        let mut document = runs::inspection(&inspection);
        if self.plans {
            document.append(runs::plans(&run));
        }
        self.format.print(&inspection, &document)?;
        if let (Some(failure), Some(in_full)) = (&run.failure, &run.failure_in_full)
            && *in_full != failure.message
            && foreshock_log::conceal_error(in_full) == failure.message
        {
            output::confide(format!("The error in full, which no report holds: {in_full}"));
        }
        Ok(())
    }
}

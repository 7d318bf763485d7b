//! What is unknown of a change: what production's own run has not settled.

use std::collections::HashSet;

use foreshock_types::forecast::{Forecast, Unknown};

use super::Baseline;
use crate::defaults::OTHER_DATA_GROWTH;
use crate::request::Target;
use crate::scenario::Scenario;
use crate::uncertainty::Spread;

impl Baseline {
    /// `forecast` has its time from production's run already, and its unknowns still from a median of `modelled_s`.
    pub(super) fn keep_new_unknowns(&self, forecast: &mut Forecast, [then, now]: [&Scenario; 2], modelled_s: f64) {
        let is_larger = now.tables.total_rows() > OTHER_DATA_GROWTH * then.tables.total_rows();
        if !is_larger {
            let spread = Spread::of(&self.production, then);
            let before = self.production.unknowns(then, &Target::default(), &spread, &spread.likeliest.hazards);
            let settled: HashSet<String> = before.into_iter().map(|unknown| unknown.subject).collect();
            let is_changed =
                |unknown: &Unknown| unknown.queries.iter().any(|query| self.changed_queries.contains(query));
            let is_new = |unknown: &Unknown| is_changed(unknown) || unknown.queries.is_empty() || !now.platform.is_devs;
            forecast.unknowns.retain(|unknown| !settled.contains(&unknown.subject) && is_new(unknown));
        }
        let time = forecast.quantities.duration_s;
        for seconds in forecast.unknowns.iter_mut().flat_map(|own| [&mut own.low_s, &mut own.high_s]).flatten() {
            *seconds *= time.p50 / modelled_s.max(1e-9);
        }
        forecast.unknowns.splice(0..0, self.checked.unknowns());
        forecast.unknowns.extend(self.unsized_inputs.iter().map(|table| Unknown {
            subject: format!("how much the change reads of {table}"),
            low_s: Some(time.p10),
            high_s: Some(time.p90),
            remedy: format!("give that with `--rows {table}=ROWS`"),
            danger: Some("production's run does not show it, so the time is a guess".into()),
            queries: Vec::new(),
        }));
    }
}

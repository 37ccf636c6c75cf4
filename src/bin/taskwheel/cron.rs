//! `taskwheel cron`.

use std::iter;

use chrono::{SubsecRound, Utc};
use clap::{Args, value_parser};
use taskwheel::{
    Cron, Dialect, Tz,
    frontend::{List, parse_time},
    parse_timezone,
};

use crate::{
    failure::{Failure, Outcome},
    output::{self, Output},
};

#[derive(Args)]
pub(crate) struct Preview {
    /// The expression, in quotes: '0 9 * * MON', '0 0 2 * * ?', @daily or '@every 90s'
    #[arg(value_name = "EXPR")]
    expression: String,
    /// unix, spring or quartz [default: by the number of fields]
    #[arg(long, value_name = "D")]
    dialect: Option<String>,
    /// The zone whose clocks it follows, such as Asia/Shanghai
    #[arg(long, value_name = "Z", default_value = "UTC")]
    timezone: String,
    /// Start after this time, which is in that zone unless it names another
    #[arg(long, value_name = "TIME", default_value = "now")]
    after: String,
    /// How many fires to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u16).range(1..=10_000))]
    count: u16,
}

impl Preview {
    pub(crate) fn run(self, out: Output) -> Outcome {
        let (cron, zone) = self.parse().map_err(Failure::misuse)?;
        let after = parse_time("after", &self.after, Some(zone))?;
        let after = after.trunc_subsecs(0).with_timezone(&zone);
        let fires = iter::successors(cron.next_after(&after), |last| cron.next_after(last));
        let fires = List {
            items: fires.take(self.count.into()).collect(),
        };
        let now = Utc::now();
        out.answer(&fires, |text| {
            for fire in &fires.items {
                let distance = taskwheel::frontend::text::relative(fire.to_utc(), now);
                text.line(format_args!(
                    "{}  {}  {distance}",
                    fire.to_rfc3339(),
                    fire.format("%a")
                ));
            }
        })?;
        if cron.fixed_delay().is_some() {
            output::note("@after counts from the end of each run, so these are the earliest times");
        }
        if fires.items.len() < self.count.into() {
            let last = fires.items.last().unwrap_or(&after);
            output::note(format_args!(
                "it never fires after {}",
                last.format("%FT%T%:z")
            ));
        }
        Ok(())
    }

    fn parse(&self) -> Result<(Cron, Tz), taskwheel::CronError> {
        let cron = match self.dialect.as_deref().map(str::parse::<Dialect>) {
            Some(dialect) => Cron::parse_as(&self.expression, dialect?)?,
            None => Cron::parse(&self.expression)?,
        };
        Ok((cron, parse_timezone(&self.timezone)?))
    }
}

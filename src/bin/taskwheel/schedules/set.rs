//! `taskwheel schedules set`.

use clap::Args;
use serde_json::value::RawValue;
use taskwheel::{
    AnyStore, Error, Operations, Schedule, ScheduleStore,
    frontend::{ScheduleEdit, check_schedule, parse_optional_count},
};

use crate::{database::Database, failure::Outcome, output::Output};

#[derive(Args, Clone)]
#[command(after_help = "An edit keeps each setting that it does not name. '' restores a default.")]
pub(crate) struct Set {
    /// The schedule's name
    name: String,
    /// When it fires, in quotes: '0 9 * * MON', '0 0 2 * * ?', @daily, '@every 90s' or '@after 30s'
    cron: String,
    /// The zone whose clocks it follows, such as Asia/Shanghai [default: the scheduler's]
    #[arg(long, value_name = "Z")]
    timezone: Option<String>,
    /// unix, spring or quartz [default: the scheduler's]
    #[arg(long, value_name = "D")]
    dialect: Option<String>,
    /// The kind to enqueue [default: the schedule's name]
    #[arg(long)]
    kind: Option<String>,
    /// Each task's payload [default: null]
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    payload: Option<String>,
    /// Override the handler's number of attempts
    #[arg(long, value_name = "N")]
    max_attempts: Option<String>,
    /// While an earlier run is unfinished: skip, allow, queue or replace [default: skip]
    #[arg(long, value_name = "POLICY")]
    overlap: Option<String>,
    /// For fires that were missed: once, skip or all [default: once]
    #[arg(long, value_name = "POLICY")]
    misfire: Option<String>,
    /// Fire nothing before this date or time, which is in the schedule's zone unless it names one
    #[arg(long, value_name = "TIME")]
    starts_at: Option<String>,
    /// Fire nothing after this time; a date alone includes that whole day
    #[arg(long, value_name = "TIME")]
    ends_at: Option<String>,
    /// Leave out a date, a range such as 2030-12-24..2030-12-31, or a cron; may be repeated
    #[arg(long, value_name = "WHEN")]
    except: Option<Vec<String>>,
    /// Delay each task by up to this long, to spread schedules out
    #[arg(long, value_name = "DURATION")]
    jitter: Option<String>,
    /// Split each run into this many shards, up to 1000
    #[arg(long, value_name = "N")]
    shards: Option<String>,
    /// A heading for lists
    #[arg(long)]
    group: Option<String>,
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Pause it too
    #[arg(long)]
    paused: bool,
}

impl Set {
    /// A schedule with a mistake creates no database.
    pub(super) async fn open(&self, database: &mut Database) -> Outcome<AnyStore> {
        let edit = self.clone().into_edit()?;
        match edit.over(&Schedule::new(&self.name, "")).validate() {
            Ok(()) => database.open_or_create().await,
            // The edit may yet be valid in a stored schedule's dialect, which needs no new database.
            Err(mistake) => Ok(database.open().await.map_err(|_| mistake)?),
        }
    }

    pub(super) async fn run(
        self,
        store: &dyn ScheduleStore,
        operations: &Operations,
        out: Output,
    ) -> Outcome {
        let (name, edit) = (self.name.clone(), self.into_edit()?);
        let blank = Schedule::new(&name, "");
        let current = match store.schedule(&name).await {
            Err(Error::NotFound(_)) => None,
            found => Some(found?),
        };
        let new = edit.over(current.as_ref().unwrap_or(&blank));
        let new = check_schedule(operations, store, new).await?;
        let done = match &current {
            Some(current) => store
                .replace_schedule(current, new)
                .await
                .map(|()| "Saved")?,
            None => store.create_schedule(new).await.map(|()| "Created")?,
        };
        super::report(done, operations, &name, out).await
    }

    fn into_edit(self) -> Result<ScheduleEdit, Error> {
        let json = |text: String| match text.trim() {
            "" => Ok(None),
            _ => RawValue::from_string(text)
                .map(Some)
                .map_err(|error| Error::invalid("payload", format!("it is not JSON: {error}"))),
        };
        let count = |field, text: Option<String>| {
            text.map(|text| parse_optional_count(field, &text))
                .transpose()
        };
        Ok(ScheduleEdit {
            cron: Some(self.cron),
            enabled: self.paused.then_some(false),
            timezone: self.timezone.map(Some),
            dialect: self.dialect.map(Some),
            kind: self.kind.map(Some),
            payload: self.payload.map(json).transpose()?,
            max_attempts: count("max_attempts", self.max_attempts)?,
            overlap: self.overlap.map(Some),
            misfire: self.misfire.map(Some),
            starts_at: self.starts_at.map(Some),
            ends_at: self.ends_at.map(Some),
            except: self.except.map(|entries| Some(entries.join("\n"))),
            jitter: self.jitter.map(Some),
            shards: count("shards", self.shards)?,
            group: self.group.map(Some),
            description: self.description.map(Some),
            ..ScheduleEdit::default()
        })
    }
}

//! [`SqlSchedules`]: the schedules in a table that a service already has.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
};

use async_trait::async_trait;
use futures::stream::BoxStream;

use super::store::SqlStore;
use crate::{
    BoxError, Error, Schedule, ScheduleField, ScheduleSource, ScheduleStore,
    store::sql::schedules::{Form, Mapping, OwnTable},
};

/// The schedules in a table of your own, to be read by a scheduler and edited by operators.
///
/// Each method named after a field takes the column that holds it, of any type. A field with no
/// column has its default, and cannot be edited. A value that its column cannot hold is refused.
///
/// ```
/// use taskwheel::{SqlSchedules, prelude::*, sqlx};
///
/// # #[cfg(not(feature = "sqlite"))] fn main() {}
/// # #[cfg(feature = "sqlite")]
/// # #[tokio::main] async fn main() -> Result<(), BoxError> {
/// let store = SqliteStore::connect("sqlite::memory:").await?;
/// let existing = "CREATE TABLE jobs (title TEXT, expression TEXT, status INTEGER);
///                 INSERT INTO jobs VALUES ('report', '0 0 2 * * ?', 1)";
/// sqlx::raw_sql(existing).execute(store.pool()).await?;
///
/// let jobs = SqlSchedules::new(store.clone(), "jobs").name("title").cron("expression").enabled("status");
/// jobs.pause_schedule("report").await?;
/// assert!(!jobs.schedule("report").await?.is_enabled());
///
/// let scheduler = DynamicScheduler::new(jobs, store);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct SqlSchedules {
    store: SqlStore<()>,
    table: OwnTable,
}

macro_rules! columns {
    ($($method:ident => $field:ident,)+) => {$(
        #[doc = concat!("The column of [`Schedule::", stringify!($method), "`].")]
        pub fn $method(self, column: impl Into<String>) -> Self {
            self.column(ScheduleField::$field, column, Form::Same)
        }
    )+};
}

impl SqlSchedules {
    /// The rows of `table`, on the connections of `store`. Write `schema.table` for a table in
    /// another schema, or in another database of a MySQL server.
    ///
    /// Every name is quoted as an identifier. A mistake in one is reported by the first read.
    pub fn new<P>(store: SqlStore<P>, table: impl Into<String>) -> Self {
        let mapping = Mapping {
            table: table.into().trim().to_owned(),
            ..Mapping::default()
        };
        let (store, table) = (store.with_pool(()), OwnTable::new(mapping));
        Self { store, table }.name("name").cron("cron")
    }

    /// The column of each schedule's name, in place of `name`. Rows that share a name are invalid.
    pub fn name(mut self, column: impl Into<String>) -> Self {
        self.table.mapping.name = column.into().trim().to_owned();
        self
    }

    columns! {
        cron => Cron,
        dialect => Dialect,
        timezone => Timezone,
        enabled => Enabled,
        kind => Kind,
        payload => Payload,
        max_attempts => MaxAttempts,
        group => Group,
        description => Description,
        overlap => Overlap,
        misfire => Misfire,
        starts_at => StartsAt,
        ends_at => EndsAt,
        except => Except,
        jitter => Jitter,
        shards => Shards,
    }

    /// The column of a payload that is plain text, not JSON. Its handler takes a `String`.
    pub fn payload_text(self, column: impl Into<String>) -> Self {
        self.column(ScheduleField::Payload, column, Form::PlainText)
    }

    /// The column that counts retries, which are one fewer than [attempts](Self::max_attempts).
    pub fn retries(self, column: impl Into<String>) -> Self {
        self.column(ScheduleField::MaxAttempts, column, Form::Retries)
    }

    /// The values of the [`enabled`](Self::enabled) column that mean on and off, in place of 1 and
    /// 0, or true and false. A row with any other value is invalid.
    pub fn on_off(self, on: impl Display, off: impl Display) -> Self {
        let values = [(on.to_string(), true), (off.to_string(), false)];
        self.values(ScheduleField::Enabled, values)
    }

    /// The values that the column of `field` may hold, each with what it stands for. Where several
    /// stand for the same, a save writes the first.
    pub fn values(
        mut self,
        field: ScheduleField,
        values: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) -> Self {
        let texts = values
            .into_iter()
            .map(|it| (it.0.to_string(), it.1.to_string()));
        self.table.mapping.values.insert(field, texts.collect());
        self
    }

    /// Gives every schedule this value of a `field` that has no column, such as the dialect in
    /// which the table's crons are written.
    pub fn fixed(mut self, field: ScheduleField, value: impl Display) -> Self {
        self.table.mapping.fixed.insert(field, value.to_string());
        self
    }

    /// Takes only the rows in which `column` equals `value`, and gives new rows that value. A row
    /// must pass every filter.
    pub fn filter(mut self, column: impl Into<String>, value: impl Display) -> Self {
        set(&mut self.table.mapping.filters, column.into(), value);
        self
    }

    /// Gives new rows this `value` in a `column` that needs one, and that no field fills.
    pub fn on_insert(mut self, column: impl Into<String>, value: impl Display) -> Self {
        set(&mut self.table.mapping.on_insert, column.into(), value);
        self
    }

    pub(super) fn column(
        mut self,
        field: ScheduleField,
        column: impl Into<String>,
        form: Form,
    ) -> Self {
        let column = column.into().trim().to_owned();
        self.table.mapping.columns.insert(field, (column, form));
        match field == ScheduleField::Enabled && !self.table.mapping.values.contains_key(&field) {
            true => self.on_off(1, 0),
            false => self,
        }
    }
}

fn set(values: &mut BTreeMap<String, String>, column: String, value: impl Display) {
    values.insert(column.trim().to_owned(), value.to_string());
}

#[async_trait]
impl ScheduleSource for SqlSchedules {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        Ok(self.table.all(&self.store.engine).await?)
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        self.store.changes()
    }

    fn source_id(&self) -> Option<String> {
        let Mapping { table, filters, .. } = &self.table.mapping;
        Some(format!("table {table} {}", serde_json::json!(filters)))
    }
}

#[async_trait]
impl ScheduleStore for SqlSchedules {
    fn kept_fields(&self) -> Vec<ScheduleField> {
        self.table.mapping.columns.keys().copied().collect()
    }

    fn fixed_fields(&self) -> Vec<(ScheduleField, String)> {
        self.table.mapping.fixed_fields()
    }

    async fn swap_schedule(
        &self,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error> {
        let swap = self.table.swap(&self.store.engine, name, current, new);
        self.store.around_swap(current, new, swap).await
    }
}

impl fmt::Debug for SqlSchedules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqlSchedules")
            .field(&self.table.mapping)
            .finish()
    }
}

//! Reading and editing the schedules in a user's table.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    cursors,
    layout::{Cell, Layout},
    mapping::Mapping,
};
use crate::{
    Error, Schedule, ScheduleField,
    store::sql::{
        connection::Session,
        dialect::Fault,
        engine::Engine,
        text::{Row, Sql, sql},
    },
    task::limits::check_name,
    word::shown,
};

/// Clones share the layout, which does not depend on their mappings.
#[derive(Clone)]
pub(crate) struct OwnTable {
    pub(crate) mapping: Mapping,
    /// The layout by which the last read worked.
    layout: Arc<Mutex<Option<Arc<Layout>>>>,
}

impl OwnTable {
    pub(crate) fn new(mapping: Mapping) -> Self {
        let layout = Arc::default();
        Self { mapping, layout }
    }

    pub(crate) async fn all(&self, engine: &Engine) -> Result<Vec<Schedule>, Error> {
        let read = async |layout: &Layout| engine.read(layout.select(&self.mapping)?).await;
        let known = self.layout.lock().clone();
        if let Some(layout) = known {
            match read(&layout).await {
                // The table may have been altered or dropped, which its layout then says.
                Err(error) if !matches!(error, Error::Timeout(_)) => {}
                rows => return Ok(self.schedules(&rows?)),
            }
        }
        let layout = Layout::read(engine, &self.mapping.table).await?;
        let rows = read(&layout).await?;
        *self.layout.lock() = Some(Arc::new(layout));
        Ok(self.schedules(&rows))
    }

    /// Stores `new` in place of `current`, and answers `false` if that is not what is stored.
    pub(crate) async fn swap(
        &self,
        engine: &Engine,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error> {
        let layout = Layout::read(engine, &self.mapping.table).await?;
        let cells = new.map(|new| self.cells(current, new)).transpose()?;
        let cells = cells.unwrap_or_default();
        let has_cursor = check_name("name", name).is_ok();
        let swap = || async {
            let mut tx = engine.begin().await?;
            // The table may have no unique index, so the cursor keeps two inserts of a name apart.
            if has_cursor {
                cursors::lock(&mut tx, vec![name]).await?;
            }
            let stored = self.lock(&mut tx, &layout, name).await?;
            if stored.as_ref().map(|(_, schedule)| schedule) != current {
                return tx.rollback().await.map(|()| false);
            }
            let change = match (&stored, new) {
                (None, None) => None,
                (None, Some(_)) => Some(layout.insert(&cells)?),
                (Some((stored, _)), None) => Some(layout.delete(&self.mapping, stored)?),
                (Some(_), Some(_)) if cells.is_empty() => None,
                (Some((stored, _)), Some(_)) => {
                    Some(layout.update(&self.mapping, stored, &cells)?)
                }
            };
            let Some(change) = change else {
                return tx.rollback().await.map(|()| true);
            };
            write(engine, &mut tx, change, &cells).await?;
            let written = self.lock(&mut tx, &layout, name).await?.map(|it| it.1);
            if let Some(Err(error)) =
                new.map(|_| self.check_written(name, written.as_ref(), &cells))
            {
                return tx.rollback().await.and(Err(error));
            }
            if has_cursor {
                let now = tx.now().await?;
                cursors::update(&mut tx, name, |it| {
                    it.record_edit(current, written.as_ref(), now)
                })
                .await?;
            }
            engine.commit(tx).await.map(|()| true)
        };
        engine.retry(swap).await
    }

    fn schedules(&self, rows: &[Row]) -> Vec<Schedule> {
        rows.iter().map(|row| self.schedule(row)).collect()
    }

    fn schedule(&self, row: &Row) -> Schedule {
        let cell = |field: ScheduleField| match field {
            ScheduleField::Payload => row.maybe_json(field.as_str()).unwrap_or_default(),
            _ => row.text(field.as_str()),
        };
        self.mapping.schedule(&row.text("name"), cell)
    }

    /// Locks the rows, and gives the schedule `name` with its name as stored, stray spaces included.
    async fn lock(
        &self,
        tx: &mut Session<'_>,
        layout: &Layout,
        name: &str,
    ) -> Result<Option<(String, Schedule)>, Error> {
        let mut rows = tx
            .fetch(layout.select(&self.mapping)?.then(sql!("{Lock}")))
            .await?;
        rows.retain(|row| row.text("name").trim() == name);
        match &rows[..] {
            [] => Ok(None),
            [row] => Ok(Some((row.text("name"), self.schedule(row)))),
            _ => Err(Error::Conflict(format!(
                "{} rows of {} have the name {name:?}: rename or delete the others there",
                rows.len(),
                self.mapping.table
            ))),
        }
    }

    /// What to write so that `current` becomes `new`. Any other cell keeps its own spelling.
    fn cells(&self, current: Option<&Schedule>, new: &Schedule) -> Result<Vec<Cell<'_>>, Error> {
        let (mapping, mut cells) = (&self.mapping, Vec::new());
        let is_mended =
            current.is_some_and(|it| it.check_defect().is_err()) && new.check_defect().is_ok();
        for (&field, (column, _)) in &mapping.columns {
            if is_mended || current.is_none_or(|current| current.field(field) != new.field(field)) {
                let (field, text) = (field.as_str(), mapping.cell(field, new)?);
                cells.push(Cell {
                    field,
                    column,
                    text,
                });
            }
        }
        if current.is_none() {
            let (column, text) = (&mapping.name, new.name().to_owned());
            cells.insert(
                0,
                Cell {
                    field: "name",
                    column,
                    text,
                },
            );
            cells.retain(|cell| !cell.text.is_empty() || !mapping.has_value_for(cell.column));
            for (column, text) in mapping.filters.iter().chain(&mapping.on_insert) {
                cells.push(Cell {
                    field: "schedule",
                    column,
                    text: text.clone(),
                });
            }
        }
        Ok(cells)
    }

    /// Refuses a value that the database took and changed, as MySQL does outside its strict mode.
    fn check_written(
        &self,
        name: &str,
        written: Option<&Schedule>,
        cells: &[Cell<'_>],
    ) -> Result<(), Error> {
        let Some(written) = written else {
            let reason = format!(
                "the column {} cannot hold {:?}, or the row would not pass the mapping's filter",
                self.mapping.name,
                shown(name)
            );
            return Err(Error::invalid("name", reason));
        };
        let cell_of = |field: ScheduleField| cells.iter().find(|cell| cell.field == field.as_str());
        let text = |field| {
            cell_of(field)
                .map(|cell| cell.text.clone())
                .unwrap_or_default()
        };
        let meant = self.mapping.schedule(name, text);
        for &field in self.mapping.columns.keys() {
            let cell = cell_of(field).filter(|cell| !cell.text.is_empty());
            let is_spoiled = matches!(written.check_defect(), Err(Error::Invalid { field: it, .. }) if it == field.as_str());
            if let Some(cell) = cell.filter(|_| is_spoiled || field.differs(written, &meant)) {
                let reason = format!("the column {} cannot hold it as it is", cell.column);
                return Err(Error::invalid(cell.field, reason));
            }
        }
        Ok(())
    }
}

/// Makes the change. If the database refuses it, the error names the field at fault.
async fn write(
    engine: &Engine,
    tx: &mut Session<'_>,
    change: Sql<'_>,
    cells: &[Cell<'_>],
) -> Result<(), Error> {
    let Err(error) = tx.execute(change).await else {
        return Ok(());
    };
    let message = error.to_string();
    let is_word_part = |c: char| c.is_alphanumeric() || c == '_';
    let is_named = |cell: &&Cell<'_>| {
        let mut words = message.split(|c| !is_word_part(c));
        words.any(|word| word.eq_ignore_ascii_case(cell.column))
            || message.contains(&format!("{:?}", cell.text))
    };
    let only = cells.first().filter(|_| cells.len() == 1);
    let field = only
        .or(cells.iter().find(is_named))
        .map_or("schedule", |cell| cell.field);
    Err(match engine.connections.fault(&error) {
        Some(Fault::Duplicate) => {
            Error::Conflict(format!("the table has such a row already: {message}"))
        }
        Some(Fault::Refused) => Error::invalid(field, format!("the table refuses it: {message}")),
        _ => error,
    })
}

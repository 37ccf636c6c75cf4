//! The columns of a user's table, and the statements that a mapping makes of them.

use super::mapping::{Mapping, as_number};
use crate::{
    Error, ScheduleField,
    store::sql::{
        dialect::DatabaseKind,
        engine::Engine,
        text::{Row, Sql, sql},
    },
};

/// A table as the database describes it.
pub(crate) struct Layout {
    database: DatabaseKind,
    /// The table's name as it was given, and as an identifier.
    table: (String, String),
    columns: Vec<Column>,
}

struct Column {
    name: String,
    sql_type: String,
    max_chars: Option<i64>,
    nullable: bool,
    has_default: bool,
}

/// A value to write, with the name under which it is refused.
pub(super) struct Cell<'a> {
    pub(super) field: &'static str,
    pub(super) column: &'a str,
    pub(super) text: String,
}

impl Column {
    fn of(row: &Row) -> Self {
        Self {
            name: row.text("name"),
            sql_type: row.text("type"),
            max_chars: row.maybe_int("max_chars"),
            nullable: row.flag("nullable"),
            has_default: row.flag("has_default"),
        }
    }

    fn is_required(&self) -> bool {
        !self.nullable && !self.has_default
    }

    fn holds_numbers(&self) -> bool {
        ["int", "bit", "bool"]
            .iter()
            .any(|it| self.sql_type.contains(it))
    }
}

impl Layout {
    /// Describes `table`, whose name may start with a schema and a dot.
    pub(super) async fn read(engine: &Engine, table: &str) -> Result<Self, Error> {
        let database = engine.connections.dialect.sql().kind;
        check_identifier(table)?;
        let (schema, name) = table
            .split_once('.')
            .map_or((None, table), |it| (Some(it.0), it.1));
        let rows = engine.read(database.describe_table(schema, name)).await?;
        if rows.is_empty() {
            let reason = "does not exist, or this user may not read it";
            return Err(Error::Setup(format!(
                "the schedule table {table:?} {reason}"
            )));
        }
        Ok(Self {
            database,
            table: (table.to_owned(), database.quoted_table(schema, name)),
            columns: rows.iter().map(Column::of).collect(),
        })
    }

    /// Selects the text of each mapped column under its field's name, and the row's `name`.
    pub(super) fn select(&self, mapping: &Mapping) -> Result<Sql<'static>, Error> {
        mapping.check()?;
        let mut texts = format!("{} AS name", self.text_of(&mapping.name)?);
        for (field, (column, _)) in &mapping.columns {
            let is_time = matches!(field, ScheduleField::StartsAt | ScheduleField::EndsAt);
            if is_time && self.database.hides_zone(&self.column(column)?.sql_type) {
                return Err(Error::Setup(format!(
                    "{field} cannot be kept in {column}, since a TIMESTAMP follows the session's \
                     zone: use a DATETIME or text"
                )));
            }
            let (text, alias) = (self.text_of(column)?, self.database.quoted(field.as_str()));
            texts += &format!(", {text} AS {alias}");
        }
        let table = &self.table.1;
        self.filtered(sql!("SELECT {texts} FROM {table} WHERE 1 = 1"), mapping)
    }

    /// Adds a row. A column with nothing to hold gets its default, if it has one.
    pub(super) fn insert(&self, cells: &[Cell<'_>]) -> Result<Sql<'static>, Error> {
        let (mut columns, mut values) = (Vec::<&Column>::new(), Sql::default());
        for cell in cells {
            let column = self.column(cell.column)?;
            let is_set = columns.iter().any(|set| set.name == column.name);
            if !is_set && (!cell.text.is_empty() || column.is_required()) {
                let comma = if columns.is_empty() { "" } else { "," };
                values = values.then(sql!("{comma}")).then(self.assigned(cell)?);
                columns.push(column);
            }
        }
        let is_unset = |column: &&Column| columns.iter().all(|set| set.name != column.name);
        if let Some(column) = self
            .columns
            .iter()
            .filter(is_unset)
            .find(|it| it.is_required())
        {
            let reason = format!(
                "a new row needs a value for the column {}: give the mapping one by `on_insert`",
                column.name
            );
            return Err(Error::invalid("schedule", reason));
        }
        let names = columns.iter().map(|it| self.database.quoted(&it.name));
        let (table, names) = (&self.table.1, Vec::from_iter(names).join(", "));
        Ok(sql!("INSERT INTO {table} ({names}) VALUES (")
            .then(values)
            .then(sql!(")")))
    }

    /// Sets at least one cell of the row whose name is stored as `name`.
    pub(super) fn update(
        &self,
        mapping: &Mapping,
        name: &str,
        cells: &[Cell<'_>],
    ) -> Result<Sql<'static>, Error> {
        let table = &self.table.1;
        let mut update = sql!("UPDATE {table} SET");
        for (at, cell) in cells.iter().enumerate() {
            let (comma, column) = (if at == 0 { "" } else { "," }, self.quoted(cell.column)?);
            update = update
                .then(sql!("{comma} {column} ="))
                .then(self.assigned(cell)?);
        }
        self.on_row(update, mapping, name)
    }

    pub(super) fn delete(&self, mapping: &Mapping, name: &str) -> Result<Sql<'static>, Error> {
        let table = &self.table.1;
        self.on_row(sql!("DELETE FROM {table}"), mapping, name)
    }

    /// The column's own collation might take another row's name for this one.
    fn on_row(
        &self,
        change: Sql<'static>,
        mapping: &Mapping,
        name: &str,
    ) -> Result<Sql<'static>, Error> {
        let text = self.text_of(&mapping.name)?;
        let named = sql!("WHERE COALESCE({text}, '') = ?", name.to_owned());
        self.filtered(change.then(named), mapping)
    }

    fn filtered(
        &self,
        mut statement: Sql<'static>,
        mapping: &Mapping,
    ) -> Result<Sql<'static>, Error> {
        for (column, value) in &mapping.filters {
            let (name, value) = (
                self.quoted(column)?,
                self.value(self.column(column)?, value),
            );
            statement = statement.then(sql!("AND {name} =")).then(value);
        }
        Ok(statement)
    }

    fn assigned(&self, cell: &Cell<'_>) -> Result<Sql<'static>, Error> {
        let (column, chars) = (self.column(cell.column)?, cell.text.chars().count());
        let refuse = |reason| Err(Error::invalid(cell.field, reason));
        match column.max_chars {
            _ if chars == 0 && column.nullable => Ok(sql!("NULL")),
            _ if chars == 0 && column.holds_numbers() => {
                refuse(format!("the column {} cannot be left empty", column.name))
            }
            Some(limit) if chars as i64 > limit => refuse(format!(
                "it has {chars} characters, and the column {} holds {limit}",
                column.name
            )),
            _ => Ok(self.value(column, &cell.text)),
        }
    }

    fn value(&self, column: &Column, text: &str) -> Sql<'static> {
        let text = if column.holds_numbers() {
            as_number(text)
        } else {
            text
        };
        self.database.value_of(text.to_owned(), &column.sql_type)
    }

    fn text_of(&self, name: &str) -> Result<String, Error> {
        Ok(self
            .database
            .text_of(&self.quoted(name)?, &self.column(name)?.sql_type))
    }

    fn quoted(&self, name: &str) -> Result<String, Error> {
        Ok(self.database.quoted(&self.column(name)?.name))
    }

    /// The column with exactly this name, or else with the name in another case.
    fn column(&self, name: &str) -> Result<&Column, Error> {
        let exact = self.columns.iter().find(|it| it.name == name);
        let alike = || {
            self.columns
                .iter()
                .find(|it| it.name.eq_ignore_ascii_case(name))
        };
        let Some(column) = exact.or_else(alike) else {
            let names = Vec::from_iter(self.columns.iter().map(|it| it.name.as_str()));
            return Err(Error::Setup(format!(
                "the schedule table {:?} has no column {name:?}: it has {}",
                self.table.0,
                names.join(", ")
            )));
        };
        check_identifier(&column.name)?;
        check_identifier(&column.sql_type).map(|()| column)
    }
}

/// In a statement's text, `?` and the private-use characters stand for arguments and fragments.
fn check_identifier(name: &str) -> Result<(), Error> {
    match name
        .chars()
        .find(|c| matches!(c, '?' | '\0' | '\u{e000}'..='\u{f8ff}'))
    {
        Some(found) => Err(Error::Setup(format!(
            "the name {name:?} cannot be used in a schedule table, since it holds {found:?}"
        ))),
        None => Ok(()),
    }
}

//! Reading the versions of the server and of the schema.

use super::{damage, migrations::VERSION};
use crate::{
    Error,
    store::sql::{
        connection::{Connections, Session},
        dialect::missing_schema,
        text::{Sql, sql},
    },
};

/// Over `taskwheel_migrations`, the oldest version whose release may use the schema. A migration
/// that only adds lets earlier releases go on, as a rolling deploy needs.
pub(crate) const USABLE_FROM: &str = "MAX(COALESCE(usable_from, version))";

/// Fails unless the server and the schema are usable, and answers with what the server says of itself.
pub(crate) async fn check(connections: &Connections) -> Result<String, Error> {
    let (server, found) = inspect(connections).await?;
    if found == 0 {
        return Err(missing_schema("there is no table taskwheel_migrations"));
    } else if found < VERSION {
        return Err(Error::Schema(format!(
            "the database has version {found} of taskwheel's schema, and this release needs \
             version {VERSION}: call `migrate()`, run `taskwheel migrate`, or apply the SQL from \
             `taskwheel migrate --print --from {found}`"
        )));
    }
    match damage::find(connections, found).await? {
        Some(damage) => Err(Error::Schema(format!(
            "{}; to mend that, call `migrate()` or run `taskwheel migrate`",
            damage.description
        ))),
        None => damage::check_rights(connections).await.map(|()| server),
    }
}

/// Checks the server, and answers with what it says of itself and with the schema's version.
pub(super) async fn inspect(connections: &Connections) -> Result<(String, usize), Error> {
    let dialect = connections.dialect;
    let inspect = || async {
        if dialect.sql().single_writer {
            connections.keep_alive().await?;
        }
        let mut session = connections.reader().await?;
        let server = Sql::new(dialect.sql().server_version, Vec::new());
        let server = session.fetch_one(server).await?.text("server");
        dialect.check_server(&server)?;
        Ok((server, stored_version(&mut session).await?))
    };
    connections.retry(inspect).await
}

/// The schema's version, or 0 if there is none. It fails for a version that is too new.
pub(super) async fn stored_version(session: &mut Session<'_>) -> Result<usize, Error> {
    let has_schema = Sql::new(session.dialect.sql().has_schema, Vec::new());
    if !session.fetch_one(has_schema).await?.flag("found") {
        return Ok(0);
    }
    read_version(session).await
}

/// The version of a schema that exists. It fails for a version that is too new.
pub(crate) async fn read_version(session: &mut Session<'_>) -> Result<usize, Error> {
    let versions = sql!(
        "SELECT MAX(version) AS version, {USABLE_FROM} AS usable_from FROM taskwheel_migrations"
    );
    let row = session.fetch_one(versions).await?;
    let found = row.size("version");
    if row.size("usable_from") > VERSION {
        return Err(Error::Schema(format!(
            "the database has version {found} of taskwheel's schema, and this release knows \
             only up to version {VERSION}: upgrade taskwheel"
        )));
    }
    Ok(found)
}

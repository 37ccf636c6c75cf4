//! A database that a release wrote stays whole under every later one.
//!
//! Each release has a folder of dumps. To release a version, write its dumps with the command
//! below, add it to [`RELEASES`], and add its files to `SHA256SUMS`, which CI checks. A dump
//! begins with the release's migrations, so its checksum pins those too.
//!
//! ```text
//! TASKWHEEL_WRITE_RELEASE=1 scripts/with-databases \
//!     cargo test --all-features --test stores -- --include-ignored a_dump_made_now
//! ```

mod dump;
mod sample;

use std::{env, fs, path::PathBuf};

use taskwheel::AnyStore;

use self::dump::{ROWS_HEADING, dump};
use crate::support::{Database, Server};

const RELEASES: [&str; 1] = ["0.1.0"];

sql_tests! {
    what_a_release_wrote_is_whole: [sqlite, postgres, mysql, mariadb],
    a_dump_made_now_is_whole: [sqlite, postgres, mysql],
}

fn folder(release: &str) -> PathBuf {
    PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "tests/stores/releases", release])
}

fn file_name(server: Server) -> &'static str {
    match server {
        Server::Sqlite => "sqlite.sql",
        Server::Postgres | Server::PgBouncer => "postgres.sql",
        Server::MySql | Server::MariaDb => "mysql.sql",
    }
}

fn read(release: &str, server: Server) -> String {
    fs::read_to_string(folder(release).join(file_name(server))).unwrap()
}

async fn assert_restores(server: Server, dump: &str) {
    let database = Database::fresh(server).await;
    database.run_script(dump).await;
    sample::assert_whole(&database.store().await).await;
}

async fn what_a_release_wrote_is_whole(database: &Database) {
    for release in RELEASES {
        assert_restores(database.server(), &read(release, database.server())).await;
    }
}

async fn a_dump_made_now_is_whole(database: &Database) {
    let store = database.store().await;
    sample::write(&store).await;
    let dump = dump(database, &store).await;
    assert_restores(database.server(), &dump).await;
    if env::var_os("TASKWHEEL_WRITE_RELEASE").is_some() {
        let version = env!("CARGO_PKG_VERSION");
        let is_released = RELEASES.contains(&version);
        assert!(!is_released, "{version} is released, so its dumps stay");
        fs::create_dir_all(folder(version)).unwrap();
        fs::write(folder(version).join(file_name(database.server())), dump).unwrap();
    }
}

#[test]
fn no_migration_changes_once_it_is_released() {
    for (server, scheme) in [
        (Server::Sqlite, "sqlite:"),
        (Server::Postgres, "postgres:"),
        (Server::MySql, "mysql:"),
    ] {
        for release in RELEASES {
            let dump = read(release, server);
            let (released, _) = dump.split_once(ROWS_HEADING).unwrap();
            let migrations = AnyStore::migration_sql(scheme).unwrap();
            assert!(
                migrations.starts_with(released),
                "the {server:?} schema of {release} has changed: add a migration instead"
            );
        }
    }
}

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
mod version_1;
mod version_2;

use std::{env, fs, path::PathBuf};

use taskwheel::AnyStore;

use self::dump::{ROWS_HEADING, dump};
use crate::support::{Database, Server};

/// Each release, and the version of its schema.
const RELEASES: [(&str, u32); 2] = [("0.1.0", 1), ("0.2.0", 2)];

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

async fn assert_restores(server: Server, dump: &str, version: u32) {
    let database = Database::fresh(server).await;
    database.run_script(dump).await;
    let store = database.store().await;
    version_1::assert_whole(&store).await;
    if version >= 2 {
        version_2::assert_whole(&store).await;
    }
}

async fn what_a_release_wrote_is_whole(database: &Database) {
    for (release, version) in RELEASES {
        assert_restores(
            database.server(),
            &read(release, database.server()),
            version,
        )
        .await;
    }
}

async fn a_dump_made_now_is_whole(database: &Database) {
    let store = database.store().await;
    // The consumer of this sample would recover the running task of the other.
    version_2::write(&store).await;
    version_1::write(&store).await;
    let dump = dump(database, &store).await;
    assert_restores(database.server(), &dump, 2).await;
    if env::var_os("TASKWHEEL_WRITE_RELEASE").is_some() {
        let version = env!("CARGO_PKG_VERSION");
        let is_released = RELEASES.iter().any(|&(release, _)| release == version);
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
        for (release, _) in RELEASES {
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

//! A database that a release wrote stays whole under every later one.
//!
//! Each release has a folder of dumps. While its schema may still change, write them again with
//! the command in [`REWRITE`].

mod dump;
mod sample;

use std::{env, fs, path::PathBuf};

use taskwheel::AnyStore;

use self::dump::{ROWS_HEADING, dump};
use crate::support::{Database, Server};

const RELEASES: [&str; 1] = ["0.1.0"];
const REWRITE: &str = "TASKWHEEL_WRITE_RELEASE=0.1.0 scripts/with-databases \
    cargo test --all-features --test stores -- --include-ignored a_dump_made_now";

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

async fn assert_restores(server: Server, dump: &str) {
    let database = Database::fresh(server).await;
    database.run_script(dump).await;
    sample::assert_whole(&database.store().await).await;
}

async fn what_a_release_wrote_is_whole(database: &Database) {
    for release in RELEASES {
        let dump = fs::read_to_string(folder(release).join(file_name(database.server()))).unwrap();
        assert_restores(database.server(), &dump).await;
    }
}

async fn a_dump_made_now_is_whole(database: &Database) {
    let store = database.store().await;
    sample::write(&store).await;
    let dump = dump(database, &store).await;
    assert_restores(database.server(), &dump).await;
    if let Ok(release) = env::var("TASKWHEEL_WRITE_RELEASE") {
        fs::create_dir_all(folder(&release)).unwrap();
        fs::write(folder(&release).join(file_name(database.server())), dump).unwrap();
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
            let dump = fs::read_to_string(folder(release).join(file_name(server))).unwrap();
            let (released, _) = dump.split_once(ROWS_HEADING).unwrap();
            assert!(
                AnyStore::migration_sql(scheme)
                    .unwrap()
                    .starts_with(released),
                "the {server:?} schema of {release} has changed. Add a migration or, if that \
                 release is not out yet, run\n    {REWRITE}"
            );
        }
    }
}

//! The statements that the SQL stores send, compared with the `.sql` files in this folder.
//!
//! After a change to a statement, write the files again with the command in [`REWRITE`], and read
//! their diff. A new statement needs a step in `scenario.rs` that sends it.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod recorder;
mod scenario;

use std::{env, fs, path::Path};

use tokio::sync::Mutex;

use self::recorder::Recorder;
use crate::support::{Database, Server};

const REWRITE: &str = "TASKWHEEL_WRITE_STATEMENTS=1 scripts/with-databases \
    cargo test --all-features --test statements -- --include-ignored";
const PREAMBLE: &str = "\
-- What each operation sends, in order. The test `statements` writes and checks this file.
-- Only the line breaks differ from what is sent, and `…` stands for numbers that vary.
";

macro_rules! statements_test {
    ([$($attribute:tt)*] $name:ident $server:ident ()) => {
        #[tokio::test]
        $($attribute)*
        async fn $name() {
            assert_statements_are_those_on_file(Server::$server).await;
        }
    };
}
on_server! { sqlite, statements_test!() }
on_server! { postgres, statements_test!() }
on_server! { mysql, statements_test!() }

async fn assert_statements_are_those_on_file(server: Server) {
    // The log is global, since SQLite writes to it from threads of its own. So tests take turns.
    static TURN: Mutex<()> = Mutex::const_new(());
    let _turn = TURN.lock().await;
    let database = Database::fresh(server).await;
    let mut recorder = Recorder::start(&database);
    scenario::run(&database, &mut recorder).await;
    let sent = format!("{PREAMBLE}{}", recorder.text());

    let name = format!("tests/statements/{server:?}.sql").to_lowercase();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name);
    if env::var_os("TASKWHEEL_WRITE_STATEMENTS").is_some() {
        return fs::write(path, sent).unwrap();
    }
    let on_file = fs::read_to_string(path).unwrap();
    let alike = sent.lines().zip(on_file.lines());
    let alike = alike.take_while(|(sent, on_file)| sent == on_file).count();
    assert!(
        sent.lines().eq(on_file.lines()),
        "{name} differs at line {}\non file: {}\n   sent: {}\nIf that is intended, run\n    {REWRITE}",
        alike + 1,
        on_file.lines().nth(alike).unwrap_or_default(),
        sent.lines().nth(alike).unwrap_or_default(),
    );
}

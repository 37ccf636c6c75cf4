//! Agreement with the recorded answers of Spring, Quartz and Unix cron.

use std::{fs, path::Path};

use chrono::SecondsFormat;
use taskwheel::Cron;

use crate::{fires, instant};

fn assert_every_row_agrees(file: &str, rows: usize) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared/cron")
        .join(file);
    let table = fs::read_to_string(&path).unwrap_or_else(|e| panic!("{}: {e}", path.display()));
    assert_eq!(table.lines().skip(1).count(), rows);

    let mut disagreements = Vec::new();
    for row in table.lines().skip(1) {
        let [dialect, text, zone, after, expected] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not five columns: {row}");
        };
        let answer = match Cron::parse_as(text, dialect.parse().unwrap()) {
            Ok(cron) => fires(&cron, &instant(zone, after))
                .take(5)
                .map(|fire| fire.to_utc().to_rfc3339_opts(SecondsFormat::Secs, true))
                .reduce(|list, fire| format!("{list} {fire}"))
                .unwrap_or("never".into()),
            Err(_) => "invalid".into(),
        };
        if answer != expected {
            disagreements.push(format!("{row}\n  got {answer}"));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
#[ignore = "needs the reference rows in ../shared/cron"]
fn reference_rows_agree_in_every_dialect() {
    assert_every_row_agrees("vectors.tsv", 600);
}

#[test]
#[ignore = "needs the reference rows in ../shared/cron"]
fn reference_rows_agree_across_clock_changes() {
    assert_every_row_agrees("dst.tsv", 90);
}

//! Encryption, whenever the server offers it.

use std::process::Command;

use taskwheel::{AnyStore, prelude::*};

use crate::{
    rig::OwnServer,
    support::{Server, sql},
};

own_server_tests! { a_connection_is_encrypted_unless_the_url_says_not }

async fn is_encrypted(server: Server, url: &str) -> bool {
    let store: AnyStore = taskwheel::connect(url).await.unwrap();
    store.enqueue(NewTask::new("job", ())).await.unwrap();
    let protocol = match server.is_mysql() {
        true => "SHOW SESSION STATUS LIKE 'Ssl_version'",
        false => "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    };
    sql(&store, protocol).await[0].contains("TLS")
}

async fn a_connection_is_encrypted_unless_the_url_says_not(server: Server) {
    let own = OwnServer::start_with(server, &["--tls"]).await;
    let (off, verify) = match server.is_mysql() {
        true => ("disabled", "verify_identity"),
        false => ("disable", "verify-full"),
    };
    let with_mode = |mode| format!("{}?sslmode={mode}", own.url());
    assert!(is_encrypted(server, own.url()).await);
    assert!(!is_encrypted(server, &with_mode(off)).await);

    let untrusted = taskwheel::connect(&with_mode(verify)).await.unwrap_err();
    assert!(untrusted.to_string().contains("certificate"), "{untrusted}");
    let trusted = format!(
        "{}&ssl-ca={}",
        with_mode(verify),
        own.certificate().display()
    );
    assert!(is_encrypted(server, &trusted).await);
}

/// The names of the crates that a service gets with the default features and `features`.
fn dependencies(features: &str) -> Vec<String> {
    let tree = [
        "tree",
        "--frozen",
        "--edges=normal",
        "--prefix=none",
        "--features",
        features,
    ];
    let output = Command::new(env!("CARGO")).args(tree).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let lines = String::from_utf8(output.stdout).unwrap();
    lines
        .lines()
        .map(|line| line.split(' ').next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_default_features_bring_rustls_with_its_own_provider_and_only_for_a_sql_store() {
    for (features, expected) in [("postgres", true), ("mysql", true), ("memory", false)] {
        let crates = dependencies(features);
        let has = |name| crates.iter().any(|found| found == name);
        assert_eq!(
            [has("rustls"), has("aws-lc-rs")],
            [expected; 2],
            "{features}"
        );
        assert!(!has("ring"), "{features}");
    }
}

//! URLs as other drivers write them.

use std::net::TcpListener;

use super::*;

sql_tests! {
    an_option_that_does_no_harm_is_a_warning_without_its_value: [postgres, mysql],
}

/// The error for `url`, whose `HOST` is a server that hangs up.
async fn refusal(url: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = url.replace("HOST", &listener.local_addr().unwrap().to_string());
    std::thread::spawn(move || drop(listener.accept()));
    let error = taskwheel::connect(&url).await.unwrap_err().to_string();
    assert!(!error.contains("hunter2"), "{error}");
    error
}

#[tokio::test]
async fn an_option_for_tls_a_user_or_a_schema_is_refused_with_the_spelling_that_works() {
    let postgres = [
        (
            "ssl=true",
            "`ssl` would have no effect: write `sslmode=require`",
        ),
        ("ssl", "`sslmode=require`"),
        ("SSLMode=verify-full", "`sslmode=verify-full`"),
        ("sslmode=require&sslaccept=strict", "`sslmode=verify-full`"),
        (
            "sslmode=require&sslrootcert=ca.pem",
            "`sslmode=verify-full` beside it",
        ),
        ("sslmode=require;password=hunter2", "one of disable, allow,"),
        ("channel_binding=require", "`sslmode=require`"),
        ("currentSchema=app", "`options=-csearch_path%3DSCHEMA`"),
        ("search_path=app", "`options=-csearch_path%3DSCHEMA`"),
        ("username=app&pwd=hunter2", "`postgres://USER:PASSWORD@HOST"),
    ];
    let mysql = [
        (
            "useSSL=true",
            "`useSSL` would have no effect: write `sslmode=required`",
        ),
        ("tls=skip-verify", "`sslmode=required`"),
        ("sslMode=VERIFY_CA", "`sslmode=verify_identity`"),
        ("sslmode=require", "one of disabled, preferred, required,"),
        (
            "ssl-mode=required&verifyServerCertificate=true",
            "`sslmode=verify_identity`",
        ),
        ("ssl_ca=ca.pem", "`ssl-ca=FILE`"),
        ("password=hunter2&user=app", "`mysql://USER:PASSWORD@HOST"),
        ("database=shop", "HOST/DATABASE`"),
        ("role=app", "`mysql://USER:PASSWORD@HOST"),
        ("require_secure_transport=ON", "`sslmode=required`"),
        (
            r#"ssl-mode=required&ssl={"rejectUnauthorized":true}"#,
            "`sslmode=verify_identity`",
        ),
    ];
    for (scheme, cases) in [("postgres", &postgres[..]), ("mysql", &mysql)] {
        for (options, remedy) in cases {
            let url = format!("{scheme}://HOST/app?{options}");
            assert_says(refusal(&url).await, &["invalid url", remedy]);
        }
    }
}

#[tokio::test]
async fn an_option_after_the_wrong_separator_is_refused() {
    for url in [
        "postgres://HOST/app?application_name=shop?sslmode=require",
        "postgres://HOST/app&password=hunter2",
        "mysql://HOST/app;user=app;password=hunter2",
        "mysql://HOST/app?charset=utf8mb4;useSSL=true",
        "mysql://HOST/app?useUnicode=true&amp;user=app",
    ] {
        assert_says(refusal(url).await, &["invalid url", "only `&` between"]);
    }
}

#[tokio::test]
async fn the_rest_of_a_password_is_not_quoted_as_an_option() {
    let error = refusal("postgres://app:x?ssl-hunter2=y@HOST/app").await;
    assert_says(error, &["invalid url", "part of a password"]);
}

#[tokio::test]
async fn an_option_whose_wish_is_met_anyway_is_not_refused() {
    for url in [
        "postgres://HOST/app?sslmode=require&channel_binding=require&ssl=true",
        "postgres://app:a;b=c@HOST/app?password=a;b=c",
        "postgres://HOST/app?schema=public&options[timezone]=UTC",
        "postgres://HOST/app?currentSchema=app&options=-csearch_path%3Dapp",
        "mysql://HOST/app?useSSL=false&verifyServerCertificate=false&sslMode=DISABLED",
    ] {
        assert_says(refusal(url).await, &["cannot connect"]);
    }
}

#[tokio::test]
async fn a_url_in_another_form_is_told_so_and_not_of_features() {
    for (url, cause) in [
        ("jdbc:postgresql://HOST/app?password=hunter2", "JDBC"),
        ("\"postgres://app:hunter2@HOST/app\"", "quotes"),
        (" 'mysql://app:hunter2@HOST/app'", "quotes"),
        ("DATABASE_URL=mysql://app:hunter2@HOST/app", "only a URL"),
        ("postgresql+psycopg2://app:hunter2@HOST/app", "drop the `+`"),
        ("oracle://app:hunter2@HOST/app", "must start with"),
    ] {
        let error = refusal(url).await;
        assert!(
            error.contains(cause) && !error.contains("feature"),
            "{error}"
        );
    }
}

async fn an_option_that_does_no_harm_is_a_warning_without_its_value(database: &Database) {
    let joint = if database.url().contains('?') {
        '&'
    } else {
        '?'
    };
    let url = format!(
        "{}{joint}sslpassword=hunter2&hunter2&pool_timeout=5",
        database.url()
    );
    let (store, log) = log_of(taskwheel::connect(&url)).await;
    store.unwrap().enqueue(task("a")).await.unwrap();
    assert!(!log.contains("hunter2"), "{log}");
    assert_says(
        log,
        &["`sslpassword` is unknown", "`pool_timeout` is unknown"],
    );
}

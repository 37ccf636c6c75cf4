//! Rates as people type them, and tasks as JSON.

use super::*;

#[test]
fn no_text_makes_a_rate_panic_and_each_one_reads_back() {
    let pieces = [
        "1",
        "0",
        "50",
        "999999999999999999",
        "18446744073709551615",
        ".",
        ".999999999",
        " ",
        "/",
        "s",
        "ms",
        "ns",
        "m",
        "h",
        "d",
        "y",
        "months",
        "é",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    let mut valid = 0;
    for _ in 0..20_000 {
        let period: String = (0..random.usize(..6))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        if let Ok(rate) = format!("7/{period}").parse::<Rate>() {
            assert_eq!(
                rate.to_string().parse::<Rate>().unwrap(),
                rate,
                "{period:?}"
            );
            valid += 1;
        }
    }
    assert!(valid > 500, "{valid}");
}

#[test]
fn rates_are_read_as_typed() {
    let cases = [
        ("50/s", "50/s"),
        (" 100 / 5m ", "100/5m"),
        ("1000/hour", "1000/h"),
        ("10 Per Second", "10/s"),
        ("3/10S", "3/10s"),
        ("1/day", "1/day"),
    ];
    for (text, shown) in cases {
        assert_eq!(text.parse::<Rate>().unwrap().to_string(), shown);
    }
    for text in [
        "50",
        "0/s",
        "-1/s",
        "0.5/s",
        "5/0s",
        "5/",
        "5/1ns",
        "5/2y",
        "2000000/s",
        "5/1 30s",
    ] {
        assert_has(text.parse::<Rate>().unwrap_err(), "invalid rate");
    }
}

#[tokio::test]
async fn json_keeps_every_digit_of_a_payload() {
    let (store, payload) = (
        MemoryStore::new(),
        r#"{"user":18446744073709551615,"sum":0.10}"#,
    );
    let id = enqueue(&store, NewTask::from_json("mail", payload)).await;
    let mut task = store.find_task(id).await.unwrap();
    assert_has(
        serde_json::to_string(&task).unwrap(),
        &format!(r#""payload":{payload}"#),
    );

    task.payload = "{not json".to_owned();
    assert_eq!(serde_json::to_value(&task).unwrap()["payload"], "{not json");
}

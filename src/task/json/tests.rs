use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::json;

use super::*;

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn refusal(result: Result<String, Error>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn the_depth_that_is_accepted_is_the_depth_that_can_be_read() {
    for depth in [MAX_DEPTH, MAX_DEPTH + 1] {
        let is_readable = serde_json::from_str::<serde_json::Value>(&nested(depth)).is_ok();
        assert_eq!(check("payload", &nested(depth), 1000).is_ok(), is_readable);
    }
    assert!(refusal(check("payload", &nested(100_000), 1 << 20)).contains("nests deeper"));
}

#[test]
fn brackets_in_strings_are_not_nesting() {
    let brackets = "[{".repeat(200);
    let value = ["\\", &brackets, "\"", &brackets];
    assert_eq!(
        encode("payload", &value, 1000).unwrap(),
        serde_json::json!(value).to_string()
    );
}

#[test]
fn the_limit_is_exact() {
    assert_eq!(encode("output", "abc", 5).unwrap(), r#""abc""#);
    assert_eq!(
        refusal(encode("output", "abc", 4)),
        "invalid output: it is over the limit of 4 bytes"
    );
}

#[test]
fn saved_text_loses_only_its_byte_order_mark_and_the_space_around_it() {
    let text = r#"{"b": 1.50, "a": 18446744073709551616}"#;
    assert_eq!(
        check("payload", &format!("\u{feff} {text}\r\n"), 100).unwrap(),
        text
    );
    for broken in ["", "{", "1 2", "{'a': 1}"] {
        assert!(refusal(check("payload", broken, 100)).contains("it is not JSON"));
    }
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Order {
    count: u8,
    payments: Vec<Payment>,
    by_name: HashMap<String, Option<f64>>,
    by_number: BTreeMap<u32, bool>,
    raw: Option<Box<RawValue>>,
    either: Option<Either>,
    tagged: Option<Tagged>,
    card: Option<Card>,
    #[serde(deserialize_with = "quoting")]
    note: String,
}

#[derive(Debug, Deserialize, Serialize)]
enum Payment {
    Cash,
    Tip(f32),
    Split(u8, f64),
    Transfer { fee: f64 },
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(untagged)]
enum Either {
    Number(u8),
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(tag = "type")]
enum Tagged {
    Refund { cents: u8 },
}

#[derive(Debug, Deserialize, Serialize)]
struct Card(#[serde(deserialize_with = "quoting")] String);

fn quoting<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    Err(D::Error::custom(format!(
        "invalid type: x, expected {text}"
    )))
}

#[test]
fn a_mismatch_gives_the_path_and_the_type_and_no_data() {
    let cases = [
        (json!("secret"), "expected struct Order, but found a string"),
        (
            json!({"count": "secret"}),
            "at `count`, expected u8, but found a string",
        ),
        (
            json!({"count": 4111}),
            "at `count`, invalid value, expected u8",
        ),
        (
            json!({"count": 0.4111}),
            "at `count`, expected u8, but found a floating-point",
        ),
        (
            json!({"secret": 1}),
            "unknown field, expected one of [\"count\", ",
        ),
        (
            json!({"payments": ["Cash", "secret"]}),
            "at `payments[1]`, unknown variant, expected",
        ),
        (
            json!({"payments": [{"secret": 1}]}),
            "at `payments[0]`, unknown variant, expected",
        ),
        (
            json!({"payments": [{"Tip": "secret"}]}),
            "at `payments[0].Tip`, expected f32",
        ),
        (
            json!({"payments": [{"Split": [4111, 1]}]}),
            "at `payments[0].Split[0]`, invalid value",
        ),
        (
            json!({"payments": [{"Split": [1, 1, 4111]}]}),
            "at `payments[0].Split`, invalid length 3",
        ),
        (
            json!({"payments": [{"Transfer": {}}]}),
            "at `payments[0].Transfer`, missing field `fee`",
        ),
        (
            json!({"by_name": {"secret": "secret"}}),
            "at `by_name.*`, expected f64",
        ),
        (
            json!({"by_number": {"secret": true}}),
            "at `by_number`, expected u32",
        ),
        (
            json!({"by_number": {"4111": 4111}}),
            "at `by_number.*`, expected a boolean",
        ),
        (
            json!({"raw": ["secret"], "tagged": {"type": "secret"}}),
            "at `tagged.*`, unknown variant",
        ),
        (
            json!({"tagged": {"type": "Refund", "cents": "secret"}}),
            "at `tagged`, expected u8",
        ),
        (json!({"either": "secret"}), "::Either>`"),
        (json!({"card": "secret"}), "at `card`, expected a valid `"),
        (
            json!({"note": "secret"}),
            "at `note`, the value is not valid",
        ),
    ];
    for (value, expected) in cases {
        let error = decode::<Order>(&value.to_string()).unwrap_err();
        let said = format!("{error} {error:?}");
        assert!(matches!(error, DecodeError::Mismatch(_)), "{said}");
        assert!(said.contains(expected), "{value}: {said}");
        assert!(!said.contains("secret") && !said.contains("4111"), "{said}");
    }
}

#[test]
fn text_that_is_not_json_is_told_apart_even_after_a_mismatch() {
    let error = decode::<Order>(r#"{"count": "secret", secret"#).unwrap_err();
    assert_eq!(
        error.to_string(),
        "it is not JSON: key must be a string at line 1 column 21"
    );
}

#[test]
fn infinity_and_nan_are_refused_with_their_path() {
    let paying = |payment| Order {
        payments: vec![Payment::Cash, payment],
        ..Order::default()
    };
    for bad in [f64::INFINITY, f64::NEG_INFINITY, f64::NAN] {
        let by_name = HashMap::from([("secret".to_owned(), Some(bad))]);
        for (order, path) in [
            (paying(Payment::Tip(bad as f32)), "payments[1].Tip"),
            (paying(Payment::Split(1, bad)), "payments[1].Split[1]"),
            (
                paying(Payment::Transfer { fee: bad }),
                "payments[1].Transfer.fee",
            ),
            (
                Order {
                    by_name,
                    ..Order::default()
                },
                "by_name.*",
            ),
        ] {
            assert_eq!(
                refusal(encode("output", &order, 1000)),
                format!("invalid output: at `{path}`, {bad} is a number that JSON cannot hold")
            );
        }
        assert!(refusal(encode("payload", &Some(bad), 10)).contains("JSON cannot hold"));
    }
}

#[test]
fn other_values_are_written_as_serde_json_writes_them() {
    let order = Order {
        payments: vec![
            Payment::Tip(0.1),
            Payment::Split(1, f64::MAX),
            Payment::Transfer { fee: -0.0 },
        ],
        by_number: BTreeMap::from([(1, true)]),
        raw: RawValue::from_string("[1.50]".to_owned()).ok(),
        tagged: Some(Tagged::Refund { cents: 1 }),
        card: Some(Card("é".to_owned())),
        ..Order::default()
    };
    let value = (order, u128::MAX, 'c', (), chrono::DateTime::UNIX_EPOCH);
    assert_eq!(
        encode("payload", &value, 1000).unwrap(),
        serde_json::to_string(&value).unwrap()
    );
}

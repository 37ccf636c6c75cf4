//! What is kept of a message that could not become a task.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Message;

/// The JSON of a payload with an empty source, id and body, at its longest.
const EMPTY_PAYLOAD: &str = r#"{"source":"","id":null,"is_cut":false,"fields":[],"body":[]}"#;
/// The JSON of a field with an empty name and value.
const EMPTY_FIELD: &str = r#"["",""],"#;
/// The most JSON that one byte takes as a number in a list.
const LISTED_BYTE: &str = "255,";

/// The payload of the failed task that an [`Intake`](super::Intake) stores for a message that it
/// could not map or store. The task's error is the reason.
///
/// Text is kept as a JSON string, and other bytes as a list of numbers.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RejectedMessage {
    source: String,
    id: Option<String>,
    is_cut: bool,
    fields: Vec<(String, Content)>,
    body: Content,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Bytes(Vec<u8>),
}

impl RejectedMessage {
    /// The kind of these tasks.
    pub const KIND: &'static str = "taskwheel:intake";

    /// Keeps as much of `message` as fits a payload of `limit` bytes. The source and the id are
    /// kept whatever the limit.
    pub(super) fn new(source: &str, message: &Message, limit: usize) -> Self {
        let names = source
            .chars()
            .chain(message.id().unwrap_or_default().chars());
        let fixed = EMPTY_PAYLOAD.len() + names.map(json_bytes).sum::<usize>();
        let mut room = Room {
            left: limit.saturating_sub(fixed),
            is_cut: false,
        };
        // The fields leave the body at least half of the room, if it has a use for that.
        let reserved = message.body().len().min(room.left / 2);
        room.left -= reserved;
        let fields = message.fields().map_while(|field| room.field(field));
        let fields = fields.collect();
        room.left += reserved;
        let body = room.content(message.body());
        Self {
            source: source.to_owned(),
            id: message.id().map(str::to_owned),
            is_cut: room.is_cut,
            fields,
            body,
        }
    }

    /// The [name](super::MessageSource::name) of the source that it came from.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether some of the body or the fields is missing, since the store would not take it all.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// The message, or what is left of it if it [is cut](Self::is_cut).
    pub fn message(&self) -> Message {
        let message = Message::new(self.body.bytes()).with_id(self.id.as_deref().unwrap_or(""));
        self.fields.iter().fold(message, |message, (name, value)| {
            message.with_field(name, value.bytes())
        })
    }
}

impl fmt::Debug for RejectedMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RejectedMessage")
            .field("source", &self.source)
            .field("id", &self.id)
            .field("is_cut", &self.is_cut)
            .finish_non_exhaustive()
    }
}

impl Content {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// The bytes of JSON that a payload still has room for, and whether anything was left out.
struct Room {
    left: usize,
    is_cut: bool,
}

impl Room {
    fn take(&mut self, bytes: usize) -> bool {
        let left = self.left.checked_sub(bytes);
        self.left = left.unwrap_or(self.left);
        self.is_cut |= left.is_none();
        left.is_some()
    }

    fn field(&mut self, (name, value): (&str, &[u8])) -> Option<(String, Content)> {
        let frame = EMPTY_FIELD.len() + name.chars().map(json_bytes).sum::<usize>();
        self.take(frame)
            .then(|| (name.to_owned(), self.content(value)))
    }

    fn content(&mut self, bytes: &[u8]) -> Content {
        if let Ok(text) = str::from_utf8(bytes) {
            let kept = text.chars().take_while(|&next| self.take(json_bytes(next)));
            return Content::Text(kept.collect());
        }
        let kept = bytes.iter().take_while(|_| self.take(LISTED_BYTE.len()));
        Content::Bytes(kept.copied().collect())
    }
}

/// The bytes that a character takes in a JSON string.
fn json_bytes(character: char) -> usize {
    match character {
        '"' | '\\' | '\u{8}' | '\u{c}' | '\n' | '\r' | '\t' => 2,
        ..' ' => r"\u0000".len(),
        _ => character.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn some_bytes(random: &mut fastrand::Rng) -> Vec<u8> {
        let pieces: [&[u8]; _] = [b"a", b"\"", b"\n", b"\0", b"\x7f", "错".as_bytes(), b"\xff"];
        let pieces = &pieces[..random.usize(1..=pieces.len())];
        let count = random.usize(..120);
        let piece = |_| pieces[random.usize(..pieces.len())];
        (0..count).flat_map(piece).copied().collect()
    }

    #[test]
    fn any_message_fits_the_limit_and_is_whole_unless_it_says_that_it_is_cut() {
        let (mut random, mut cut) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let mut message = Message::new(some_bytes(&mut random)).with_id("1\n");
            for name in ["", "a\"", "b"].iter().take(random.usize(..4)) {
                message = message.with_field(*name, some_bytes(&mut random));
            }
            let limit = random.usize(80..1000);
            let json = serde_json::to_string(&RejectedMessage::new("or\"ders", &message, limit));
            let json = json.unwrap();
            assert!(json.len() <= limit, "{json} is over {limit}");
            let kept: RejectedMessage = serde_json::from_str(&json).unwrap();
            assert_eq!(kept.is_cut(), kept.message() != message, "{json}");
            assert!(message.body().starts_with(kept.message().body()));
            cut += usize::from(kept.is_cut());
        }
        assert!((200..1800).contains(&cut), "{cut} were cut");
    }
}

//! How long each piece of text may be, and what it may hold.

use std::fmt::{self, Write};

use crate::Error;

pub(crate) const NAME_BYTES: usize = 128;
pub(crate) const KEY_BYTES: usize = 512;
pub(crate) const DEFAULT_PAYLOAD_BYTES: usize = 1 << 20;
/// No store's own payload limit can be raised past this.
pub(crate) const PAYLOAD_BYTES: usize = 64 << 20;
pub(crate) const METADATA_BYTES: usize = 4 << 10;
pub(crate) const CHECKPOINT_BYTES: usize = 64 << 10;
pub(crate) const OUTPUT_BYTES: usize = 64 << 10;
/// The value of a step or a signal.
pub(crate) const STEP_BYTES: usize = 64 << 10;
/// The values of all the steps of a task, which a run reads at once.
pub(crate) const WORKFLOW_BYTES: usize = 16 << 20;
pub(crate) const MAX_STEPS: usize = 10_000;
/// The children of one spawn, and their payloads.
pub(crate) const MAX_CHILDREN: usize = 250_000;
pub(crate) const CHILDREN_BYTES: usize = 64 << 20;
pub(crate) const MAX_ANCESTOR_LINES: usize = 100;
pub(crate) const OUTPUTS_PER_PAGE: usize = 1000;
pub(crate) const MAX_DEPENDENCIES: usize = 1000;
pub(crate) const MAX_SHARDS: u32 = 1000;
pub(crate) const ERROR_BYTES: usize = 8 << 10;
/// The most that every database's integer column holds.
pub(crate) const MAX_COUNT: u32 = i32::MAX as u32;

pub(crate) fn check_size(field: &'static str, bytes: usize, limit: usize) -> Result<(), Error> {
    if bytes <= limit {
        return Ok(());
    }
    let reason = format!("it has {bytes} bytes, and the limit is {limit}");
    Err(Error::invalid(field, reason))
}

/// Text that every store can hold: PostgreSQL refuses NUL.
pub(crate) fn check_text(field: &'static str, text: &str, limit: usize) -> Result<(), Error> {
    check_size(field, text.len(), limit)?;
    if text.contains('\0') {
        return Err(Error::invalid(field, "it holds a NUL character"));
    }
    Ok(())
}

pub(crate) fn check_key(field: &'static str, key: &str) -> Result<(), Error> {
    if key.is_empty() {
        return Err(Error::invalid(field, "it is empty"));
    }
    check_text(field, key, KEY_BYTES)
}

/// A kind or a schedule's name. An unseen character would make it match nothing, in silence.
pub(crate) fn check_name(field: &'static str, name: &str) -> Result<(), Error> {
    check_size(field, name.len(), NAME_BYTES)?;
    let reason = if name.is_empty() {
        "it is empty".to_owned()
    } else if name.trim() != name {
        format!("{name:?} starts or ends with a space")
    } else if name.contains(char::is_control) {
        format!("{name:?} holds a control character")
    } else {
        return Ok(());
    };
    Err(Error::invalid(field, reason))
}

pub(crate) fn check_count(field: &'static str, count: u32) -> Result<(), Error> {
    if (1..=MAX_COUNT).contains(&count) {
        return Ok(());
    }
    let reason = format!("{count} is not between 1 and {MAX_COUNT}");
    Err(Error::invalid(field, reason))
}

/// `message` as every store can hold it: without NUL, and in at most `limit` bytes.
pub(crate) fn cut(message: impl fmt::Display, limit: usize) -> String {
    let mut bounded = Bounded {
        text: String::new(),
        limit,
    };
    // An error only says that the limit was reached, and stops the formatting there.
    let _ = write!(bounded, "{message}");
    let mut text = bounded.text.replace('\0', "\u{fffd}");
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit - '…'.len_utf8()));
        text.push('…');
    }
    text
}

/// Takes text until it holds more than `limit` bytes.
struct Bounded {
    text: String,
    limit: usize,
}

impl Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let room = (self.limit + 1).saturating_sub(self.text.len());
        self.text.push_str(&piece[..piece.ceil_char_boundary(room)]);
        if self.text.len() > self.limit {
            return Err(fmt::Error);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_only_when_it_is_over_the_limit() {
        assert_eq!(cut("12345678", 8), "12345678");
        assert_eq!(cut("123456789", 8), "12345…");
    }

    #[test]
    fn a_cut_keeps_whole_characters_and_no_nul_within_every_limit() {
        let text = "a\0é错🎉".repeat(5);
        let clean = text.replace('\0', "\u{fffd}");
        for limit in 3..clean.len() {
            let cut = cut(&text, limit);
            assert!(
                (limit - 3..=limit).contains(&cut.len()),
                "{cut:?} in {limit}"
            );
            assert!(clean.starts_with(cut.strip_suffix('…').unwrap()));
        }
        assert_eq!(cut(&text, clean.len()), clean);
    }

    #[test]
    fn an_endless_message_is_cut_too() {
        let endless =
            fmt::from_fn(|f| std::iter::repeat("ab").try_for_each(|piece| f.write_str(piece)));
        assert_eq!(cut(endless, 8), "ababa…");
    }
}

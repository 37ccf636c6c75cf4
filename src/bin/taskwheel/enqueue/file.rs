//! Reading tasks from JSON Lines.

use std::{
    fs::File,
    io::{self, BufReader, Bytes, Read},
    iter::Peekable,
    path::Path,
};

use taskwheel::NewTask;

use super::{draft::Draft, progress};
use crate::failure::{Failure, Outcome};

/// Room for the largest payload and every other field.
const LINE_BYTES: usize = 2 << 20;

/// Every task in the file, or the first mistake.
pub(super) fn read(path: &Path) -> Outcome<Vec<NewTask>> {
    if path == "-" {
        let bar = progress(None, "Reading {bytes}");
        return read_lines("stdin", bar.wrap_read(io::stdin()));
    }
    let name = path.display().to_string();
    let file = File::open(path)
        .map_err(|error| Failure::failed(format_args!("cannot read {name}: {error}")))?;
    let size = file.metadata().ok().map(|file| file.len());
    let bar = progress(size, "Reading    {wide_bar} {bytes}/{total_bytes}");
    read_lines(&name, bar.wrap_read(file))
}

fn read_lines(name: &str, input: impl Read) -> Outcome<Vec<NewTask>> {
    let (mut input, mut line, mut tasks) = (
        BufReader::new(input).bytes().peekable(),
        Vec::new(),
        Vec::new(),
    );
    for number in 1_u64.. {
        let refuse = |reason| {
            Failure::failed(format_args!(
                "{name}, line {number}: {reason}; nothing was enqueued"
            ))
        };
        match next_line(&mut input, &mut line) {
            Ok(false) => break,
            Ok(true) => tasks.extend(parse(&line).map_err(refuse)?),
            Err(error) => return Err(refuse(error.to_string())),
        }
    }
    Ok(tasks)
}

/// Reads up to LF, CRLF or CR, and answers whether there was a line.
fn next_line(input: &mut Peekable<Bytes<impl Read>>, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    while let Some(byte) = input.next().transpose()? {
        match byte {
            b'\r' if matches!(input.peek(), Some(Ok(b'\n'))) => {}
            b'\r' | b'\n' => return Ok(true),
            _ if line.len() < LINE_BYTES => line.push(byte),
            _ => {
                return Err(io::Error::other(format!(
                    "it is over the limit of {LINE_BYTES} bytes"
                )));
            }
        }
    }
    Ok(!line.is_empty())
}

/// `None` for a blank line.
fn parse(line: &[u8]) -> Result<Option<NewTask>, String> {
    let line = str::from_utf8(line).map_err(|_| "it is not UTF-8: save the file as UTF-8")?;
    // Files that were joined have a byte-order mark each.
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.is_empty() {
        return Ok(None);
    }
    // serde would fill a struct from an array too, by position.
    if line.starts_with('[') {
        return Err(not_an_object("`jq -c '.[]'` turns an array into lines"));
    } else if !line.starts_with('{') {
        return Err(not_an_object("it does not start with {"));
    }
    let mut reader = serde_json::Deserializer::from_str(line);
    let draft: Draft = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let (path, error) = (error.path().to_string(), error.into_inner());
        match (error.is_data(), &*path) {
            (true, ".") => within_line(&error),
            (true, field) => format!("invalid {field}: {}", within_line(&error)),
            (false, _) => not_an_object(&within_line(&error)),
        }
    })?;
    reader
        .end()
        .map_err(|error| not_an_object(&within_line(&error)))?;
    draft
        .into_task()
        .map(Some)
        .map_err(|error| error.to_string())
}

fn not_an_object(reason: &str) -> String {
    format!("each line must be one whole JSON object ({reason})")
}

/// The parser saw one line alone, so its own line number would mislead.
fn within_line(error: &serde_json::Error) -> String {
    let message = error
        .to_string()
        .replace(" at line 1 column ", " at column ");
    taskwheel::frontend::text::excerpt(&message)
}

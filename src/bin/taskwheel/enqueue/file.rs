//! Reading tasks from JSON Lines.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Bytes, Read, Seek, Write},
    iter::Peekable,
    path::Path,
};

use taskwheel::{BoxError, Error, NewTask, frontend::Draft};

use super::progress;
use crate::{
    failure::{Failure, Outcome},
    output,
};

/// Room for the largest payload and every other field.
const LINE_BYTES: usize = 2 << 20;
/// A part ends at either of these. It is all of the file that is in memory at once.
const PART_TASKS: usize = 10_000;
const PART_BYTES: usize = 8 << 20;

/// Makes the task of a line, or says why the line is invalid.
type Convert = Box<dyn Fn(Draft) -> Result<NewTask, Error> + Send>;

/// A temporary copy of a file in which every line is valid. A pipe cannot be read twice, and a
/// file could change between its check and its use.
pub(super) struct CheckedFile {
    copy: Lines<File>,
    convert: Convert,
    tasks_left: u64,
    /// The line number of each task of the latest part.
    part_lines: Vec<u64>,
}

impl CheckedFile {
    /// Reads the whole file, and fails at its first mistake.
    pub(super) fn read(path: &Path, convert: Convert) -> Outcome<Self> {
        if path == "-" {
            let bar = progress(None, "Reading {bytes}");
            return Self::check("stdin", bar.wrap_read(io::stdin()), convert);
        }
        let name = path.display().to_string();
        let file = File::open(path)
            .map_err(|error| Failure::failed(format_args!("cannot read {name}: {error}")))?;
        let size = file.metadata().ok().map(|file| file.len());
        let bar = progress(size, "Reading    {wide_bar} {bytes}/{total_bytes}");
        Self::check(&name, bar.wrap_read(file), convert)
    }

    fn check(name: &str, input: impl Read, convert: Convert) -> Outcome<Self> {
        let cannot_copy = |error: io::Error| {
            Failure::failed(format_args!(
                "cannot copy {name} to a temporary file ({error}): set TMPDIR to a folder with \
                 room for it; nothing was enqueued"
            ))
        };
        let mut copy = BufWriter::new(tempfile::tempfile().map_err(cannot_copy)?);
        let (mut lines, mut tasks_left) = (Lines::new(input), 0);
        loop {
            let number = lines.count + 1;
            let refuse = |reason| {
                Failure::failed(format_args!(
                    "{name}, line {number}: {reason}; nothing was enqueued"
                ))
            };
            let Some(line) = lines.next().map_err(|error| refuse(error.to_string()))? else {
                break;
            };
            tasks_left += u64::from(parse(line, &convert).map_err(refuse)?.is_some());
            let copied = copy.write_all(line).and_then(|()| copy.write_all(b"\n"));
            copied.map_err(cannot_copy)?;
        }
        copy.rewind().map_err(cannot_copy)?;
        let copy = Lines::new(copy.into_parts().0);
        if tasks_left == 0 {
            output::note("the file holds no task");
        }
        Ok(Self {
            copy,
            convert,
            tasks_left,
            part_lines: Vec::new(),
        })
    }

    pub(super) fn tasks_left(&self) -> u64 {
        self.tasks_left
    }

    /// How many lines the parts so far came from, blank ones included.
    pub(super) fn lines_read(&self) -> u64 {
        self.copy.count
    }

    pub(super) fn next_part(&mut self) -> Result<Vec<NewTask>, BoxError> {
        let (mut tasks, mut bytes) = (Vec::new(), 0);
        self.part_lines.clear();
        while tasks.len() < PART_TASKS
            && bytes < PART_BYTES
            && let Some(task) = self.next_task()?
        {
            tasks.push(task);
            self.part_lines.push(self.copy.count);
            bytes += self.copy.line.len();
        }
        Ok(tasks)
    }

    /// Names the line, if `error` refuses one task of the latest part.
    pub(super) fn locate(&self, mut error: Error) -> BoxError {
        let line = match (&mut error, &self.part_lines[..]) {
            (Error::Invalid { index: None, .. }, [only]) => Some(only),
            (Error::Invalid { index, .. }, lines) => index.take().and_then(|at| lines.get(at)),
            _ => None,
        };
        match line {
            Some(line) => format!("line {line}: {error}").into(),
            None => error.into(),
        }
    }

    pub(super) fn next_task(&mut self) -> Result<Option<NewTask>, BoxError> {
        while self.tasks_left > 0 {
            let line = self.copy.next()?.ok_or("the temporary copy is cut short")?;
            if let Some(task) = parse(line, &self.convert)? {
                self.tasks_left -= 1;
                return Ok(Some(task));
            }
        }
        Ok(None)
    }
}

/// Lines that end in LF, CRLF or CR.
struct Lines<R: Read> {
    input: Peekable<Bytes<BufReader<R>>>,
    line: Vec<u8>,
    /// How many have been read.
    count: u64,
}

impl<R: Read> Lines<R> {
    fn new(input: R) -> Self {
        Self {
            input: BufReader::new(input).bytes().peekable(),
            line: Vec::new(),
            count: 0,
        }
    }

    fn next(&mut self) -> io::Result<Option<&[u8]>> {
        if self.input.peek().is_none() {
            return Ok(None);
        }
        self.line.clear();
        while let Some(byte) = self.input.next().transpose()? {
            match byte {
                b'\r' if matches!(self.input.peek(), Some(Ok(b'\n'))) => {}
                b'\r' | b'\n' => break,
                _ if self.line.len() < LINE_BYTES => self.line.push(byte),
                _ => {
                    return Err(io::Error::other(format!(
                        "it is over the limit of {LINE_BYTES} bytes"
                    )));
                }
            }
        }
        self.count += 1;
        Ok(Some(&self.line))
    }
}

/// `None` for a blank line.
fn parse(line: &[u8], convert: &Convert) -> Result<Option<NewTask>, String> {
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
            (false, _) if is_at_non_finite(line, &error) => not_an_object(&format!(
                "JSON has no NaN or Infinity: write null at column {}",
                error.column()
            )),
            (false, _) => not_an_object(&within_line(&error)),
        }
    })?;
    reader
        .end()
        .map_err(|error| not_an_object(&within_line(&error)))?;
    convert(draft).map(Some).map_err(|error| error.to_string())
}

/// Python's `json` writes these for a missing or endless number.
fn is_at_non_finite(line: &str, error: &serde_json::Error) -> bool {
    let rest = line.get(error.column().saturating_sub(1)..);
    rest.is_some_and(|rest| rest.starts_with("NaN") || rest.starts_with("Infinity"))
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

//! AMQP's strings, tables and properties, as bytes. No I/O.

use serde_json::Value;

use super::Message;

/// The deepest that lists and tables are read, so that no header can overflow the stack.
const DEPTH: usize = 32;

/// The caller has checked that `text` has at most 255 bytes.
pub(super) fn short(text: &str) -> Vec<u8> {
    [&[text.len() as u8], text.as_bytes()].concat()
}

pub(super) fn long(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// Each entry is a name, the letter of a type, and a value.
pub(super) fn table(entries: &[(&str, u8, &[u8])]) -> Vec<u8> {
    let entries = entries.iter();
    let entries =
        entries.flat_map(|&(name, kind, value)| [&short(name)[..], &[kind], value].concat());
    long(&Vec::from_iter(entries))
}

/// The tag and the message of a delivery, from the arguments of its method and its header frame.
pub(super) fn message(arguments: &[u8], header: &[u8], body: Vec<u8>) -> Option<(u64, Message)> {
    let mut input = Input(arguments);
    let (_consumer, tag) = (input.short()?, u64::from_be_bytes(input.array()?));
    let (_redelivered, _exchange) = (input.take(1)?, input.short()?);
    let mut message = Message::new(body).with_field("amqp.routing_key", input.short()?);

    let mut input = Input(header);
    input.bytes_of_body()?;
    let (flags, mut headers) = (input.u16()?, &[][..]);
    // Each bit from the highest down says whether a property follows. The later ones are not used.
    for bit in (5..16_u8).rev().filter(|&bit| flags & (1_u16 << bit) != 0) {
        match bit {
            15 => message = message.with_field("amqp.content_type", input.short()?),
            13 => headers = input.long()?,
            12 | 11 => _ = input.take(1)?,
            10 => message = message.with_field("amqp.correlation_id", input.short()?),
            7 => message = message.with_id(text(input.short()?)),
            6 => _ = input.take(8)?,
            5 => message = message.with_field("amqp.type", input.short()?),
            _ => _ = input.short()?,
        }
    }
    let mut input = Input(headers);
    while let Some(name) = input.short() {
        let Some(value) = input.header() else {
            // What follows a value of unknown length cannot be found.
            return Some((tag, message.with_field("amqp.headers", headers)));
        };
        message = message.with_field(text(name), value);
    }
    Some((tag, message))
}

/// Bytes that are not UTF-8 are escaped. Replacing them would give two messages one id.
fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned)
}

/// The bytes that have yet to be read.
pub(super) struct Input<'a>(pub(super) &'a [u8]);

impl<'a> Input<'a> {
    pub(super) fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub(super) fn short(&mut self) -> Option<&'a [u8]> {
        let [length] = self.array()?;
        self.take(length.into())
    }

    /// Reads the start of a header frame.
    pub(super) fn bytes_of_body(&mut self) -> Option<usize> {
        let _class_and_weight = self.take(4)?;
        u64::from_be_bytes(self.array()?).try_into().ok()
    }

    fn long(&mut self) -> Option<&'a [u8]> {
        let length = u32::from_be_bytes(self.array()?);
        self.take(length as usize)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A string as it was sent, another scalar as text, and a list or a table as JSON.
    fn header(&mut self) -> Option<Vec<u8>> {
        Some(match self.array::<1>()? {
            [b'S' | b'x'] => self.long()?.to_vec(),
            [kind] => match self.value(kind, DEPTH)? {
                Value::String(text) => text.into_bytes(),
                json => json.to_string().into_bytes(),
            },
        })
    }

    /// A value of the type that RabbitMQ gives this letter, with its scalars as strings.
    fn value(&mut self, kind: u8, depth: usize) -> Option<Value> {
        let inner = |input: &mut Self| {
            let [kind] = input.array()?;
            input.value(kind, depth.checked_sub(1)?)
        };
        Some(Value::String(match kind {
            b'V' => return Some(Value::Null),
            b'A' => return self.items(inner),
            b'F' => return self.items(|input| Some((text(input.short()?), inner(input)?))),
            b'S' | b'x' => text(self.long()?),
            b't' => (self.array::<1>()? != [0]).to_string(),
            b'b' => i8::from_be_bytes(self.array()?).to_string(),
            b'B' => u8::from_be_bytes(self.array()?).to_string(),
            b's' => i16::from_be_bytes(self.array()?).to_string(),
            b'u' => self.u16()?.to_string(),
            b'I' => i32::from_be_bytes(self.array()?).to_string(),
            b'i' => u32::from_be_bytes(self.array()?).to_string(),
            b'l' | b'L' => i64::from_be_bytes(self.array()?).to_string(),
            b'T' => u64::from_be_bytes(self.array()?).to_string(),
            b'f' => f32::from_be_bytes(self.array()?).to_string(),
            b'd' => f64::from_be_bytes(self.array()?).to_string(),
            b'D' => {
                let [scale, digits @ ..] = self.array::<5>()?;
                (f64::from(i32::from_be_bytes(digits)) / 10_f64.powi(scale.into())).to_string()
            }
            _ => return None,
        }))
    }

    fn items<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Value>
    where
        Value: FromIterator<T>,
    {
        let mut input = Self(self.long()?);
        std::iter::from_fn(|| (!input.0.is_empty()).then(|| item(&mut input))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_headers(headers: &[(&str, u8, &[u8])]) -> Message {
        let header = [&[0; 12][..], &[0x20, 0x80], &table(headers), &short("7")].concat();
        message(&[0; 12], &header, Vec::new()).unwrap().1
    }

    #[test]
    fn a_header_of_each_type_is_text() {
        let list = long(&[b't', 1, b'V', b'S', 0, 0, 0, 1, 0xff]);
        for (kind, value, expected) in [
            (b'b', &[0xff][..], "-1"),
            (b'B', &[0xff], "255"),
            (b's', &[0xff; 2], "-1"),
            (b'u', &[0xff; 2], "65535"),
            (b'I', &[0xff; 4], "-1"),
            (b'i', &[0xff; 4], "4294967295"),
            (b'l', &[0xff; 8], "-1"),
            (b'T', &9_u64.to_be_bytes(), "9"),
            (b'f', &0.5_f32.to_be_bytes(), "0.5"),
            (b'd', &0.5_f64.to_be_bytes(), "0.5"),
            (b'D', &[2, 0, 0, 0, 123], "1.23"),
            (b'A', &list, r#"["true",null,"\\xff"]"#),
        ] {
            let message = with_headers(&[("it", kind, value), ("next", b't', &[0])]);
            assert_eq!(message.field("it").unwrap(), expected);
            assert_eq!(message.field("next").unwrap(), "false");
        }
    }

    #[test]
    fn a_header_that_cannot_be_read_spoils_only_the_headers_after_it() {
        let deep = (0..5000).fold(long(&[]), |list, _| long(&[b"A", &list[..]].concat()));
        for (kind, value) in [(b'A', &deep[..]), (b'?', &[]), (b'S', &[0xff; 4])] {
            let message = with_headers(&[("before", b't', &[1]), ("it", kind, value)]);
            let names = Vec::from_iter(message.fields().map(|(name, _)| name));
            assert_eq!(names, ["amqp.routing_key", "before", "amqp.headers"]);
            assert_eq!(message.id(), Some("7"));
        }
    }
}

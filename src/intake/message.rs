//! A message as a broker delivered it.

use std::fmt;

use serde::de::DeserializeOwned;

use crate::{BoxError, task::json};

/// A message from a broker: a body, named fields, and usually an id.
///
/// ```
/// use taskwheel::Message;
///
/// # fn main() -> Result<(), taskwheel::BoxError> {
/// let message = Message::new("[1, 2]").with_id("17").with_field("tenant", "acme");
/// assert_eq!(message.json::<Vec<u8>>()?, [1, 2]);
/// assert_eq!(message.field("tenant")?, "acme");
/// # Ok(()) }
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Message {
    id: Option<String>,
    body: Vec<u8>,
    fields: Vec<(String, Vec<u8>)>,
    /// Joins the id in the task's key, where the broker's ids alone may repeat.
    pub(super) checksum: Option<u64>,
}

impl Message {
    /// A message with no id and no fields.
    pub fn new(body: impl Into<Vec<u8>>) -> Self {
        Self {
            id: None,
            body: body.into(),
            fields: Vec::new(),
            checksum: None,
        }
    }

    /// Sets what tells it from every other message of its source, and is the same in each of its
    /// deliveries. An empty id counts as none.
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into()).filter(|id| !id.is_empty());
        self
    }

    /// Adds a field, such as a header.
    pub fn with_field(mut self, name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        self.fields.push((name.into(), value.into()));
        self
    }

    /// A stream entry's id, or AMQP's `message_id`.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The body, as it was sent.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The body as text.
    ///
    /// # Errors
    ///
    /// If it is not UTF-8.
    pub fn text(&self) -> Result<&str, BoxError> {
        str::from_utf8(&self.body).map_err(|error| format!("the body is not text: {error}").into())
    }

    /// The body, decoded from JSON.
    ///
    /// # Errors
    ///
    /// If it is not the JSON of a `T`. The error says where, and quotes none of the body.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, BoxError> {
        match self.text()? {
            "" => Err("the body is empty".into()),
            text => json::decode(text)
                .map_err(|error| format!("cannot decode the body: {error}").into()),
        }
    }

    /// The first field called `name`, as text.
    ///
    /// # Errors
    ///
    /// If there is none, or it is not UTF-8.
    pub fn field(&self, name: &str) -> Result<&str, BoxError> {
        let field = self.fields().find(|&(found, _)| found == name);
        let (_, value) = field.ok_or_else(|| format!("there is no field {name:?}"))?;
        str::from_utf8(value)
            .map_err(|error| format!("the field {name:?} is not text: {error}").into())
    }

    /// The name and the value of each field.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.fields.iter().map(|(name, value)| (&**name, &**value))
    }

    pub(super) fn bytes(&self) -> usize {
        let fields = self.fields().map(|(name, value)| name.len() + value.len());
        self.body.len() + fields.sum::<usize>()
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("id", &self.id)
            .field("bytes", &self.bytes())
            .finish_non_exhaustive()
    }
}

//! SQL that is written once for all three databases.

use std::{borrow::Cow, time::Duration};

use chrono::{DateTime, Utc};

use super::fragment::Fragment;
use crate::{
    TaskId,
    store::{LeaseId, Token},
};

/// Makes a statement: `sql!("SELECT {Now} WHERE id IN ?", ids)`.
///
/// A `?` stands for an argument, which is the only way for a user's text to travel. A `{Name}` is
/// a [`Fragment`], or else a variable that holds SQL, so a misspelled one does not compile.
macro_rules! sql {
    ($text:literal $(, $arg:expr)* $(,)?) => {
        $crate::store::sql::text::Sql::new(
            {
                #[allow(unused_imports)]
                use $crate::store::sql::text::Fragment::*;
                format!($text)
            },
            vec![$($arg.into()),*],
        )
    };
}
pub(crate) use sql;

/// The most lookups in a statement. SQLite refuses a union of over 500.
pub(crate) const MAX_LOOKUPS: usize = 250;
/// The most schedules' names in a statement.
pub(crate) const MAX_NAMES: usize = 1000;

/// Whether a name or a key is worth looking up. PostgreSQL refuses a whole statement for a NUL, and
/// MySQL drops the connection for one that is too long. The bound is generous, so that a name that
/// plain SQL stored past its limit can still be found and deleted.
pub(crate) fn may_be_stored(name: &str) -> bool {
    name.len() <= 4096 && !name.contains('\0')
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sql<'a> {
    pub(crate) text: String,
    pub(crate) args: Vec<Arg<'a>>,
    /// Whether to prepare it for one use, as when its text depends on its number of rows.
    pub(crate) one_off: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arg<'a> {
    Int(Option<i64>),
    Bool(bool),
    Text(Option<Cow<'a, str>>),
    Time(Option<DateTime<Utc>>),
    /// A duration to add to a time, or to take from one.
    Span(Duration),
    /// Arguments of one type, as after `IN`.
    List(Vec<Arg<'a>>),
    /// A field of the current [`Lookup`], in a query that runs once for each.
    Lookup(LookupField),
}

/// The values for one run of a query that a statement repeats.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lookup<'a> {
    pub(crate) name: &'a str,
    pub(crate) number: i64,
    pub(crate) limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LookupField {
    /// The lookup's place in its list, from 0.
    Index,
    Name,
    Number,
    Limit,
}

/// A part of a statement that a dialect must write.
pub(crate) enum Piece<'a> {
    Arg(Arg<'a>),
    Fragment(Fragment),
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(name: &'a str, number: i64, limit: usize) -> Self {
        Self {
            name,
            number,
            limit,
        }
    }

    /// Adds lookups with a limit of 0, up to one of a few lengths. Preparing a long union costs far
    /// more than running it, so one that is sent often must be found in the cache.
    pub(crate) fn padded(mut lookups: Vec<Self>) -> Vec<Self> {
        if let Some(&last) = lookups.last() {
            let step = (lookups.len().next_power_of_two() / 4).max(1);
            lookups.resize(
                lookups.len().next_multiple_of(step),
                Self { limit: 0, ..last },
            );
        }
        lookups
    }
}

impl<'a> Sql<'a> {
    pub(crate) fn new(text: impl Into<String>, args: Vec<Arg<'a>>) -> Self {
        Self {
            text: text.into(),
            args,
            one_off: false,
        }
    }

    /// A `VALUES` list of `cells`, which are in rows of `width`.
    pub(crate) fn values(width: usize, cells: Vec<Arg<'a>>) -> Self {
        let rows = cells.len() / width;
        let row = format!("({})", vec!["?"; width].join(","));
        Self {
            text: format!("VALUES {}", vec![row.as_str(); rows].join(",")),
            args: cells,
            one_off: rows > 1,
        }
    }

    /// Appends a space and `next`.
    pub(crate) fn then(mut self, next: Self) -> Self {
        self.text.push(' ');
        self.text.push_str(&next.text);
        self.args.extend(next.args);
        self.one_off |= next.one_off;
        self
    }

    /// Copies the statement, and has `write` append each of its pieces to the copy.
    pub(crate) fn render(self, write: impl Fn(&mut Self, Piece<'a>)) -> Self {
        let mut out = Self {
            text: String::with_capacity(self.text.len() + 64),
            args: Vec::with_capacity(self.args.len()),
            one_off: self.one_off,
        };
        let mut args = self.args.into_iter();
        for character in self.text.chars() {
            match Fragment::marked_by(character) {
                Some(fragment) => write(&mut out, Piece::Fragment(fragment)),
                None if character != '?' => out.text.push(character),
                None => write(
                    &mut out,
                    Piece::Arg(args.next().expect("an argument for each `?`")),
                ),
            }
        }
        assert!(args.next().is_none(), "a `?` for each argument");
        out
    }

    /// An upper bound on the bytes that a rendered statement sends at once: its text, or else its
    /// arguments, each with a type and a length.
    pub(crate) fn bytes(&self) -> usize {
        let args = self
            .args
            .iter()
            .map(|arg| arg.text().map_or(0, str::len) + 16);
        self.text.len().max(args.sum()) + 16
    }

    /// Appends a placeholder and its argument to a statement that is being rendered.
    pub(crate) fn bind(&mut self, placeholder: &str, arg: Arg<'a>) {
        self.text.push_str(placeholder);
        self.args.push(arg);
    }
}

/// `AND condition`, in a form that cannot tempt the planner to another index.
pub(crate) fn and_also(condition: Sql<'_>) -> Sql<'_> {
    let case = sql!("AND CASE WHEN").then(condition);
    case.then(sql!("THEN 1 ELSE 0 END = 1"))
}

impl<'a> Arg<'a> {
    pub(crate) fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => text.as_deref(),
            _ => None,
        }
    }

    pub(crate) fn int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => *number,
            _ => None,
        }
    }
}

macro_rules! arguments {
    ($($type:ty => $variant:ident($convert:expr),)+) => {$(
        impl<'a> From<Option<$type>> for Arg<'a> {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }

        impl<'a> From<$type> for Arg<'a> {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }
    )+};
}

arguments! {
    i64 => Int(i64::from),
    i16 => Int(i64::from),
    u32 => Int(i64::from),
    u64 => Int(|number| i64::try_from(number).unwrap_or(i64::MAX)),
    usize => Int(|number| i64::try_from(number).unwrap_or(i64::MAX)),
    TaskId => Int(TaskId::get),
    LeaseId => Int(LeaseId::get),
    Token => Int(Token::get),
    &'a str => Text(Cow::Borrowed),
    &'a String => Text(Cow::from),
    String => Text(Cow::Owned),
    DateTime<Utc> => Time(std::convert::identity),
}

impl From<bool> for Arg<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<Duration> for Arg<'_> {
    fn from(span: Duration) -> Self {
        Self::Span(span)
    }
}

impl From<LookupField> for Arg<'_> {
    fn from(field: LookupField) -> Self {
        Self::Lookup(field)
    }
}

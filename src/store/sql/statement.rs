//! SQL that is written once for all three databases.
//!
//! `?` stands for an argument, `IN ?` for a list, and `{word}` for a piece that the adapter
//! supplies. Users' text only ever travels as an argument.

use std::{borrow::Cow, time::Duration};

use chrono::{DateTime, Utc};

use super::adapter::Adapter;
use crate::{
    TaskId,
    store::{LeaseId, Token},
};

/// `sql!("… ? …", argument, …)`
macro_rules! sql {
    ($text:expr $(, $arg:expr)* $(,)?) => {
        $crate::store::sql::statement::Sql::new($text, vec![$($arg.into()),*])
    };
}
pub(super) use sql;

#[derive(Clone, Debug, Default)]
pub(super) struct Sql<'a> {
    pub(super) text: String,
    pub(super) args: Vec<Arg<'a>>,
    /// Its text depends on how many rows it is about, so preparing it for reuse is a waste.
    pub(super) one_off: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Arg<'a> {
    Int(Option<i64>),
    Bool(bool),
    Text(Option<Cow<'a, str>>),
    Time(Option<DateTime<Utc>>),
    /// To add to a time, or take from one.
    Span(Duration),
    /// Arguments of one type.
    List(Vec<Arg<'a>>),
    /// In the query given to [`Adapter::each`], that arm's value.
    Arm(ArmField),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ArmField {
    Index,
    Name,
    Number,
    Limit,
}

/// The values for one repetition of a query.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arm<'a> {
    pub(super) name: &'a str,
    pub(super) number: i64,
    pub(super) limit: usize,
}

/// The most arms in a statement. SQLite refuses a union of over 500.
pub(super) const MAX_ARMS: usize = 250;
/// The most schedules' names in a statement.
pub(super) const MAX_NAMES: usize = 1000;

/// `arms`, and then some with a limit of 0. Preparing a long union costs far more than running it,
/// so one that is sent often must come in few lengths.
pub(super) fn padded(mut arms: Vec<Arm<'_>>) -> Vec<Arm<'_>> {
    if let Some(&last) = arms.last() {
        let step = (arms.len().next_power_of_two() / 4).max(1);
        arms.resize(arms.len().next_multiple_of(step), Arm { limit: 0, ..last });
    }
    arms
}

impl<'a> Sql<'a> {
    pub(super) fn new(text: impl Into<String>, args: Vec<Arg<'a>>) -> Self {
        Self {
            text: text.into(),
            args,
            one_off: false,
        }
    }

    /// This, a space, then `next`.
    pub(super) fn then(mut self, next: Self) -> Self {
        self.text.push(' ');
        self.text.push_str(&next.text);
        self.args.extend(next.args);
        self.one_off |= next.one_off;
        self
    }

    /// The statement in the adapter's own dialect.
    pub(super) fn render(self, adapter: &dyn Adapter) -> Self {
        let mut out = Self {
            text: String::with_capacity(self.text.len() + 64),
            args: Vec::with_capacity(self.args.len()),
            one_off: self.one_off,
        };
        let (mut rest, mut args) = (self.text.as_str(), self.args.into_iter());
        while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'?' | b'{')) {
            out.text.push_str(&rest[..at]);
            let (mark, tail) = rest[at..].split_at(1);
            rest = tail;
            if mark == "?" {
                adapter.place(&mut out, args.next().expect("an argument for each `?`"));
            } else {
                let (word, tail) = rest.split_once('}').expect("a closing brace");
                rest = tail;
                adapter.spell(&mut out, word);
            }
        }
        debug_assert!(args.next().is_none(), "a `?` for each argument");
        out.text.push_str(rest);
        out
    }

    /// While rendering: appends a placeholder and its argument.
    #[cfg_attr(not(any(feature = "sqlite", feature = "mysql")), allow(dead_code))]
    pub(super) fn bind(&mut self, placeholder: &str, arg: Arg<'a>) {
        self.text.push_str(placeholder);
        self.args.push(arg);
    }
}

impl<'a> Arg<'a> {
    pub(super) fn int(&self) -> Option<i64> {
        if let Self::Int(number) = self {
            *number
        } else {
            None
        }
    }

    pub(super) fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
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

impl From<ArmField> for Arg<'_> {
    fn from(field: ArmField) -> Self {
        Self::Arm(field)
    }
}

//! Statements and their answers, apart from any database.

mod fragment;
mod row;
mod statement;

pub(crate) use self::{
    fragment::Fragment,
    row::{Column, Row, RowValues, json_unless_empty},
    statement::{
        Arg, Lookup, LookupField, MAX_LOOKUPS, MAX_NAMES, Piece, Sql, and_also, may_be_stored, sql,
    },
};

//! Running statements: on which connection, for how long, and how often.

mod dedicated;
mod notifier;
mod server;
mod session;
mod source;

pub(crate) use self::{
    notifier::Notifier,
    session::{Session, timed_out},
    source::Connections,
};

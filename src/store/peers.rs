//! The schedulers that a store knows of, and what follows from them for a schedule.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{Cursor, LeaseId, SQL_SOURCE, SchedulerRecord, TaskStore};
use crate::{Error, Schedule, schedule::Defaults};

/// A stopped scheduler's record is kept this long after another has taken its place.
const KEEP_REPLACED: TimeDelta = TimeDelta::minutes(10);

/// What a scheduler reports of itself, in its [`SchedulerRecord`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Profile {
    /// The host and the process id.
    pub(crate) name: String,
    /// From when the scheduler has been live without a break, in Unix microseconds.
    pub(crate) live_since: i64,
    /// Its own [`Defaults`], as text.
    pub(crate) defaults: String,
    pub(crate) source_id: Option<String>,
    /// The timing of each schedule, by name. It is empty for a SQL store's table, which every
    /// process can read for itself.
    pub(crate) timings: BTreeMap<String, String>,
}

/// One scheduler, live or not.
#[derive(Debug)]
pub(crate) struct Peer {
    pub(crate) id: LeaseId,
    pub(crate) seen_at: DateTime<Utc>,
    pub(crate) is_live: bool,
    pub(crate) defaults: Defaults,
    pub(crate) profile: Profile,
}

impl Peer {
    /// Whether it reads the row with this name and timing in the source `source_id`.
    pub(crate) fn reads(&self, source_id: Option<&str>, name: &str, timing: &str) -> bool {
        let listed = self.profile.timings.get(name);
        self.has_source(source_id) || listed.is_some_and(|listed| listed == timing)
    }

    /// Whether it reads a schedule of this name, whatever its timing.
    pub(crate) fn reads_name(&self, source_id: Option<&str>, name: &str) -> bool {
        self.has_source(source_id) || self.profile.timings.contains_key(name)
    }

    fn has_source(&self, source_id: Option<&str>) -> bool {
        source_id.is_some() && self.profile.source_id.as_deref() == source_id
    }

    /// Whether this scheduler has taken the place of `other`.
    fn replaces(&self, other: &Self) -> bool {
        let (source_id, timings) = (other.profile.source_id.as_deref(), &other.profile.timings);
        let read_nothing = source_id != Some(SQL_SOURCE) && timings.is_empty();
        let mut names = timings.keys();
        read_nothing || self.has_source(source_id) || names.any(|name| self.reads_name(None, name))
    }
}

/// The live schedulers, the longest-running first, and then the others, the latest first.
///
/// Of the schedulers that read a schedule, the first decides its default zone and dialect. So a
/// schedule has one zone even while two versions of a deploy disagree.
#[derive(Debug, Default)]
pub(crate) struct Peers(Vec<Peer>);

impl Peers {
    /// A record that does not parse is left out.
    pub(crate) fn new(records: Vec<SchedulerRecord>, now: DateTime<Utc>) -> Self {
        let parse = |record: SchedulerRecord| {
            let profile: Profile = serde_json::from_str(&record.profile).ok()?;
            // A record from further ahead than its own lifetime was written by a wrong clock.
            let lifetime = record.expires_at - record.seen_at;
            Some(Peer {
                id: record.id,
                seen_at: record.seen_at,
                is_live: (now - record.seen_at).abs() < lifetime,
                defaults: Defaults::parse(&profile.defaults)?,
                profile,
            })
        };
        let mut peers = Vec::from_iter(records.into_iter().filter_map(parse));
        peers.sort_by_key(|peer| match peer.is_live {
            true => (0, peer.profile.live_since, peer.id),
            false => (1, -peer.seen_at.timestamp_micros(), peer.id),
        });
        Self(peers)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Peer> + Clone {
        self.0.iter()
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = &Peer> + Clone {
        self.iter().filter(|peer| peer.is_live)
    }

    /// The records that no longer tell anything, since a live scheduler has taken their place.
    pub(crate) fn replaced(&self, now: DateTime<Utc>) -> Vec<LeaseId> {
        let is_replaced = |peer: &&Peer| {
            let is_old = !peer.is_live && (now - peer.seen_at).abs() > KEEP_REPLACED;
            is_old && self.live().any(|live| live.replaces(peer))
        };
        self.iter()
            .filter(is_replaced)
            .map(|peer| peer.id)
            .collect()
    }

    /// The names that any scheduler lists in its profile.
    pub(crate) fn listed_names(&self) -> Vec<String> {
        let names = self.iter().flat_map(|peer| peer.profile.timings.keys());
        names.cloned().collect()
    }
}

/// The schedulers that a store knows of, as seen from one source.
pub(crate) struct Schedulers {
    /// This is `None` if the store keeps no record of schedulers.
    pub(crate) peers: Option<Peers>,
    pub(crate) source_id: Option<String>,
    /// The defaults of this process's scheduler, if it has one.
    pub(crate) own_defaults: Option<Defaults>,
}

impl Schedulers {
    /// Asks `store`, on behalf of a process that knows no source and runs no scheduler.
    pub(crate) async fn read(
        store: &(impl TaskStore + ?Sized),
        now: DateTime<Utc>,
    ) -> Result<Self, Error> {
        let peers = match store.scheduler_registry() {
            Some(registry) => Some(Peers::new(registry.schedulers().await?, now)),
            None => None,
        };
        Ok(Self {
            peers,
            source_id: None,
            own_defaults: None,
        })
    }

    /// The scheduler whose defaults apply to `schedule`, or else the last that read it.
    pub(crate) fn reader(&self, schedule: &Schedule) -> Option<&Peer> {
        let (peers, source_id) = (self.peers.as_ref()?, self.source_id.as_deref());
        let (name, timing) = (schedule.name(), schedule.timing());
        let reader = peers.iter().find(|it| it.reads(source_id, name, &timing));
        if source_id.is_some() || reader.is_some_and(|reader| reader.is_live) {
            return reader;
        }
        // A source with no id may be any scheduler's, and the schedule may be too new to be listed.
        let namesake = peers.live().find(|peer| peer.reads_name(None, name));
        namesake.or(peers.live().next()).or(reader)
    }

    /// The default zone and dialect under which `schedule` fires.
    pub(crate) fn defaults(&self, schedule: &Schedule, cursor: Option<&Cursor>) -> Defaults {
        let reader = self.reader(schedule);
        let live = reader.filter(|reader| reader.is_live);
        // A scheduler that keeps no record still leaves its zone and dialect in the cursor.
        let written = || {
            let terms = &cursor?.terms;
            let gives_terms =
                |&it: &Defaults| schedule.timetable(it).is_ok_and(|it| it.terms() == *terms);
            let named = Defaults::parse(terms)?;
            // A five-field cron with a `?` is read as Unix only while no dialect is named.
            let detected = Defaults {
                dialect: None,
                ..named
            };
            [named, detected].into_iter().find(gives_terms)
        };
        (live.map(|live| live.defaults).or(self.own_defaults))
            .or(reader.map(|reader| reader.defaults))
            .or_else(written)
            .unwrap_or_default()
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = &Peer> {
        self.peers.iter().flat_map(Peers::live)
    }
}

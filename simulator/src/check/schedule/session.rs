//! A connection's settings, as far as they bear on what its statements do or are owed.

use std::rc::Rc;

use crate::case::{JournalMode, Synchronous};
use crate::sql::{Capture, CaptureMode, FLAGS, Pragma};
use crate::target::Capabilities;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::check) struct Session {
    /// The values of [`FLAGS`].
    pub flags: [String; FLAGS.len()],
    pub journal_mode: JournalMode,
    pub synchronous: Synchronous,
    pub busy_timeout_ms: u64,
    /// It has been in exclusive locking mode, in which it holds its locks while it is idle.
    pub keeps_locks: bool,
    pub log: Option<String>,
    pub capture_mode: CaptureMode,
}

/// Where a connection logs its changes, and how much.
#[derive(Clone, Copy, Debug)]
pub(in crate::check) struct Log<'a> {
    pub name: &'a str,
    pub mode: CaptureMode,
}

impl Session {
    /// Before the connection's first pragma.
    pub(super) fn new(journal_mode: JournalMode) -> Self {
        Self {
            flags: FLAGS.map(|(_, default)| default.to_owned()),
            journal_mode,
            synchronous: Synchronous::Full,
            busy_timeout_ms: 0,
            keeps_locks: false,
            log: None,
            capture_mode: CaptureMode::default(),
        }
    }

    pub fn capture(&self) -> Option<Log<'_>> {
        self.log.as_deref().map(|name| Log { name, mode: self.capture_mode })
    }

    /// Follows a pragma that has succeeded with this answer.
    pub(super) fn apply(
        self: &mut Rc<Self>,
        (pragma, answer): (&Pragma, Option<&Value>),
        in_transaction: bool,
        target: &Capabilities,
    ) {
        let Some(value) = &pragma.value else { return };
        let flag = FLAGS.iter().position(|(name, _)| *name == pragma.name);
        let capture =
            match target.dialect.commit_log.and_then(|log| Some((log, log.switch(pragma)?))) {
                Some((log, true)) => {
                    Some(Capture::On { mode: CaptureMode::RowidOnly, log: log.table.to_owned() })
                }
                Some((_, false)) => Some(Capture::Off),
                None => pragma.capture().filter(|_| target.change_capture),
            };
        match (pragma.name.as_str(), flag, capture) {
            ("foreign_keys", ..) if in_transaction => {}
            (_, Some(flag), _) => Rc::make_mut(self).flags[flag] = value.clone(),
            (_, _, Some(Capture::Off)) => Rc::make_mut(self).log = None,
            (_, _, Some(Capture::On { mode, log })) => {
                let session = Rc::make_mut(self);
                (session.log, session.capture_mode) = (Some(log), mode);
            }
            ("synchronous", ..) => {
                Rc::make_mut(self).synchronous =
                    Synchronous::parse(value).unwrap_or(Synchronous::Normal);
            }
            ("busy_timeout", ..) => Rc::make_mut(self).busy_timeout_ms = value.parse().unwrap_or(0),
            ("locking_mode", ..) => {
                Rc::make_mut(self).keeps_locks |= value.eq_ignore_ascii_case("exclusive")
            }
            ("journal_mode", ..) => {
                let mut modes = target.journal_modes.iter();
                if let Some(&mode) =
                    modes.find(|it| answer.and_then(Value::as_str) == Some(it.name()))
                {
                    Rc::make_mut(self).journal_mode = mode;
                }
            }
            _ => {}
        }
    }
}

//! How steps and values are spelled in a case file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::fault::is_default;
use super::{Action, ConnectionId, Fault, JournalMode, ProcessId, Slot, Step, Timing};
use crate::value::{Value, hex};

/// A step as it stands in the file: flat, with exactly one field that names its action.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct StepFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    conn: Option<ConnectionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sql: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prepare: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fetch: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<ProcessId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transaction: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    with: BTreeMap<String, Param>,
    #[serde(skip_serializing_if = "Option::is_none")]
    slot: Option<Slot>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    params: Vec<Param>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    torn: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    journal_mode: Option<JournalMode>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    faults: Vec<Fault>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<Timing>,
    #[serde(skip_serializing_if = "is_default")]
    retries: u8,
    #[serde(skip_serializing_if = "is_default")]
    cross_check: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Reset,
    Invariants,
    Replicate,
    Audit,
    Close,
    Reopen,
    Heal,
    ProcessKill,
    PowerLoss,
    Handover,
    OddFiles,
}

impl TryFrom<StepFields> for Step {
    type Error = String;

    fn try_from(fields: StepFields) -> Result<Self, String> {
        let slot = fields.slot.unwrap_or(0);
        let params = fields.params.into_iter().map(Value::try_from).collect::<Result<_, _>>()?;
        let named = fields.with.into_iter().map(|(name, param)| Ok((name, param.try_into()?)));
        let named = named.collect::<Result<_, String>>()?;
        let action = match (
            fields.sql,
            fields.prepare,
            fields.fetch,
            fields.event,
            fields.transaction,
        ) {
            (None, None, None, None, Some(name)) => Action::Transaction { name, params: named },
            (Some(sql), None, None, None, None) => Action::Sql { sql, params },
            (None, Some(sql), None, None, None) => Action::Prepare { slot, sql },
            (None, None, Some(rows), None, None) => Action::Fetch { slot, rows, params },
            (None, None, None, Some(event), None) => match event {
                Event::Reset => Action::Reset { slot },
                Event::Replicate => Action::Replicate,
                Event::Invariants => Action::Invariants,
                Event::Audit => Action::Audit,
                Event::Close => Action::Close,
                Event::Reopen => Action::Reopen,
                Event::OddFiles => Action::OddFiles { seed: fields.seed.unwrap_or(0) },
                Event::Heal => Action::Heal,
                Event::ProcessKill => fields
                    .process
                    .map_or(Action::ProcessKill, |process| Action::KillOne { process }),
                Event::Handover => Action::Handover {
                    journal_mode: fields.journal_mode.unwrap_or(JournalMode::Wal),
                },
                Event::PowerLoss => {
                    Action::PowerLoss { seed: fields.seed.unwrap_or(0), torn: fields.torn }
                }
            },
            _ => {
                return Err(
                    "a step needs exactly one of `sql`, `prepare`, `fetch`, `transaction` and `event`".into()
                );
            }
        };
        if action.sql().is_some_and(|sql| crate::sql::statement_count(sql) != 1) {
            return Err("a step must hold exactly one SQL statement".into());
        }
        if fields.process.is_some() && !matches!(action, Action::KillOne { .. }) {
            let advice = "the setting `processes` says which process a connection is in";
            return Err(format!("only a `process_kill` event names a `process`: {advice}"));
        }
        Ok(Self {
            conn: fields.conn.unwrap_or(0),
            action,
            faults: fields.faults,
            timing: fields.timing,
            retries: fields.retries,
            cross_check: fields.cross_check,
        })
    }
}

impl From<Step> for StepFields {
    fn from(step: Step) -> Self {
        let conn = step.action.has_connection().then_some(step.conn);
        let Step { faults, timing, retries, cross_check, .. } = step;
        let base = Self { conn, faults, timing, retries, cross_check, ..Self::default() };
        let spell = |params: Vec<Value>| params.into_iter().map(Param::from).collect();
        match step.action {
            Action::Sql { sql, params } => Self { sql: Some(sql), params: spell(params), ..base },
            Action::Prepare { slot, sql } => Self { prepare: Some(sql), slot: Some(slot), ..base },
            Action::Fetch { slot, rows, params } => {
                Self { fetch: Some(rows), slot: Some(slot), params: spell(params), ..base }
            }
            Action::Reset { slot } => Self { event: Some(Event::Reset), slot: Some(slot), ..base },
            Action::Replicate => Self { event: Some(Event::Replicate), ..base },
            Action::Transaction { name, params } => {
                let with = params.into_iter().map(|(name, value)| (name, value.into())).collect();
                Self { transaction: Some(name), with, ..base }
            }
            Action::Invariants => Self { event: Some(Event::Invariants), ..base },
            Action::Audit => Self { event: Some(Event::Audit), ..base },
            Action::Close => Self { event: Some(Event::Close), ..base },
            Action::Reopen => Self { event: Some(Event::Reopen), ..base },
            Action::OddFiles { seed } => {
                Self { event: Some(Event::OddFiles), seed: Some(seed), ..base }
            }
            Action::Heal => Self { event: Some(Event::Heal), ..base },
            Action::ProcessKill => Self { event: Some(Event::ProcessKill), ..base },
            Action::KillOne { process } => {
                Self { event: Some(Event::ProcessKill), process: Some(process), ..base }
            }
            Action::Handover { journal_mode } => {
                Self { event: Some(Event::Handover), journal_mode: Some(journal_mode), ..base }
            }
            Action::PowerLoss { seed, torn } => {
                Self { event: Some(Event::PowerLoss), seed: Some(seed), torn, ..base }
            }
        }
    }
}

/// A parameter: JSON's own value where that loses nothing, or else a tagged string.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a parameter must be null, a number, a string or {\"blob\": hex}")]
enum Param {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Blob { blob: String },
    RawText { text_bytes: String },
    Infinite { real: String },
}

impl From<Value> for Param {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(integer) => Self::Integer(integer),
            Value::Real(real) if real.is_finite() => Self::Real(real),
            Value::Real(real) => Self::Infinite { real: real.to_string() },
            Value::Text(bytes) => String::from_utf8(bytes)
                .map_or_else(|raw| Self::RawText { text_bytes: hex(raw.as_bytes()) }, Self::Text),
            Value::Blob(bytes) => Self::Blob { blob: hex(&bytes) },
        }
    }
}

impl TryFrom<Param> for Value {
    type Error = String;

    fn try_from(param: Param) -> Result<Self, String> {
        Ok(match param {
            Param::Null => Self::Null,
            Param::Integer(integer) => Self::Integer(integer),
            Param::Real(real) => Self::Real(real),
            Param::Text(text) => Self::text(text),
            Param::Blob { blob } => Self::Blob(unhex(&blob)?),
            Param::RawText { text_bytes } => Self::Text(unhex(&text_bytes)?),
            Param::Infinite { real } => match real.parse::<f64>() {
                Ok(number) if !number.is_nan() => Self::Real(number),
                _ => return Err(format!("`{real}` is not a number")),
            },
        })
    }
}

pub(super) fn unhex(text: &str) -> Result<Vec<u8>, String> {
    let byte = |at| text.get(at..at + 2).and_then(|pair| u8::from_str_radix(pair, 16).ok());
    let bytes: Option<Vec<u8>> = (0..text.len()).step_by(2).map(byte).collect();
    bytes.ok_or_else(|| format!("`{text}` is not pairs of hexadecimal digits"))
}

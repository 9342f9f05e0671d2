//! The date and time functions. Whatever isn't a time gives NULL.

mod calendar;
mod moment;
mod scan;

use super::characters::text_before_nul;
use super::printf::general_text;
use super::{CallContext, text_value};
use crate::{Error, Result, Value, ValueRef};
use calendar::{Civil, DAY_MS, Instant, UNIX_EPOCH};
use moment::{Environment, Moment};
use std::cell::Cell;

/// Evaluates a time value and its modifiers for the function `name`.
fn moment(
    context: &CallContext<'_>,
    name: &str,
    arguments: &[ValueRef<'_>],
) -> Result<Option<Moment>> {
    let environment = Environment { context, consulted: Cell::new(false) };
    let moment = Moment::evaluate(arguments, &environment);
    match context.pure_place {
        Some(place) if environment.consulted.get() => {
            Err(Error::sql(format!("non-deterministic use of {name}() in {place}")))
        }
        _ => Ok(moment),
    }
}

fn text_or_null(text: Option<String>) -> Value {
    text.map_or(Value::Null, |text| Value::Text(text.into_bytes()))
}

fn year_text(year: i64) -> String {
    format!("{}{:04}", if year < 0 { "-" } else { "" }, year.abs())
}

fn date_text(moment: Moment) -> String {
    let Civil { year, month, day, .. } = moment.instant.civil();
    format!("{}-{month:02}-{day:02}", year_text(year))
}

fn clock_text(civil: Civil, subsecond: bool) -> String {
    let [hour, minute, second, millisecond] = civil.clock();
    let text = format!("{hour:02}:{minute:02}:{second:02}");
    if subsecond { format!("{text}.{millisecond:03}") } else { text }
}

fn time_text(moment: Moment) -> String {
    clock_text(moment.instant.civil(), moment.subsecond)
}

fn julian_day(instant: Instant) -> f64 {
    instant.0 as f64 / DAY_MS as f64
}

fn fractional_unix_seconds(instant: Instant) -> f64 {
    (instant.0 - UNIX_EPOCH.0) as f64 / 1000.0
}

pub fn date(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    Ok(text_or_null(moment(context, "date", arguments)?.map(date_text)))
}

pub fn time(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    Ok(text_or_null(moment(context, "time", arguments)?.map(time_text)))
}

pub fn datetime(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let moment = moment(context, "datetime", arguments)?;
    Ok(text_or_null(moment.map(|moment| format!("{} {}", date_text(moment), time_text(moment)))))
}

/// `datetime('now')`, but with the time of the call, not of the statement.
pub fn sysdate(context: &CallContext<'_>, _: &[ValueRef<'_>]) -> Result<Value> {
    datetime(&CallContext { now_ms: &Cell::new(None), pure_place: None, ..*context }, &[])
}

pub fn julianday(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let moment = moment(context, "julianday", arguments)?;
    Ok(moment.map_or(Value::Null, |moment| Value::Real(julian_day(moment.instant))))
}

pub fn unixepoch(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    Ok(match moment(context, "unixepoch", arguments)? {
        Some(moment) if moment.subsecond => Value::Real(fractional_unix_seconds(moment.instant)),
        Some(moment) => Value::Integer(moment.instant.unix_seconds()),
        None => Value::Null,
    })
}

pub fn strftime(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let Some(format) = arguments.first().filter(|format| !format.is_null()) else {
        return Ok(Value::Null);
    };
    let Some(moment) = moment(context, "strftime", &arguments[1..])? else {
        return Ok(Value::Null);
    };
    let format = text_before_nul(*format);
    let (mut text, mut bytes) = (Vec::new(), format.iter());
    while let Some(&byte) = bytes.next() {
        if byte != b'%' {
            context.limit.append(&mut text, &[byte])?;
        } else if let Some(field) = bytes.next().and_then(|&letter| field(moment, letter)) {
            context.limit.append(&mut text, field.as_bytes())?;
        } else {
            return Ok(Value::Null);
        }
    }
    text_value(text)
}

/// What `strftime` puts in place of `%letter`.
fn field(moment: Moment, letter: u8) -> Option<String> {
    let instant = moment.instant;
    let civil @ Civil { year, month, day, .. } = instant.civil();
    let [hour, minute, second, millisecond] = civil.clock();
    let half_day_hour = (hour + 11) % 12 + 1;
    let after_monday = (instant.weekday() + 6) % 7;
    // An ISO week belongs to the year that has its Thursday.
    let thursday = || instant.plus((3 - after_monday) * DAY_MS).civil();
    Some(match letter {
        b'd' => format!("{day:02}"),
        b'e' => format!("{day:2}"),
        b'f' => format!("{second:02}.{millisecond:03}"),
        b'F' => date_text(moment),
        b'G' => year_text(thursday().year),
        b'g' => format!("{:02}", thursday().year.abs() % 100),
        b'H' => format!("{hour:02}"),
        b'I' => format!("{half_day_hour:02}"),
        b'j' => format!("{:03}", civil.day_of_year() + 1),
        b'J' => String::from_utf8(general_text(julian_day(instant), 16)).ok()?,
        b'k' => format!("{hour:2}"),
        b'l' => format!("{half_day_hour:2}"),
        b'm' => format!("{month:02}"),
        b'M' => format!("{minute:02}"),
        b'p' => (if hour < 12 { "AM" } else { "PM" }).to_owned(),
        b'P' => (if hour < 12 { "am" } else { "pm" }).to_owned(),
        b'R' => format!("{hour:02}:{minute:02}"),
        b's' if moment.subsecond => format!("{:.3}", fractional_unix_seconds(instant)),
        b's' => instant.unix_seconds().to_string(),
        b'S' => format!("{second:02}"),
        b'T' => clock_text(civil, false),
        b'u' => (after_monday + 1).to_string(),
        b'U' => format!("{:02}", (civil.day_of_year() + 7 - instant.weekday()) / 7),
        b'V' => format!("{:02}", thursday().day_of_year() / 7 + 1),
        b'w' => instant.weekday().to_string(),
        b'W' => format!("{:02}", (civil.day_of_year() + 7 - after_monday) / 7),
        b'Y' => year_text(year),
        b'%' => "%".to_owned(),
        _ => return None,
    })
}

/// The modifier that leads from the second time to the first.
pub fn timediff(context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
    let Some(end) = moment(context, "timediff", &arguments[..1])? else { return Ok(Value::Null) };
    let Some(start) = moment(context, "timediff", &arguments[1..])? else { return Ok(Value::Null) };
    let (sign, direction) = if end.instant >= start.instant { ('+', 1) } else { ('-', -1) };
    let (from, to) = (start.instant.civil(), end.instant.civil());
    let remainder_ms = |months: i64| {
        direction * (end.instant.0 - from.plus_months(direction * months).instant().0)
    };
    let mut months = direction * ((to.year - from.year) * 12 + to.month - from.month);
    while remainder_ms(months) < 0 {
        months -= 1;
    }
    let remainder = remainder_ms(months);
    let clock = clock_text(Civil { time_ms: remainder % DAY_MS, ..from }, true);
    text_value(format!(
        "{sign}{:04}-{:02}-{:02} {clock}",
        months / 12,
        months % 12,
        remainder / DAY_MS
    ))
}

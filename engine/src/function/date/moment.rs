//! A time value and its modifiers.

use super::calendar::{Civil, DAY_MS, HOUR_MS, Instant, UNIX_EPOCH};
use super::scan::{Scanner, number};
use crate::ValueRef;
use crate::function::CallContext;
use crate::function::characters::text_before_nul;
use crate::unsafety::UnsafeReason;
use crate::value::number::is_space;
use std::cell::Cell;

/// The clock and the time zone, and whether anything has asked for them.
pub struct Environment<'a> {
    pub context: &'a CallContext<'a>,
    pub consulted: Cell<bool>,
}

impl Environment<'_> {
    fn now(&self) -> Instant {
        self.consulted.set(true);
        let unix_ms = self.context.now_ms.get().unwrap_or_else(|| {
            match self.context.io.now().duration_since(std::time::UNIX_EPOCH) {
                Ok(after) => after.as_millis() as i64,
                Err(before) => -(before.duration().as_millis() as i64),
            }
        });
        self.context.now_ms.set(Some(unix_ms));
        UNIX_EPOCH.plus(unix_ms)
    }

    fn utc_offset_ms(&self, at: Instant) -> i64 {
        self.consulted.set(true);
        self.context.encounters.note(UnsafeReason::Machine);
        self.context.io.utc_offset_seconds(at.unix_seconds()).saturating_mul(1000)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Zone {
    #[default]
    Unknown,
    Utc,
    Local,
}

#[derive(Clone, Copy)]
pub struct Moment {
    pub instant: Instant,
    /// Whether results show milliseconds.
    pub subsecond: bool,
    /// The date as written, until a modifier moves it: 31 February plus a month is 31 March.
    written: Option<Civil>,
    /// The days by which the last change of month overran, which `floor` takes back.
    excess_days: i64,
    /// It is still `24:00` without a date, whose day starts on 1 January.
    ends_first_day: bool,
    zone: Zone,
}

const LAST_MS: i64 = DAY_MS - 1;

const AFTER_LAST_DAY: Civil = Civil { year: 10_000, month: 1, day: 1, time_ms: 0 };

/// The units of `±N unit`: name, length, how many months that is, and the bound on N.
const UNITS: [(&[u8], i64, i64, f32); 6] = [
    (b"second", 1000, 0, 4.6427e14),
    (b"minute", 60_000, 0, 7.7379e12),
    (b"hour", HOUR_MS, 0, 1.2897e11),
    (b"day", DAY_MS, 0, 5_373_485.0),
    (b"month", 30 * DAY_MS, 1, 176_546.0),
    (b"year", 365 * DAY_MS, 12, 14_713.0),
];

impl Moment {
    /// The moment that a time value and its modifiers name; now, without arguments.
    pub fn evaluate(arguments: &[ValueRef<'_>], environment: &Environment<'_>) -> Option<Self> {
        let (value, mut modifiers) =
            arguments.split_first().unwrap_or((&ValueRef::Text(b"now"), &[]));
        let is_first = |word: &[u8]| {
            modifiers
                .first()
                .is_some_and(|first| text_before_nul(*first).eq_ignore_ascii_case(word))
        };
        let readings = [is_first(b"auto"), is_first(b"unixepoch"), is_first(b"julianday")];
        if readings.contains(&true) {
            modifiers = &modifiers[1..];
        }
        let numeric = match *value {
            ValueRef::Null => return None,
            ValueRef::Integer(_) | ValueRef::Real(_) => Some(value.to_real()),
            _ => number(&text_before_nul(*value)),
        };
        let mut moment = match (numeric, readings) {
            (Some(number), [true, ..]) => Self::from_any_number(number),
            (Some(seconds), [_, true, _]) => Self::from_unix_seconds(seconds),
            (Some(days), _) => Self::from_julian_day(days),
            (None, [_, false, false]) => Self::from_text(&text_before_nul(*value), environment),
            (None, _) => None,
        }?;
        for modifier in modifiers {
            moment.modify(&text_before_nul(*modifier).to_ascii_lowercase(), environment)?;
        }
        moment.instant.checked().map(|_| moment)
    }

    fn at(instant: Instant) -> Self {
        Self {
            instant,
            subsecond: false,
            written: None,
            excess_days: 0,
            ends_first_day: false,
            zone: Zone::Unknown,
        }
    }

    fn from_julian_day(days: f64) -> Option<Self> {
        (0.0..5_373_484.5)
            .contains(&days)
            .then(|| Self::at(Instant((days * DAY_MS as f64 + 0.5) as i64)))
    }

    fn from_unix_seconds(seconds: f64) -> Option<Self> {
        let milliseconds = seconds * 1000.0 + UNIX_EPOCH.0 as f64;
        let instant = Instant((milliseconds + 0.5) as i64).checked();
        instant.filter(|_| milliseconds >= 0.0).map(Self::at)
    }

    fn from_any_number(number: f64) -> Option<Self> {
        let as_seconds = || Self::from_unix_seconds(number).filter(|_| number <= 253_402_300_799.0);
        Self::from_julian_day(number).or_else(as_seconds)
    }

    fn from_text(text: &[u8], environment: &Environment<'_>) -> Option<Self> {
        let subsecond =
            text.eq_ignore_ascii_case(b"subsec") || text.eq_ignore_ascii_case(b"subsecond");
        if subsecond || text.eq_ignore_ascii_case(b"now") {
            return Some(Self { subsecond, zone: Zone::Utc, ..Self::at(environment.now()) });
        }
        let dated = Scanner(text).date_and_time();
        let has_date = dated.is_some();
        let (civil, zone_ms) = dated.or_else(|| {
            let clock = Scanner(text).clock()?;
            Some((Civil { year: 2000, month: 1, day: 1, time_ms: clock.time_ms }, clock.zone_ms))
        })?;
        let mut moment = Self::at(UNIX_EPOCH);
        moment.set(civil)?;
        if zone_ms.is_some() {
            moment.zone = Zone::Utc;
        }
        match zone_ms.unwrap_or(0) {
            // The last day's end is no time, but a date can be taken from it.
            0 if moment.instant == AFTER_LAST_DAY.instant() => {
                moment.written = Some(AFTER_LAST_DAY)
            }
            offset_ms if civil.time_ms == DAY_MS => {
                moment.instant.checked()?;
                moment.settle(-offset_ms);
                moment.ends_first_day = !has_date && offset_ms == 0;
            }
            0 => {}
            offset_ms => moment.shift(-offset_ms),
        }
        Some(moment)
    }

    fn civil(&self) -> Option<Civil> {
        self.written.or_else(|| self.instant.checked().map(Instant::civil))
    }

    fn set(&mut self, civil: Civil) -> Option<()> {
        (self.instant, self.written) = (civil.instant(), Some(civil));
        self.excess_days = civil.excess_days();
        (-4713..=9999).contains(&civil.year).then_some(())
    }

    fn set_time(&mut self, time_ms: i64) -> Option<()> {
        let excess_days = self.excess_days;
        self.set(Civil { time_ms, ..self.civil()? })?;
        self.excess_days = excess_days;
        Some(())
    }

    fn shift(&mut self, milliseconds: i64) {
        (self.instant, self.written) = (self.instant.plus(milliseconds), None);
    }

    fn shift_months(&mut self, count: i64) -> Option<()> {
        self.set(self.civil()?.plus_months(count))
    }

    /// A shift after which `floor` has nothing to take back.
    fn settle(&mut self, milliseconds: i64) {
        self.shift(milliseconds);
        self.excess_days = 0;
    }

    fn modify(&mut self, modifier: &[u8], environment: &Environment<'_>) -> Option<()> {
        let is_about_time = !modifier.starts_with(b"subsec");
        let adds_date =
            || matches!(modifier, [b'-', _, _, _, _, b'-', ..] | [b'-', _, _, _, _, _, b'-', ..]);
        if is_about_time && self.written.is_some_and(|it| it.year > 9999) && !adds_date() {
            return None;
        }
        if is_about_time
            && std::mem::take(&mut self.ends_first_day)
            && modifier.ends_with(b" of day")
        {
            self.shift(-DAY_MS);
        }
        match modifier {
            b"subsec" | b"subsecond" => self.subsecond = true,
            b"floor" => self.settle(-self.excess_days * DAY_MS),
            b"ceiling" => self.settle(0),
            b"start of day" => self.set_time(0)?,
            b"end of day" => self.set_time(LAST_MS)?,
            b"end of month" => {
                let last = Civil { day: 31, time_ms: LAST_MS, ..self.civil()? };
                self.set(Civil { day: 31 - last.excess_days(), ..last })?
            }
            b"end of year" => {
                self.set(Civil { month: 12, day: 31, time_ms: LAST_MS, ..self.civil()? })?
            }
            b"start of month" => self.set(Civil { day: 1, time_ms: 0, ..self.civil()? })?,
            b"start of year" => {
                self.set(Civil { month: 1, day: 1, time_ms: 0, ..self.civil()? })?
            }
            b"localtime" => self.convert(Zone::Local, environment)?,
            b"utc" => self.convert(Zone::Utc, environment)?,
            [b'+' | b'-' | b'0'..=b'9', ..] => self.add(modifier)?,
            _ => {
                let text = modifier.strip_prefix(b"weekday ")?;
                let (number, sign) =
                    (number(text)?.abs(), if text.contains(&b'-') { -1 } else { 1 });
                let weekday = (0..7).find(|&whole| whole as f64 == number)?;
                self.civil()?;
                let days = (sign * (weekday - self.instant.weekday())).rem_euclid(7);
                self.settle(sign * days * DAY_MS);
            }
        }
        Some(())
    }

    fn convert(&mut self, zone: Zone, environment: &Environment<'_>) -> Option<()> {
        let mut offset = environment.utc_offset_ms(self.instant.checked()?);
        if std::mem::replace(&mut self.zone, zone) == zone {
            return Some(());
        }
        if zone == Zone::Utc {
            // The offset depends on the UTC time that is sought, so approach it.
            for _ in 0..3 {
                offset = environment.utc_offset_ms(self.instant.plus(-offset));
            }
            (offset, self.excess_days) = (-offset, 0);
        }
        self.shift(offset);
        Some(())
    }

    /// `±N unit`, `±HH:MM[:SS]` or `±YYYY-MM-DD [HH:MM[:SS]]`.
    fn add(&mut self, modifier: &[u8]) -> Option<()> {
        let mut scanner = Scanner(modifier);
        let sign = scanner.sign();
        let digit_count = scanner.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match (digit_count, scanner.0.get(digit_count)) {
            (4 | 5, Some(b'-')) => {
                let years = scanner.digits(digit_count, 0..=14712)?;
                let (months, days) = (scanner.field(b'-', 0..=11)?, scanner.field(b'-', 0..=30)?);
                self.shift_months(sign? * (years * 12 + months))?;
                self.shift(sign? * days * DAY_MS);
                match scanner.0 {
                    [] => Some(()),
                    [space, time @ ..] if is_space(*space) => self.add_time(sign?, time),
                    _ => None,
                }
            }
            (_, Some(b':')) => {
                self.excess_days = 0;
                self.add_time(sign.unwrap_or(1), scanner.0)
            }
            _ => self.add_units(modifier),
        }
    }

    fn add_time(&mut self, sign: i64, text: &[u8]) -> Option<()> {
        let clock = Scanner(text).clock().filter(|clock| clock.zone_ms.is_none())?;
        self.shift(sign * clock.time_ms);
        Some(())
    }

    fn add_units(&mut self, modifier: &[u8]) -> Option<()> {
        let (amount, unit) = modifier.split_at(modifier.iter().position(|&byte| is_space(byte))?);
        let (mut amount, mut unit) = (number(amount)?, Scanner(unit));
        unit.skip(is_space);
        let unit = unit.0.strip_suffix(b"s").unwrap_or(unit.0);
        let &(_, unit_ms, months, _) = UNITS
            .iter()
            .find(|(name, .., bound)| *name == unit && amount.abs() < f64::from(*bound))?;
        let rounding = if amount < 0.0 { -0.5 } else { 0.5 };
        self.excess_days = 0;
        if months > 0 {
            self.shift_months(amount as i64 * months)?;
            amount = amount.fract();
        }
        self.shift((amount * 1000.0 * (unit_ms / 1000) as f64 + rounding) as i64);
        Some(())
    }
}

//! Time values, modifiers and formats, at the edges of months, years and the calendar.
//!
//! Releases differ in how they treat what lies outside those, so only the reference's own gets that.

use super::{Grammar, Place, when};
use crate::generate::schema::Domain;
use crate::generate::tree::Expr;
use crate::value::Value;

const YEARS: &[&str] =
    &["2024", "2023", "2000", "1970", "1969", "1999", "2021", "2026", "2038", "2100", "1900"];
const FAR_YEARS: &[&str] = &["0000", "0001", "9999", "0300", "1582"];
/// What comes of a year before 0000 is undefined.
const ALL_FAR_YEARS: &[&str] = &["0000", "0001", "9999", "0300", "-0001", "-4713", "-4714"];
const DAYS: &[&str] = &[
    "01-01", "01-03", "01-31", "02-28", "03-01", "03-31", "06-15", "10-31", "11-24", "12-29",
    "12-31",
];
const ODD_DAYS: &[&str] = &["02-29", "02-29", "02-30", "02-31", "04-31", "13-01", "01-00", "1-1"];
const TIMES: &[&str] =
    &["00:00", "12:00", "00:00:00", "11:59:59", "12:30:15", "13:05:09", "23:59:59"];
const ODD_TIMES: &[&str] = &[
    "24:00",
    "24:00:00",
    "23:59:59.999",
    "23:59:59.9995",
    "00:00:00.001",
    "12:00:00.5",
    "01:02:03.123456789",
    "23:60",
    "12:00:60",
    "12:00:00.",
];
const ZONES: &[&str] = &["Z", "z", "+00:00", "+01:30", "-14:00", " -05:00 ", "+15:00", "+1", " "];

/// Julian days and Unix times.
const NUMBERS: &[f64] = &[
    0.0,
    0.5,
    -1.0,
    1_721_059.5,
    2_440_587.5,
    2_451_545.0,
    2_460_369.499_999_99,
    5_373_484.499_999,
    5_373_484.5,
    86_399.999_5,
    -0.001,
    951_782_400.0,
    1_709_251_199.5,
    2_147_483_648.0,
    253_402_300_799.0,
    253_402_300_800.0,
    -62_167_219_200.0,
    -210_866_760_000.0,
    -210_866_760_001.0,
];

const UNITS: &[&str] =
    &["day", "days", "hours", "minutes", "seconds", "month", "months", "year", "years"];

impl Grammar<'_> {
    fn is_odd_time(&mut self) -> bool {
        self.profile.is_current() && self.chance("odd time", 20)
    }

    fn time_part(&mut self, usual: &[&'static str], odd: &[&'static str]) -> &'static str {
        let is_odd = self.is_odd_time();
        self.choices.one_of(if is_odd { odd } else { usual })
    }

    pub(super) fn time_value(&mut self) -> Value {
        if self.profile.is_current() && self.chance("time as a number", 20) {
            return match self.choices.one_of(NUMBERS) {
                number if self.choices.percent(15) => Value::text(number.to_string()),
                number if number.fract() == 0.0 => Value::Integer(number as i64),
                number => Value::Real(number),
            };
        }
        let date = format!(
            "{}-{}",
            self.time_part(YEARS, if self.is_portable { FAR_YEARS } else { ALL_FAR_YEARS }),
            self.time_part(DAYS, ODD_DAYS)
        );
        let clock = self.time_part(TIMES, ODD_TIMES);
        let time = format!("{clock}{}", self.time_part(&[""], ZONES));
        // Some of SQLite's modifiers forget the zone of a time without a date.
        let alone = if self.is_portable { clock.to_owned() } else { time.clone() };
        let forms =
            [(5, format!("{date} {time}")), (2, format!("{date}T{time}")), (5, date), (1, alone)];
        Value::text(self.choices.weighted(&forms))
    }

    /// The schema may not depend on the time zone, and a replica may have another.
    pub(super) fn may_be_local(&self) -> bool {
        self.place == Place::Statement && !self.profile.replicates
    }

    pub(super) fn time_modifier(&mut self) -> Expr {
        let sign = self.choices.one_of(&["+", "-"]);
        let amount = self.time_part(
            &["0", "1", "1", "2", "11", "12", "13", "31", "60", "366"],
            &["0.5", "1.25", "0.001", "1e2", "9999", "14713", "176546", "1e15"],
        );
        let (unit, weekday) = (self.choices.one_of(UNITS), self.choices.below(7));
        let shift = self.time_part(
            &["0001-00-00", "0000-01-00", "0000-11-30", "0004-01-01"],
            &["0000-12-00", "10000-00-01", "0000-00-31"],
        );
        let time = self.time_part(TIMES, ODD_TIMES);
        let period = self.choices.one_of(&["day", "month", "year"]);
        let flawed = self.choices.one_of(&[
            "weekday 7",
            "weekday 1.5",
            "start of",
            "1 fortnight",
            "+1 DAY",
            "",
        ]);
        // What it makes of a time outside the calendar is undefined.
        let may_be_local = self.may_be_local() && !self.is_portable;
        let word = |weight, word: &str| (self.if_current(weight), word.to_owned());
        let forms = [
            (16, format!("{sign}{amount} {unit}")),
            (4, format!("start of {period}")),
            (self.if_current(2), format!("end of {period}")),
            (3, format!("weekday {weekday}")),
            (self.if_current(1), format!("weekday -{weekday}")),
            (2, format!("{sign}{time}")),
            (self.if_current(2), format!("{sign}{shift}")),
            (self.if_current(2), format!("{sign}{shift} {time}")),
            word(3, "unixepoch"),
            word(1, "julianday"),
            word(2, "auto"),
            word(2, "subsec"),
            word(1, "subsecond"),
            word(2, "floor"),
            word(2, "ceiling"),
            word(when(may_be_local, 1), "localtime"),
            word(when(may_be_local, 1), "utc"),
            word(1, flawed),
        ];
        match self.pick("time modifier", &forms) {
            _ if self.choices.percent(2) => self.typed(Domain::Text),
            modifier => Expr::text(modifier),
        }
    }

    pub(super) fn time_format(&mut self) -> String {
        let letters =
            if self.profile.is_current() { "deFfGgHIjJklMmPpRSsTUuVWwY%" } else { "dHjMmSsWwY%" };
        let count = self.few("fields of a time format", 4);
        let fields = self
            .repeat(count, |it| format!("%{}", it.choices.any_of(letters.chars()).unwrap_or('%')));
        fields.join(" ") + self.choices.weighted(&[(30, ""), (1, "%"), (1, "%z"), (1, "é")])
    }
}

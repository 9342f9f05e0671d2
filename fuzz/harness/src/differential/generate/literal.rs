//! Literals: mostly few, so that they meet, and else from the edges of each type.

use super::Generator;

const COMMON: &str =
    "0;1;2;3;-1;NULL;NULL;1.0;2.5;'1';'2';'a';'A';'a ';'b';'';x'61';'1.0';TRUE;FALSE";
const INTEGERS: &str = "7;10;-3;63;64;-64;100;127;255;256;65536;1114112;2147483647;-2147483648;\
    4294967296;140737488355328;9007199254740992;9007199254740993;9223372036854775806;\
    9223372036854775807;-9223372036854775807;-9223372036854775808;9223372036854775808;0x10;\
    0xffffffffffffffff;1_000";
const REALS: &str = "0.0;-0.0;0.1;0.5;-0.5;1.5;-2.5;0.49999999999999994;1e-5;1e15;1e16;1e17;1e100;\
    123456789.125;9007199254740992.0;9223372036854775807.0;-9223372036854775808.0;1e308;\
    1.7976931348623157e308;5e-324;9e999;-9e999;2460000.5";
const TEXT_PIECES: &str = "a;B;ab;z;é;É;€;😀; ;\t;0;1;9;12;007;.;.5;-;+;e;e2;E-3;0x;%;_;*;?;[;];^;\
    a-c;\\;\\u0041;\\+01F600;'';\";,;9223372036854775807;9223372036854775808;1e999;inf";
const BYTES: &str = "00;31;41;61;20;2e;7f;80;c3;a9;e2;f0;ff";

/// Times beyond the year 9999 are undefined. A zone comes only with a date, as without one SQLite
/// forgets it under some modifiers.
const DATES: &str = "2024-02-29;2023-01-31;2000-12-31;1970-01-01;2023-02-31;1582-10-10;0000-01-01;\
    9999-12-30;-4713-11-24;2021-01-03;2024-13-01";
const TIMES: &str = "; 00:00; 12:34:56;T23:59:59.999; 23:59:59.9996; 24:00:00;01:02:03.4; 12:60";
const ZONES: &str = ";;;Z;+02:00; -14:30;+15:00";
const AMOUNTS: &str = "+1;-1;0;+13;-25;1.5;-0.001;+400;+10000;1e9";
const UNITS: &str = "days;month;months;year;years;hours;minutes;seconds;DAY;weeks";
const MODIFIERS: &str = "start of month;start of year;start of day;weekday 0;weekday 3;weekday 7;\
    unixepoch;julianday;auto;subsec;ceiling;floor;+01:30;-12:00:01.5;+0001-02-03;\
    -0000-11-30 04:05:06.789";
const DATE_FIELDS: &str =
    "%d;%e;%f;%F;%G;%g;%H;%I;%j;%J;%k;%l;%m;%M;%p;%P;%R;%s;%S;%T;%U;%u;%V;%w;%W;%Y;%%;-;%Q";

impl Generator<'_> {
    pub(super) fn literal(&mut self) -> String {
        match self.below(16) {
            0..8 => self.word(COMMON).into(),
            8 => self.word(INTEGERS).into(),
            9 => self.word(REALS).into(),
            10 | 11 => self.text(),
            12 => format!("x'{}'", self.pieces(BYTES, 4)),
            13 => format!("CAST(x'{}' AS TEXT)", self.pieces(BYTES, 4)),
            _ => self.number(),
        }
    }

    pub(super) fn number(&mut self) -> String {
        match self.below(6) {
            0 => self.below(40).to_string(),
            1 => self.word(INTEGERS).into(),
            2 => self.word(REALS).into(),
            3 => (self.choices.arbitrary::<i64>().unwrap_or(0) >> self.below(64)).to_string(),
            4 => format!("{}.{}e{}", self.below(200), self.below(1000), self.below(40) as i64 - 20),
            _ => match self.choices.arbitrary::<f64>() {
                Ok(real) if real.is_finite() => format!("{real:e}"),
                _ => "NULL".into(),
            },
        }
    }

    pub(super) fn small_integer(&mut self) -> String {
        self.word("1;2;0;-1;3;-2;5;17;-9").into()
    }

    pub(super) fn text(&mut self) -> String {
        format!("'{}'", self.pieces(TEXT_PIECES, 4))
    }

    pub(super) fn pattern(&mut self) -> String {
        format!("'{}'", self.pieces("%;_;*;?;a;A;b;1;é; ;[a-c];[^a];[]];[;\\;.", 4))
    }

    pub(super) fn moment(&mut self) -> String {
        if self.one_in(4) {
            return self.word("2460000.25;0;1700000000;5373484.5;-1;253402300799;'2451545';'12:34';'23:59:59.5Z';'9999-12-31 23:59:59.999'").into();
        }
        format!("'{}{}{}'", self.word(DATES), self.word(TIMES), self.word(ZONES))
    }

    pub(super) fn modifier(&mut self) -> String {
        if self.one_in(2) {
            return format!("'{}'", self.word(MODIFIERS));
        }
        format!("'{} {}'", self.word(AMOUNTS), self.word(UNITS))
    }

    pub(super) fn date_format(&mut self) -> String {
        format!("'{}'", self.pieces(DATE_FIELDS, 4))
    }

    pub(super) fn printf_format(&mut self) -> String {
        let conversion = |generator: &mut Self| {
            let flags = generator.pieces("-;+; ;#;!;0;,", 2);
            let (width, precision) =
                (generator.word(";;1;8;25;*"), generator.word(";;.;.0;.2;.17;.30;.*"));
            format!(
                "%{flags}{width}{precision}{}",
                generator.word("d;s;f;g;e;G;E;x;X;o;u;i;c;q;Q;w;lld;z;%")
            )
        };
        format!("'{}'", self.some(2, conversion))
    }

    fn pieces(&mut self, options: &'static str, most: usize) -> String {
        (0..self.below(most + 1)).map(|_| self.word(options)).collect()
    }
}

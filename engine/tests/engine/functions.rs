//! The built-in functions give SQLite's answers on generated arguments.

use super::pair::{Dice, Pair, ask_engine, rounds};
use shakedown_engine::Value;

fn text(text: impl Into<String>) -> Value {
    Value::Text(text.into().into_bytes())
}

fn integer(dice: &mut Dice) -> Value {
    Value::Integer(match dice.below(8) {
        0 => {
            dice.pick(&[i64::MIN, i64::MAX, 1 << 32, -(1 << 31), (1 << 53) + 1, 0xD800, 0x11_0000])
        }
        1 => dice.bits().cast_signed() >> dice.below(64),
        _ => dice.below(17) as i64 - 8,
    })
}

fn real(dice: &mut Dice) -> Value {
    let real = match dice.below(5) {
        0 => dice.pick(&[
            0.0,
            0.5,
            2.5,
            0.499_999_999_999_999_94,
            1e15,
            1e308,
            5e-324,
            f64::INFINITY,
        ]),
        1 => f64::from_bits(dice.bits() >> 1).min(f64::MAX),
        2 => (dice.bits() >> 11) as f64 / 2f64.powi(dice.below(70) as i32),
        _ => dice.below(200_000) as f64 / 10f64.powi(dice.below(7) as i32),
    };
    Value::Real(real * dice.pick(&[1.0, -1.0]))
}

fn any(dice: &mut Dice) -> Value {
    const PIECES: &str = "a|b|A|ab| |é|€|😀|'|\"|1|0|f|.|-|e|\n|\0|\\|\\u00e9|\\0041|,";
    let bytes =
        |dice: &mut Dice| (0..dice.below(5)).map(|_| dice.pick(b"ab1\0\x80\xc3\xa9\xff")).collect();
    match dice.below(12) {
        0 => Value::Null,
        1..=3 => integer(dice),
        4 | 5 => real(dice),
        6 => Value::Blob(bytes(dice)),
        7 => Value::Text(bytes(dice)),
        _ => text(dice.words(PIECES, 5)),
    }
}

fn call(pair: &mut Pair, name: &str, arguments: &[Value]) {
    pair.compare(&format!("SELECT {name}({})", vec!["?"; arguments.len()].join(",")), arguments);
}

#[test]
fn scalar_functions_on_any_values() {
    let by_count = [
        "char|printf|min|coalesce|abs|nosuch",
        "abs|char|concat|hex|length|likely|lower|ltrim|octet_length|quote|round|rtrim|sign|soundex|\
         trim|typeof|unhex|unicode|unistr|unistr_quote|unlikely|upper|date|iif",
        "char|coalesce|concat|concat_ws|glob|ifnull|iif|instr|like|ltrim|max|min|nullif|round|rtrim|\
         substr|trim|unhex|timediff|length",
        "coalesce|concat_ws|if|like|max|min|replace|substr|substring",
    ];
    let (mut pair, mut dice) = (Pair::new(""), Dice::new());
    for _ in 0..rounds(15_000) {
        let count = dice.pick(&[0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3]);
        let arguments: Vec<_> = (0..count).map(|_| any(&mut dice)).collect();
        call(&mut pair, dice.word(by_count[count]), &arguments);
    }
    pair.assert_agreement();
}

#[test]
fn rounding_and_cutting() {
    let (mut pair, mut dice) = (Pair::new(""), Dice::new());
    for _ in 0..rounds(2000) {
        call(&mut pair, "round", &[real(&mut dice), Value::Integer(dice.below(22) as i64)]);
        call(&mut pair, "substr", &[any(&mut dice), integer(&mut dice), integer(&mut dice)]);
    }
    pair.assert_agreement();
}

#[test]
fn patterns() {
    let (mut pair, mut dice) = (Pair::new(""), Dice::new());
    for _ in 0..rounds(3000) {
        let subject = text(dice.words("a|b|B|c|é|É|%|_|]|-|^|!", 4));
        let like = text(dice.words("a|b|é|%|%|_|_|!", 5));
        call(&mut pair, "like", &[like.clone(), subject.clone()]);
        call(&mut pair, "like", &[like, subject.clone(), text(dice.word("!|%|_|é|b"))]);
        let set = format!("[{}]", dice.words("a|c|é|^|-|-|]", 4));
        call(
            &mut pair,
            "glob",
            &[text(dice.words(&format!("a|B|*|*|?|[|{set}|{set}"), 3)), subject],
        );
    }
    pair.assert_agreement();
}

#[test]
fn printf() {
    let (mut pair, mut dice) = (Pair::new(""), Dice::new());
    for _ in 0..rounds(8000) {
        let (flags, width) = (dice.words("-|+| |#|!|0|,", 3), dice.word("|||1|7|24|*"));
        let precision = dice.word("|||.|.0|.1|.3|.15|.16|.17|.25|.*|l|ll");
        let letter = dice.word("d|i|u|x|X|o|p|r|f|f|f|e|E|g|g|G|s|z|c|q|Q|w|j|J|n|%|y|");
        let mut arguments = vec![text(format!("<%{flags}{width}{precision}{letter}>"))];
        for _ in format!("{width}{precision}").matches('*') {
            arguments.push(Value::Integer(dice.below(30) as i64 - 9));
        }
        arguments.push(match letter {
            _ if "feEgG".contains(letter) => real(&mut dice),
            // SQLite pads these in the middle of a character that isn't UTF-8.
            "c" | "j" | "J" => text(dice.words("a|é|😀|\"|\n|\x01", 4)),
            _ => any(&mut dice),
        });
        call(&mut pair, "printf", &arguments);
    }
    pair.assert_agreement();
}

fn time_value(dice: &mut Dice) -> Value {
    let date = format!(
        "{}-{}-{}",
        dice.word("2024|2023|2000|1900|1970|1582|0000|9999|-0001|-4713|-4714"),
        dice.word("01|02|02|03|04|11|12|12|13"),
        dice.word("01|15|24|28|29|30|31|31|32"),
    );
    let clock =
        dice.word("00:00|12:00|23:59:59|24:00|24:30:10|07:08:09.1234|11:59:59.9999|3:00|10:60");
    let zone = dice.word("|||||Z| z |+02:00| -14:30|+00:00|+15:00| ");
    match dice.below(9) {
        0 => Value::Real(dice.below(5_400_000_000) as f64 / 1000.0),
        1 => Value::Integer((dice.bits().cast_signed()) >> (24 + dice.below(30))),
        2 => text(dice.word("2460000.5|1700000000|-1|1e3| 5 |x")),
        // No zone here: on a time without a date, SQLite forgets it under some modifiers.
        3 => text(clock),
        4..=6 => text(date),
        _ => text(format!("{date}{}{clock}{zone}", dice.word(" |T||  "))),
    }
}

fn modifier(dice: &mut Dice) -> Value {
    const WORDS: &str = "floor|floor|ceiling|start of day|start of month|START OF YEAR|start of|\
        weekday 0|weekday 3|weekday 6.0|weekday 7|unixepoch|auto|julianday|subsec|subsecond|bogus";
    let sign = dice.word("+|-|");
    text(match dice.below(4) {
        0 | 1 => dice.word(WORDS).to_owned(),
        2 => {
            let amount = dice.word("0|1|1|2|13|1.5|0.0004|400|1e4|200000|1e20");
            format!(
                "{sign}{amount} {}",
                dice.word("days|day| hours|minute|seconds|months|month|Years|weeks")
            )
        }
        _ => {
            let shift = "01:30|24:00|01:00+02:00|23:00-02:00|10:00:01.5|0001-01-01|0000-11-30 12:00|00002-00-00|0001-12-00|1:00";
            format!("{sign}{}", dice.word(shift))
        }
    })
}

#[test]
fn dates_and_times() {
    const FORMAT: &str =
        "%d %e %f %F %G %g %H %I %j %J %k %l %m %M %p %P %R %s %S %T %U %u %V %w %W %Y %%";
    let (mut pair, mut dice) = (Pair::new(""), Dice::new());
    for _ in 0..rounds(3000) {
        let mut arguments = vec![text(FORMAT), time_value(&mut dice)];
        arguments.extend((0..dice.below(4)).map(|_| modifier(&mut dice)));
        call(
            &mut pair,
            dice.word("date|time|datetime|datetime|julianday|unixepoch"),
            &arguments[1..],
        );
        call(&mut pair, "strftime", &arguments);
        call(&mut pair, "timediff", &[time_value(&mut dice), time_value(&mut dice)]);
    }
    pair.assert_agreement();
}

#[test]
fn aggregates() {
    const CALLS: &str = "count(x)|sum(x)|sum(x)|total(x)|avg(x)|min(x), y|max(x), y|group_concat(x)|string_agg(x, y)";
    let (mut pair, mut dice) = (Pair::new("CREATE TABLE t(x, y)"), Dice::new());
    for _ in 0..rounds(400) {
        pair.compare("DELETE FROM t", &[]);
        let kinds: [fn(&mut Dice) -> Value; 4] = [integer, integer, real, any];
        let kinds = &kinds[..=dice.below(4)];
        for _ in 0..dice.below(8) {
            pair.compare(
                "INSERT INTO t VALUES (?, ?)",
                &[dice.pick(kinds)(&mut dice), any(&mut dice)],
            );
        }
        for call in CALLS.split('|') {
            pair.compare(&format!("SELECT {call} FROM t"), &[]);
        }
    }
    pair.assert_agreement();
}

/// The bundled SQLite is built without these, so the answers are written out.
#[test]
fn math_functions() {
    let pair = Pair::new("");
    for claim in [
        "quote(ceil(1.2)) = '2.0' AND quote(floor(-1.2)) = '-2.0' AND quote(trunc('7')) = '7'",
        "log(100) = 2 AND log10(1000) = 3 AND log2(8) = 3 AND log(2, 4) = 2 AND ln(exp(1)) = 1",
        "coalesce(ln(0), log(-1), log(1, 5), sqrt(-1), acos(2), sin('x'), pow(1, x'31'), mod(1, 0)) IS NULL",
        "pow(2, 10) = 1024 AND power('9', 0.5) = 3 AND sqrt(16) = 4 AND mod(-7.5, 2) = -1.5",
        "degrees(pi()) = 180 AND radians(90) = acos(0) AND asin(1) = atan2(1, 0) AND atan(1) = pi() / 4",
        "round(sin(pi() / 6), 9) = 0.5 AND round(cos(pi() / 3), 9) = 0.5 AND round(tan(pi() / 4), 9) = 1",
        "round(sinh(1), 6) = 1.175201 AND round(cosh(1), 6) = 1.543081 AND round(tanh(1), 6) = 0.761594",
        "round(asinh(1), 6) = 0.881374 AND round(acosh(2), 6) = 1.316958 AND round(atanh(0.5), 6) = 0.549306",
    ] {
        let answer = ask_engine(&pair.engine, &format!("SELECT {claim}"), &[]);
        assert_eq!(answer, Ok(vec![Value::Integer(1)]), "{claim}");
    }
}

#[test]
fn time_randomness_and_size_limits() {
    let mut pair =
        Pair::new("CREATE TABLE t(x CHECK (date(x) IS NOT 0), y); CREATE INDEX i ON t(time(y))");
    for sql in [
        "INSERT INTO t VALUES ('2024-01-01', '12:00')",
        "INSERT INTO t VALUES ('now', 1)",
        "INSERT INTO t VALUES (1, 'now')",
        "CREATE INDEX j ON t(x + random())",
        "SELECT datetime() = current_timestamp, date('now') = current_date, time() = current_time",
        "SELECT datetime('2024-07-01 12:00', 'localtime', 'utc'), length(time('subsec'))",
        "SELECT random() = random(), length(randomblob(-1)), length(randomblob(9)), zeroblob(2), zeroblob(-1)",
        "SELECT changes(), total_changes(), last_insert_rowid(), sqlite_version()",
        "SELECT datetime('01:00+02:00'), time('23:30 -01:00', '+1 hour')",
        "SELECT zeroblob(1000000001)",
        "SELECT randomblob(1e18)",
        "SELECT 'a' LIKE printf('%.50001c', '%')",
        "SELECT printf('%.2000c', 'a') LIKE replace(printf('%.500c', '%'), '%', '%a') || 'b'",
        "SELECT 'a' MATCH 'b'",
        "SELECT 'a' REGEXP 'b'",
    ] {
        pair.compare(sql, &[]);
    }
    pair.assert_agreement();
}

#[test]
fn missing_functions_are_refused_by_name() {
    let pair = Pair::new("");
    let error = ask_engine(&pair.engine, "SELECT load_extension('x')", &[]).unwrap_err();
    assert_eq!(error, "not supported: loadable extensions");
}

#[test]
fn a_negative_number_rounds_to_a_zero_without_a_sign() {
    let connection = shakedown_engine::Database::open_in_memory().unwrap().connect().unwrap();
    for sql in ["SELECT round(-0.001, 2)", "SELECT round(-0.4)"] {
        let zero: f64 = connection.query_row(sql, [], |row| row.get(0)).unwrap();
        assert_eq!(zero.to_bits(), 0, "{sql}");
    }
}

//! The few values that a run's rows and constants share.
//!
//! Values that are equal under one affinity or collation and not under another matter only when
//! they meet. So they come in families, and a run takes a handful from one or two.

use crate::feature::Feature;
use crate::generate::choices::Choices;
use crate::generate::profile::Profile;
use crate::value::Value;

struct Family {
    integers: &'static [i64],
    reals: &'static [f64],
    texts: &'static [&'static str],
    blobs: &'static [&'static [u8]],
}

const TWO_TO_THE_53: i64 = 1 << 53;

const ONES: Family = Family {
    integers: &[1, 1, 2, -1],
    reals: &[1.0, 1.0, 1.5, 2.0],
    texts: &["1", "1", "1.0", "01", " 1", "1 ", "+1", "1e0", "1a", "2", "-1"],
    blobs: &[b"1"],
};

const ZEROS: Family = Family {
    integers: &[0, 0, 1, -1],
    reals: &[0.0, -0.0, 0.5, -0.5],
    texts: &["0", "", "", " ", "-0", "0.0", "-", ".", "0.5", "0x0", "a"],
    blobs: &[b"", b"\0", b"\0\0", b"0"],
};

/// Their order as text isn't their order as numbers.
const DIGITS: Family = Family {
    integers: &[2, 9, 10, 100, -10],
    reals: &[9.5, 10.0, 2.0],
    texts: &["2", "9", "10", "10.0", "1e1", "-10", "010", "9x"],
    blobs: &[b"10"],
};

const LETTERS: Family = Family {
    integers: &[],
    reals: &[],
    texts: &["a", "a", "A", "A", "a ", "A ", "a  ", "b", "B", "ab", "aB", "Ab", "", " "],
    blobs: &[b"a", b"A"],
};

/// Neighbours of the letters, and what patterns, quoting and encodings treat apart.
const SIGNS: Family = Family {
    integers: &[],
    reals: &[],
    texts: &[
        "@", "Z", "[", "_", "`", "z", "{", "%", "a%", "a_", "*", "\\", "'", "\"", "/", "é", "É",
        "ÿ", "Ā", "\u{7f}", "\u{7ff}", "\u{d7ff}", "\u{ffff}", "😀", "\t", "\u{1}", "a\0", "a\0b",
        "\0",
    ],
    blobs: &[b"\xff", b"\xc3\xa9", b"a\0"],
};

/// Where a record's encoding of an integer changes, or 32 bits overflow.
const WIDTHS: Family = Family {
    integers: &[
        127,
        128,
        -128,
        -129,
        255,
        32767,
        32768,
        -32769,
        8_388_607,
        8_388_608,
        2_147_483_647,
        2_147_483_648,
        -2_147_483_648,
        -2_147_483_649,
        1 << 32,
        (1 << 32) + 1,
        (1 << 47) - 1,
        1 << 47,
        -(1 << 47) - 1,
    ],
    reals: &[2_147_483_648.0, 4_294_967_296.0],
    texts: &["2147483648"],
    blobs: &[],
};

/// Where reals run out of digits.
const DIGIT_LIMITS: Family = Family {
    integers: &[
        TWO_TO_THE_53,
        TWO_TO_THE_53 + 1,
        TWO_TO_THE_53 + 2,
        -TWO_TO_THE_53 - 1,
        1 << 51,
        1,
    ],
    reals: &[
        140_737_488_355_328.0,
        TWO_TO_THE_53 as f64,
        -TWO_TO_THE_53 as f64,
        1e15,
        1e16,
        0.1,
        4_503_599_627_370_495.5,
    ],
    texts: &["9007199254740993", "9007199254740993.0", "9007199254740992"],
    blobs: &[],
};

const INTEGER_LIMITS: Family = Family {
    integers: &[i64::MAX, i64::MAX, i64::MAX - 1, i64::MIN, i64::MIN, i64::MIN + 1, 1 << 62, -1, 1],
    reals: &[i64::MAX as f64, i64::MIN as f64, 9.223_372_036_854_775e18, 1e19, -1e19],
    texts: &[
        "9223372036854775807",
        "9223372036854775808",
        "-9223372036854775808",
        "-9223372036854775809",
    ],
    blobs: &[],
};

const REAL_LIMITS: Family = Family {
    integers: &[0, 1],
    reals: &[
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::MAX,
        f64::MIN,
        1e308,
        1e100,
        -1e100,
        1e-300,
        5e-324,
    ],
    texts: &["Inf", "1e999", "-1e999", "1e-999", "NaN"],
    blobs: &[],
};

/// Whether they differ, but not as reals or not under every collation.
fn are_alike(one: &Value, other: &Value) -> bool {
    let number = |value: &Value| value.to_string().trim_matches(['\'', ' ']).parse::<f64>().ok();
    one != other
        && (one.folded() == other.folded() || number(one).is_some() && number(one) == number(other))
}

pub(in crate::generate) fn draw_palette(choices: &mut Choices, profile: &Profile) -> Vec<Value> {
    let mixed = |weight| profile.share(Feature::MixedTypes, weight);
    let extreme = |weight| profile.share(Feature::Extremes, weight);
    // Releases differ in how many digits they give a real, and in how they compare one to an integer.
    let exact = |weight| if profile.is_current() { extreme(weight) } else { 0 };
    let families = [
        (3, None),
        (mixed(8), Some(&ONES)),
        (mixed(5), Some(&ZEROS)),
        (mixed(2), Some(&DIGITS)),
        (
            profile.share(
                Feature::Collation,
                if profile.favours(Feature::Collation) { 24 } else { 6 },
            ),
            Some(&LETTERS),
        ),
        (exact(2), Some(&SIGNS)),
        (extreme(1), Some(&WIDTHS)),
        (exact(2), Some(&DIGIT_LIMITS)),
        (exact(3), Some(&INTEGER_LIMITS)),
        (exact(2), Some(&REAL_LIMITS)),
    ];
    let mut palette = Vec::new();
    for _ in 0..choices.weighted(&[(if profile.is_terse { 9 } else { 3 }, 1), (1, 2)]) {
        let Some(family) = choices.weighted(&families) else { continue };
        let members = (family.integers.iter().copied().map(Value::Integer))
            .chain(family.reals.iter().copied().map(Value::Real))
            .chain(family.texts.iter().copied().map(Value::text))
            .chain(family.blobs.iter().map(|bytes| Value::Blob(bytes.to_vec())));
        // Older releases make an integer of the negative zero in a numeric column.
        let is_negative_zero =
            |it: &Value| matches!(it, Value::Real(real) if *real == 0.0 && real.is_sign_negative());
        let members = members.filter(|it| profile.is_current() || !is_negative_zero(it));
        // Once the real -2⁶³ is in a numeric column, the reference's rows and indexes disagree on it.
        let is_least_real = |it: &Value| match it {
            Value::Integer(_) => false,
            other => other.to_string().trim_matches('\'').parse() == Ok(i64::MIN as f64),
        };
        let members =
            members.filter(|it| profile.capabilities.plans_as_reference() || !is_least_real(it));
        // Two values that are equal, or nearly, tell the most of how they are compared.
        let mut members = Vec::from_iter(members);
        let count = if profile.is_terse { choices.between(2, 4) } else { choices.between(3, 7) };
        let mut is_paired = false;
        for _ in 0..count.min(members.len()) {
            let last = palette.last().filter(|_| !is_paired && choices.percent(70));
            let alike =
                (0..members.len()).filter(|&at| last.is_some_and(|it| are_alike(it, &members[at])));
            let place = choices.any_of(alike);
            is_paired = place.is_some();
            let place = place.unwrap_or_else(|| choices.below(members.len()));
            palette.push(members.swap_remove(place));
        }
    }
    palette
}

//! Calls of the scalar and aggregate functions.

use super::{Generator, Kind, Scope};

/// Each with a letter for each argument: `v` any value, `n` a number, `i` a small integer, `t` text,
/// `p` a pattern, `d` a moment, `m` a modifier of one, `f` and `s` formats of `printf` and `strftime`.
const SCALARS: &str = "coalesce vv;coalesce vvv;ifnull vv;iif vvv;iif vv;if vvvvv;likely v;\
    unlikely v;min vv;max vv;min vvv;max vvv;nullif vv;typeof v;zeroblob i;length t;octet_length t;\
    lower t;upper t;substr ti;substr tii;substring vnn;instr tt;instr vv;replace ttt;replace vvv;\
    trim t;trim tt;ltrim t;ltrim tt;rtrim t;rtrim tt;concat vv;concat v;concat_ws tvvv;soundex t;\
    like pt;like ptt;glob pt;printf fv;printf fn;printf fnn;format fivv;printf t;char n;char iin;\
    unicode t;hex v;unhex t;unhex tt;quote v;unistr t;unistr_quote t;abs n;sign n;round n;round ni;\
    round nn;date d;date dm;time d;time dmm;datetime d;datetime dm;datetime dmm;datetime dmmm;\
    julianday d;julianday dm;unixepoch d;unixepoch dmm;strftime sd;strftime sdm;timediff dd";

/// SQLite has these only if it was built with `SQLITE_ENABLE_MATH_FUNCTIONS`.
const MATH: &str = "ceil n;ceiling n;floor n;trunc n;ln n;log n;log nn;log2 n;log10 n;exp n;sqrt n;\
    pow nn;power ni;mod nn;pi ;degrees n;radians n;sin n;cos n;tan n;asin n;acos n;atan n;atan2 nn;\
    sinh n;cosh n;tanh n;asinh n;acosh n;atanh n";

const MOST_CALLS: usize = 8;

impl Generator<'_> {
    /// Statements of one call or operator each.
    pub(super) fn calls(&mut self) {
        self.subqueries_left = 0;
        for _ in 0..1 + self.below(MOST_CALLS) {
            let call = if self.one_in(4) { self.operation(0) } else { self.call(0) };
            self.emit(Kind::Call, format!("SELECT {call}"));
        }
    }

    pub(super) fn call(&mut self, depth: usize) -> String {
        let functions = if self.one_in(10) { MATH } else { SCALARS };
        let (name, kinds) = self.word(functions).split_once(' ').unwrap_or_default();
        let arguments = Vec::from_iter(kinds.chars().map(|kind| self.argument(kind, depth)));
        format!("{name}({})", arguments.join(", "))
    }

    fn argument(&mut self, kind: char, depth: usize) -> String {
        let is_any = self.one_in(if self.scope.own.is_empty() { 5 } else { 2 });
        match kind {
            _ if is_any => self.expression(depth),
            'n' => self.number(),
            'i' => self.small_integer(),
            't' => self.text(),
            'p' => self.pattern(),
            'd' => self.moment(),
            'm' => self.modifier(),
            'f' => self.printf_format(),
            's' => self.date_format(),
            _ => self.expression(depth),
        }
    }

    /// A call whose result doesn't depend on the order of rows.
    ///
    /// It reads only its own query's columns. If it read only outer ones, it would be an aggregate
    /// of the outer query.
    pub(super) fn aggregate(&mut self) -> String {
        let scope = Scope { own: self.scope.own.clone(), ..Scope::default() };
        self.within(scope, |generator| {
            let value = generator.expression(1);
            let filter = generator.maybe(5, |it| format!(" FILTER (WHERE {})", it.condition(1)));
            let order = format!("ORDER BY typeof({value}), ({value}) COLLATE BINARY, hex({value})");
            let sum = generator.word("sum;total;avg");
            match generator.below(8) {
                0 => format!("count(*){filter}"),
                1 => format!("count({}{value}){filter}", generator.word(";DISTINCT ")),
                2 | 3 => format!("plain({}({value}){filter})", generator.word("min;max")),
                4 => format!("{sum}({value} {order}){filter}"),
                5 => format!(
                    "{sum}({}CAST({value} AS INT) % 1000){filter}",
                    generator.word(";DISTINCT ")
                ),
                6 => format!("group_concat({value} {order}{}){filter}", generator.word("; DESC")),
                _ => format!("string_agg({value}, {} {order}){filter}", generator.literal()),
            }
        })
    }
}

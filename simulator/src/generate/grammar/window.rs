//! Calls of window functions, and their windows.

use super::Grammar;
use super::functions::{BY_PLACE, RANKS};
use crate::generate::schema::Field;
use crate::generate::tree::{Expr, Over, Window};

/// In the order in which a frame's start and end must stand.
const BOUNDS: [&str; 5] =
    ["UNBOUNDED PRECEDING", "# PRECEDING", "CURRENT ROW", "# FOLLOWING", "UNBOUNDED FOLLOWING"];

/// An exclusion takes time by the square of the rows.
const MOST_ROWS_TO_EXCLUDE: usize = 100;

#[derive(Clone, Copy)]
enum Kind {
    Aggregate,
    Rank,
    ByPlace,
}

impl Grammar<'_> {
    pub(super) fn window_call(&mut self) -> Field {
        self.level().takes_windows = false;
        let kind = self
            .pick("window function", &[(6, Kind::Aggregate), (2, Kind::Rank), (4, Kind::ByPlace)]);
        let (function, shows_order) = match kind {
            Kind::Aggregate => self.aggregate_function(true),
            Kind::Rank => (self.function("rank", RANKS), false),
            Kind::ByPlace => (self.function("function by place", BY_PLACE), true),
        };
        let mut call = match kind {
            Kind::Aggregate if !self.is_grouped() => self.aggregate_call(function),
            _ => self.call_of(function),
        };
        call.over = Some(self.over(shows_order));
        self.level().takes_windows = true;
        Field::computed(Expr::Call(Box::new(call)), function.gives)
    }

    /// A window that the query has already, one that builds on that, or a new one.
    fn over(&mut self, shows_order: bool) -> Over {
        let known = self.level().windows.clone();
        let may_share = !(shows_order && self.is_settled) && self.chance("same window", 45);
        if let Some((name, window)) = self.choices.any_of(known).filter(|_| may_share) {
            return match self.choices.below(3) {
                0 if self.choices.percent(35) => Over::Window(window),
                // Windows that are the same are worked out together.
                0 => {
                    let unit = self.choices.one_of(&["ROWS", "RANGE", "GROUPS"]);
                    let like = window.frame.as_ref().filter(|_| self.choices.percent(60));
                    let frame =
                        like.map(|it| it.replacen(self.choices.one_of(&["1", "2", "0"]), "3", 1));
                    let is_fit = unit != "ROWS" || !self.is_settled;
                    let frame =
                        frame.or_else(|| is_fit.then(|| self.frame(unit, window.order.len() == 1)));
                    Over::Window(Window { frame, ..window })
                }
                1 if window.frame.is_none() => {
                    let frame = Some(self.frame("GROUPS", false));
                    Over::Window(Window { base: Some(name), frame, ..Window::default() })
                }
                _ => Over::Named(name),
            };
        }
        let window = self.nested(|it| it.window(shows_order));
        let name = ["w1", "w2"]
            .get(self.level().windows.len())
            .filter(|_| self.chance("named window", 35));
        let Some(&name) = name else { return Over::Window(window) };
        self.level().windows.push((name, window));
        Over::Named(name)
    }

    fn window(&mut self, shows_order: bool) -> Window {
        let keys = self.pick("partition", &[(10, 0), (8, 1), (1, 2)]);
        let partition = self.repeat(keys, |it| it.subject().expr);
        let mut order =
            if self.chance("ordered window", 75) { self.orderings() } else { Vec::new() };
        let unit = self
            .chance("frame", 72)
            .then(|| self.pick("frame unit", &[(4, "ROWS"), (4, "RANGE"), (3, "GROUPS")]));
        if (shows_order || unit == Some("ROWS")) && (self.is_settled || self.choices.percent(60)) {
            order.extend(self.tie_breakers());
        } else if unit == Some("RANGE") && self.choices.percent(80) {
            order.truncate(1);
        }
        let frame = unit.map(|unit| self.frame(unit, order.len() == 1));
        Window { base: None, partition, order, frame }
    }

    fn frame(&mut self, unit: &str, has_one_term: bool) -> String {
        let has_offsets = unit != "RANGE" || has_one_term;
        let places = if has_offsets { &[0, 1, 1, 2, 3, 3, 4][..] } else { &[0, 2, 4] };
        let mut pair =
            [self.choices.one_of(&places[..places.len() - 1]), self.choices.one_of(&places[1..])];
        pair.sort_unstable();
        let [start, end] = pair.map(|place| BOUNDS[place].replace('#', self.offset(unit)));
        let exclusions = [
            (12, ""),
            (2, " EXCLUDE CURRENT ROW"),
            (2, " EXCLUDE GROUP"),
            (2, " EXCLUDE TIES"),
            (1, " EXCLUDE NO OTHERS"),
        ];
        let may_exclude = self.cost.passes <= MOST_ROWS_TO_EXCLUDE;
        let exclusion = if may_exclude { self.pick("exclusion", &exclusions) } else { "" };
        match pair[0] <= 2 && self.choices.percent(15) {
            true => format!("{unit} {start}{exclusion}"),
            false => format!("{unit} BETWEEN {start} AND {end}{exclusion}"),
        }
    }

    fn offset(&mut self, unit: &str) -> &'static str {
        let (range, huge) = (usize::from(unit == "RANGE"), self.if_current(1));
        let offsets = [
            (12, "1"),
            (6, "0"),
            (6, "2"),
            (3, "3"),
            (1, "100"),
            (2 * range, "0.5"),
            (range, "1.0"),
            (1, "1 + 1"),
            (huge, "9223372036854775807"),
        ];
        self.choices.weighted(&offsets)
    }
}

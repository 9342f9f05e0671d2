//! Calls of scalar functions, and the arguments of all functions.

use super::functions::{Argument, CHOOSING, CORE, DATES, Function, JSON_FUNCTIONS, MATH};
use super::{Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::schema::{Domain, Field};
use crate::generate::tree::{Call, Expr};
use crate::sql::{HARNESS_FUNCTION, JSON_EDITS};

const SEPARATORS: &[&str] = &["", "", ",", "-", " ", "--", "é", "a"];
const HEX_TEXTS: &[&str] = &["", "41", "00fF", "4", "4g", "41 42", "4 1", "-41-", "é41", "c3a9"];
const ESCAPED_TEXTS: &[&str] = &[
    "\\0041",
    "a\\u00e9b",
    "\\+01f600",
    "\\U0001F600",
    "\\\\",
    "\\u20ac\\0001",
    "\\u0000a",
    "\\x",
    "\\u12",
];

impl Grammar<'_> {
    /// One of the functions that the target's release has.
    pub(super) fn function(&mut self, name: &str, functions: &[Function]) -> Function {
        // In UTF-16, the reference's `concat` reads past the end of a blob, so no run would repeat.
        let is_safe =
            |it: &Function| !(self.profile.has(Feature::Utf16) && it.name.starts_with("concat"));
        let known = Vec::from_iter(
            functions.iter().map(|it| (self.since(it.since, is_safe(it).into()), *it)),
        );
        self.pick(name, &known)
    }

    pub(super) fn call_of(&mut self, function: Function) -> Call {
        let (more, most) = function.more;
        let times = self.choices.below(most + 1).max(self.choices.below(most.min(1) + 1));
        let kinds = function.takes.iter().chain(more.iter().cycle().take(more.len() * times));
        let mut arguments = Vec::from_iter(kinds.map(|&kind| self.nested(|it| it.argument(kind))));
        // Which bytes the JSONB of an edit's text has is open, and an index would keep them.
        let is_kept = self.place == Place::Definition && function.name.starts_with("jsonb");
        if is_kept && !self.profile.capabilities.plans_as_reference() {
            for argument in &mut arguments {
                if matches!(argument, Expr::Call(call) if JSON_EDITS.contains(&call.name)) {
                    *argument = argument.clone().with("||", Expr::text(" "));
                }
            }
        }
        Call { name: function.name, arguments, ..Call::default() }
    }

    fn call_from(&mut self, name: &str, functions: &[Function]) -> Field {
        let function = self.function(name, functions);
        Field::computed(Expr::Call(Box::new(self.call_of(function))), function.gives)
    }

    fn argument(&mut self, kind: Argument) -> Expr {
        match kind {
            Argument::Of(domain) => self.typed(domain),
            Argument::Condition => self.condition(),
            Argument::Small | Argument::Digits if self.choices.percent(15) => {
                self.typed(Domain::Integer)
            }
            Argument::Small => self.small(),
            Argument::Digits => Expr::integer(self.choices.magnitude(40) as i64 - 2),
            Argument::Length => Expr::integer(self.choices.magnitude(15)),
            Argument::Separator | Argument::Hex if self.choices.percent(30) => self.leaf().expr,
            Argument::Separator => Expr::text(self.choices.one_of(SEPARATORS)),
            Argument::Hex if self.choices.percent(30) => Expr::call("hex", [self.expr()]),
            Argument::Hex => Expr::text(self.choices.one_of(HEX_TEXTS)),
            Argument::Unicode if self.choices.percent(30) => self.typed(Domain::Text),
            Argument::Unicode => Expr::text(self.choices.one_of(ESCAPED_TEXTS)),
            Argument::JsonValue => self.json_value(),
            Argument::Label => self.json_label(),
            Argument::Path => Expr::text(self.json_path()),
            Argument::Modifier => self.time_modifier(),
            Argument::TimeFormat => Expr::text(self.time_format()),
        }
    }

    /// An expression that computes a value of this domain.
    pub(super) fn giving(&mut self, domain: Domain) -> Expr {
        let (feature, functions) = match domain {
            Domain::Json => (Feature::Json, JSON_FUNCTIONS),
            Domain::Time => (Feature::Date, DATES),
            _ => (Feature::Function, CORE),
        };
        let fitting = Vec::from_iter(functions.iter().copied().filter(|it| it.gives == domain));
        let is_number = matches!(domain, Domain::Integer | Domain::Real);
        let is_known = fitting.iter().any(|it| self.profile.knows(it.since));
        if !is_known || !self.profile.has(feature) || is_number && self.choices.percent(50) {
            return self.arithmetic().expr;
        }
        let term = self.call_from("function of a domain", &fitting);
        self.note_term(&term);
        term.expr
    }

    pub(super) fn choice_call(&mut self) -> Field {
        self.call_from("choosing function", CHOOSING)
    }

    pub(super) fn core_call(&mut self) -> Field {
        if !self.chance("printf", 8) {
            return self.call_from("core function", CORE);
        }
        let name = self.choices.weighted(&[(1, "printf"), (self.since(38, 1), "format")]);
        Field::computed(Expr::call(name, self.format_arguments()), Domain::Text)
    }

    pub(super) fn math_call(&mut self) -> Field {
        self.call_from("math function", MATH)
    }

    pub(super) fn date_call(&mut self) -> Field {
        let call = self.call_from("date function", DATES);
        if !self.may_be_local() || !self.chance("time zone", 4) {
            return call;
        }
        let zone = Expr::text(self.choices.one_of(&["localtime", "utc"]));
        call.map(|time| Expr::call("datetime", [Expr::call("datetime", [time]), zone]))
    }

    pub(super) fn json_call(&mut self) -> Field {
        if !self.chance("JSON operator", 25) {
            return self.call_from("JSON function", JSON_FUNCTIONS);
        }
        let (document, selector) = (self.nested(|it| it.typed(Domain::Json)), self.json_selector());
        let (operator, domain) = self.choices.one_of(&[("->", Domain::Json), ("->>", Domain::Any)]);
        Field::computed(document.with(operator, selector), domain)
    }

    /// A call whose value is the connection's, the clock's or the application's.
    pub(super) fn state_call(&mut self) -> Field {
        let is_registered = self.profile.capabilities.registered_functions;
        let dates = self.share(Feature::Date, 1);
        let now = |name| Expr::call(name, [Expr::text("now")]);
        let forms = [
            // No planner may take it for a constant, though it is one.
            (when(!self.profile.replicates, 2), Expr::call("typeof", [Expr::call("changes", [])])),
            (when(is_registered, 4), Expr::call(HARNESS_FUNCTION.0, [self.part()])),
            (dates, now("datetime")),
            (
                dates,
                Expr::word(self.choices.one_of(&[
                    "CURRENT_TIMESTAMP",
                    "CURRENT_DATE",
                    "CURRENT_TIME",
                ])),
            ),
        ];
        Field::computed(self.choices.weighted(&forms), Domain::Any)
    }
}

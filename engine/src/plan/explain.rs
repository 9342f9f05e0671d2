//! EXPLAIN QUERY PLAN, in SQLite's words where the plans have the same parts.

use super::node::{ChainKind, Lookup, Node, Probe, Scan};
use super::{Expr, Select};
use crate::catalog::IndexSource;
use crate::plan::expression::{Operator, Subquery};
use crate::plan::node::ProbeValues;
use crate::stack::Stack;

/// One row of EXPLAIN QUERY PLAN.
#[derive(Clone, Debug)]
pub(crate) struct PlanLine {
    pub id: i64,
    /// 0 at the top.
    pub parent: i64,
    pub detail: String,
}

impl Select {
    pub(crate) fn explain(&self) -> Vec<PlanLine> {
        let mut explainer = Explainer::default();
        explainer.node(&self.root);
        explainer.lines
    }
}

#[derive(Default)]
struct Explainer {
    lines: Vec<PlanLine>,
    parent: i64,
    /// The slots of the subqueries and common tables that have been shown.
    shown: Vec<super::Slot>,
}

impl Explainer {
    fn line(&mut self, detail: impl Into<String>) {
        self.lines.push(PlanLine {
            id: self.lines.len() as i64 + 1,
            parent: self.parent,
            detail: detail.into(),
        });
    }

    fn section(&mut self, title: impl Into<String>, content: impl FnOnce(&mut Self)) {
        self.line(title);
        let parent = std::mem::replace(&mut self.parent, self.lines.len() as i64);
        content(self);
        self.parent = parent;
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Scan(scan) => self.scan(scan),
            Node::Count(count) => self.line(format!("SCAN {}", count.label)),
            Node::Values(values) => {
                match values.rows.len() {
                    1 => self.line("SCAN CONSTANT ROW"),
                    count => self.line(format!("SCAN {count}-ROW VALUES CLAUSE")),
                }
                self.exprs(values.rows.iter().flatten());
            }
            Node::Function(scan) => {
                self.line(format!("SCAN {} VIRTUAL TABLE", scan.label));
                self.exprs(scan.arguments.iter().flatten());
            }
            Node::Loops(loops) => self.loops(loops),
            Node::Chain(ChainKind::Searches, searches) => {
                self.section("MULTI-INDEX OR", |explainer| {
                    for (position, search) in searches.iter().enumerate() {
                        explainer
                            .section(format!("INDEX {}", position + 1), |inner| inner.node(search));
                    }
                })
            }
            Node::Chain(ChainKind::UnionAll, terms) => {
                self.compound(terms.iter().map(|term| ("UNION ALL".into(), term)))
            }
            Node::Merge(merge) => self.section("MERGE (UNION ALL)", |it| {
                merge.terms.iter().for_each(|term| it.node(term))
            }),
            Node::Race(race) => {
                self.node(&race.plans[0]);
                self.section("OR, IF THAT TAKES LONG", |explainer| explainer.node(&race.plans[1]));
            }
            Node::Compound(compound) if !compound.order.is_empty() => {
                let operator = compound.terms.last().map_or("", |term| term.0.name());
                self.section(format!("MERGE ({operator})"), |explainer| {
                    compound.terms.iter().for_each(|(_, term)| explainer.node(term))
                })
            }
            Node::Compound(compound) => {
                self.compound((compound.terms.iter()).map(|(operator, term)| {
                    (format!("{} USING TEMP B-TREE", operator.name()), term)
                }))
            }
            Node::Filter(filter) => self.stage(&filter.input, &filter.conditions),
            Node::LeftJoin(join) => self.marked(&join.input, " LEFT-JOIN"),
            Node::RightJoin(join) => {
                self.node(&join.left);
                self.section("RIGHT-JOIN", |explainer| explainer.lookup(&join.right));
                self.exprs(&join.conditions);
            }
            Node::Lookup(lookup) => self.lookup(lookup),
            Node::Project(project) => self.stage(&project.input, &project.values),
            Node::Distinct(distinct) => {
                self.node(&distinct.input);
                if !matches!(distinct.input, Node::Chain(ChainKind::Searches, _)) {
                    self.line("USE TEMP B-TREE FOR DISTINCT");
                }
            }
            Node::Sort(sort) => {
                self.stage(&sort.input, sort.keys.iter().map(|key| &key.expr));
                let part = match sort.keys.len() - sort.ordered_keys {
                    _ if sort.ordered_keys == 0 => String::new(),
                    1 => "LAST TERM OF ".to_owned(),
                    count => format!("LAST {count} TERMS OF "),
                };
                self.line(format!("USE TEMP B-TREE FOR {part}{}", sort.clause));
            }
            Node::Group(group) => {
                self.stage(&group.input, group.calls.iter().flat_map(|call| call.exprs()))
            }
            Node::Window(windowed) => self.stage(&windowed.input, windowed.window.exprs()),
            Node::Limit(limit) => {
                self.stage(&limit.input, limit.offset.iter().chain([&limit.count]))
            }
            Node::Recursion(recursion) => {
                self.section("SETUP", |explainer| explainer.node(&recursion.initial));
                self.section("RECURSIVE STEP", |explainer| explainer.node(&recursion.step));
            }
            Node::Common(common, _) => {
                if self.is_new(common.slot) {
                    self.node(&common.root);
                }
            }
            Node::Deep(deep) => match Stack::new() {
                Ok(mut stack) => stack.run(|| self.node(&deep.0)),
                Err(error) => self.line(error.to_string()),
            },
            Node::Named(named) => {
                self.section(format!("CO-ROUTINE {}", named.0), |explainer| {
                    explainer.node(&named.1)
                });
                self.line(format!("SCAN {}", named.0));
            }
        }
    }

    fn stage<'e>(&mut self, input: &Node, exprs: impl IntoIterator<Item = &'e Expr>) {
        self.node(input);
        self.exprs(exprs);
    }

    fn loops(&mut self, loops: &[Node]) {
        let is_precondition = |node: &Node| matches!(node, Node::Filter(filter) if matches!(&filter.input, Node::Loops(none) if none.is_empty()));
        if loops.is_empty() {
            self.line("SCAN CONSTANT ROW");
        }
        loops.iter().filter(|node| !is_precondition(node)).for_each(|node| self.node(node));
    }

    fn compound<'n>(&mut self, terms: impl Iterator<Item = (String, &'n Node)>) {
        self.section("COMPOUND QUERY", |explainer| {
            for (position, (title, term)) in terms.enumerate() {
                let title = if position == 0 { "LEFT-MOST SUBQUERY".into() } else { title };
                explainer.section(title, |inner| inner.node(term));
            }
        });
    }

    /// Shows a node, and returns the line of its loop.
    fn loop_line(&mut self, node: &Node) -> Option<&mut String> {
        let start = self.lines.len();
        self.node(node);
        let is_loop =
            |line: &&mut PlanLine| line.parent == self.parent && line.detail.starts_with('S');
        self.lines[start..].iter_mut().find(is_loop).map(|line| &mut line.detail)
    }

    fn marked(&mut self, node: &Node, suffix: &str) {
        if let Some(detail) = self.loop_line(node) {
            detail.push_str(suffix);
        }
    }

    fn lookup(&mut self, lookup: &Lookup) {
        let start = self.lines.len();
        if let Some(detail) = self.loop_line(&lookup.input).filter(|_| !lookup.keys.is_empty()) {
            *detail =
                format!("{} USING AUTOMATIC HASH INDEX", detail.replacen("SCAN", "SEARCH", 1));
        }
        if let Some(line) =
            self.lines.get_mut(start).filter(|line| line.detail.starts_with("CO-ROUTINE"))
        {
            line.detail = line.detail.replacen("CO-ROUTINE", "MATERIALIZE", 1);
        }
        self.exprs(lookup.keys.iter().flat_map(|key| [&key.stored, &key.sought]));
    }

    fn scan(&mut self, scan: &Scan) {
        self.line(describe(scan));
        for probe in &scan.equal {
            match &probe.values {
                ProbeValues::Equal(value) | ProbeValues::Is(value) => self.exprs([value]),
                ProbeValues::List(values) => self.exprs(values),
                ProbeValues::Select(subquery, _) => self.subquery(subquery, "LIST"),
                ProbeValues::Any => {}
            }
        }
        self.exprs(scan.lower.iter().chain(&scan.upper).map(|bound| &bound.value));
        self.exprs(scan.early.filters.iter().chain(&scan.late.filters));
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            expr.any_operator(&mut |operator| {
                if let Some(subquery) = operator.subquery() {
                    self.subquery(
                        subquery,
                        if matches!(operator, Operator::InSelect(_)) { "LIST" } else { "SCALAR" },
                    );
                }
                false
            });
        }
    }

    fn subquery(&mut self, subquery: &Subquery, kind: &str) {
        if self.is_new(subquery.slot) {
            let correlated = if subquery.outer.is_empty() { "" } else { "CORRELATED " };
            let title = format!("{correlated}{kind} SUBQUERY {}", subquery.slot.position() + 1);
            self.section(title, |explainer| explainer.node(&subquery.root));
        }
    }

    fn is_new(&mut self, slot: super::Slot) -> bool {
        let is_new = !self.shown.contains(&slot);
        self.shown.push(slot);
        is_new
    }
}

fn describe(scan: &Scan) -> String {
    let name =
        |position: usize| match scan.index.as_ref().map(|index| &index.columns[position].source) {
            Some(IndexSource::Column(column)) => scan.table.columns[*column].name.as_str(),
            Some(IndexSource::Expr(_)) => "<expr>",
            Some(IndexSource::Rowid) | None => "rowid",
        };
    let equality = |(position, probe): (usize, &Probe)| match probe.values {
        ProbeValues::Any => format!("ANY({})", name(position)),
        _ => format!("{}=?", name(position)),
    };
    let range = |sign: char, width: usize| {
        let names = Vec::from_iter((0..width).map(|offset| name(scan.equal.len() + offset)));
        match &names[..] {
            [only] => format!("{only}{sign}?"),
            _ => format!("({}){sign}({})", names.join(","), vec!["?"; width].join(",")),
        }
    };
    let mut terms = Vec::from_iter(scan.equal.iter().enumerate().map(equality));
    terms.extend(scan.skips_nulls.then(|| range('>', 1)));
    terms.extend(scan.lower.iter().map(|bound| range('>', 1 + bound.further.len())));
    terms.extend(scan.upper.iter().map(|bound| range('<', 1 + bound.further.len())));
    let tree = match &scan.index {
        Some(index) if !index.is_table && scan.row_key.is_empty() => {
            format!(" USING COVERING INDEX {}", index.name)
        }
        Some(index) if !index.is_table => format!(" USING INDEX {}", index.name),
        _ if terms.is_empty() => String::new(),
        Some(_) => " USING PRIMARY KEY".into(),
        None => " USING INTEGER PRIMARY KEY".into(),
    };
    if terms.is_empty() {
        return format!("SCAN {}{tree}", scan.label);
    }
    format!("SEARCH {}{tree} ({})", scan.label, terms.join(" AND "))
}

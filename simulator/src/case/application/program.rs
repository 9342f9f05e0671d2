//! What a workload file says: a setup, then transactions and invariants, each under a directive.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::directive::{Item, items};
use super::limits::{is_tuning, refusal, setup_refusal};
use super::{Domain, Text};
use crate::case::text::Flaw;
use crate::case::{ConnectionId, JournalMode};
use crate::sql::{Kind, Pragma, TokenKind, begins_with, tokens};
use crate::value::{ErrorClass, Row, Rows, SqlError, Value};

/// The name of the transaction that runs once, and must leave all of its changes or none.
pub(crate) const MIGRATION: &str = "migration";

const MAX_WEIGHT: usize = 1000;
const MAX_CONNECTIONS: ConnectionId = 32;

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub setup: Vec<Statement>,
    /// The pragmas at the top of a migration's script, which are in the setup too.
    pub opening: Vec<Statement>,
    pub transactions: Vec<Transaction>,
    pub invariants: Vec<Invariant>,
    /// The most that the application has open at once.
    pub connections: Option<ConnectionId>,
    pub allows_lost_commits: bool,
    /// Where a `.connection` command first takes effect.
    other_connection: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Statement {
    pub sql: String,
    /// `file:line`.
    pub place: String,
    /// Unless it gives or changes a row, the transaction is given up.
    pub is_required: bool,
    /// A migration tool takes the work up again from here.
    pub ends_file: bool,
}

/// Statements that the application runs in order, until one fails. BEGIN and COMMIT are among them.
#[derive(Clone, Debug)]
pub(crate) struct Transaction {
    pub name: String,
    pub place: String,
    pub weight: usize,
    pub params: BTreeMap<String, Domain>,
    pub statements: Vec<Statement>,
}

/// A query for what is wrong, or a statement with which SQLite checks something.
#[derive(Clone, Debug)]
pub(crate) struct Invariant {
    pub name: String,
    pub query: Statement,
    /// It is asked only of a database that has been recovered or closed, and by no reader meanwhile.
    pub is_for_recovered: bool,
}

impl Invariant {
    /// Whether it is one of SQLite's checks, which answer `ok` or nothing.
    pub fn is_check(&self) -> bool {
        let sql = &self.query.sql;
        let has = |word: &str| tokens(sql).any(|it| it.unquoted().eq_ignore_ascii_case(word));
        match Pragma::parse(sql) {
            Some(pragma) => ["integrity_check", "quick_check"].contains(&pragma.name.as_str()),
            None if Kind::of(sql) == Kind::Query => has("rtreecheck"),
            None => begins_with(sql, "INSERT") && has("integrity-check"),
        }
    }

    /// None after an error that says nothing of the data.
    pub fn holds(&self, result: Result<&Rows, &SqlError>) -> Option<bool> {
        let is_ok = |row: &Row| self.is_check() && *row == [Value::text("ok")];
        match result {
            Ok(result) => Some(result.rows.iter().all(is_ok)),
            Err(error) if error.class == ErrorClass::Corrupt && self.is_check() => Some(false),
            Err(error) => (error.class == ErrorClass::Sql).then_some(false),
        }
    }
}

impl Statement {
    pub fn new(sql: String, place: String) -> Self {
        Self { sql, place, is_required: false, ends_file: false }
    }

    /// The names of its parameters without their signs, in the order of SQLite's numbers for them.
    pub fn parameters(&self) -> Vec<&str> {
        let mut spellings = Vec::new();
        for token in tokens(&self.sql).filter(|token| token.kind == TokenKind::Parameter) {
            if !spellings.contains(&token.text) {
                spellings.push(token.text);
            }
        }
        spellings.into_iter().map(|spelling| &spelling[1..]).collect()
    }

    /// What a workload runs for it. Whether `PRAGMA optimize` analyses a table depends on the
    /// connection's past, so it is taken for the most that it may do.
    pub fn predictable_sql(&self) -> &str {
        match Pragma::parse(&self.sql) {
            Some(pragma) if pragma.name == "optimize" => "ANALYZE",
            _ => &self.sql,
        }
    }

    /// Whether the transaction goes on after it has given these rows, with this count of changes.
    pub fn is_met(&self, result: &Rows, changes: u64) -> bool {
        !self.is_required
            || !result.rows.is_empty()
            || changes > 0 && Kind::of(&self.sql) == Kind::Write
    }

    /// A message about the statement.
    pub fn says(&self, problem: impl std::fmt::Display) -> String {
        format!("{}: {problem}", self.place)
    }
}

impl Transaction {
    pub(super) fn new(name: &str, place: String) -> Self {
        let (name, params, statements) = (name.to_owned(), BTreeMap::new(), Vec::new());
        Self { name, place, weight: 1, params, statements }
    }

    /// A value for each declared parameter.
    pub fn samples(&self) -> BTreeMap<String, Value> {
        self.params.iter().map(|(name, domain)| (name.clone(), domain.sample())).collect()
    }
}

impl Program {
    pub fn of(text: &Text) -> Result<Self, String> {
        let source = text.lines.join("\n");
        let located = |flaw: Flaw| flaw.located(Path::new(&text.name), source.as_bytes());
        let items = items(&source).map_err(|flaw| located(flaw).to_string())?;
        let mut reader = Reader::default();
        let (mut line, mut counted) = (1, 0);
        for (offset, item) in items {
            line += source[std::mem::replace(&mut counted, offset)..offset].matches('\n').count();
            let place = format!("{}:{line}", text.name);
            if matches!(&item, Item::Directive(name, _) if name != "recovered") {
                reader.expect_nothing()?;
            }
            reader.take(item, place.clone()).map_err(|problem| format!("{place}: {problem}"))?;
        }
        reader.expect_nothing().map(|()| reader.program)
    }

    pub fn transaction(&self, name: &str) -> Option<&Transaction> {
        self.transactions.iter().find(|transaction| transaction.name == name)
    }

    /// Takes a script that marks no transaction for one migration.
    pub(super) fn into_migration(mut self, text: &Text) -> Result<Self, String> {
        if !self.transactions.is_empty() {
            return Ok(self);
        }
        let mut migration = Transaction::new(MIGRATION, text.name.clone());
        // A new page size takes a VACUUM, and so is the migration's own business. So is a lone pragma.
        let vacuums = self.setup.iter().any(|it| begins_with(&it.sql, "VACUUM"));
        let mut is_opening = self.setup.iter().any(|it| Pragma::parse(&it.sql).is_none());
        for statement in std::mem::take(&mut self.setup) {
            let pragma = Pragma::parse(&statement.sql);
            is_opening &= pragma.is_some();
            if is_opening
                && pragma.is_some_and(|it| is_tuning(&it) && !(vacuums && it.name == "page_size"))
            {
                self.opening.push(statement.clone());
                self.setup.push(statement);
            } else {
                migration.statements.push(statement);
            }
        }
        if migration.statements.is_empty() {
            return Err(format!("{}: the script holds no statement to run", text.name));
        }
        self.transactions.push(migration);
        Ok(self)
    }

    /// Adds a script's setup and invariants, and takes its transactions in place of these.
    pub(super) fn overlay(&mut self, script: Self) {
        self.setup.extend(script.setup);
        self.invariants.extend(script.invariants);
        self.opening = script.opening;
        self.transactions = script.transactions;
        self.connections = script.connections.or(self.connections);
        self.allows_lost_commits |= script.allows_lost_commits;
        self.other_connection = self.other_connection.take().or(script.other_connection);
    }

    /// Finds the first statement that the reference can't follow. A lone migration needs none.
    pub fn check_predictable(&self, mode: JournalMode) -> Result<(), String> {
        first_problem(&self.setup, |it| setup_refusal(&it.sql))?;
        // An application may well state its journal mode on each connection.
        let restates_mode = |it: Pragma| {
            it.name == "journal_mode"
                && it.value.is_some_and(|it| it.eq_ignore_ascii_case(mode.name()))
        };
        let statements = self.transactions.iter().flat_map(|it| &it.statements);
        let statements = statements.filter(|it| !Pragma::parse(&it.sql).is_some_and(restates_mode));
        first_problem(statements, |it| refusal(&it.sql))
    }

    /// Finds the first thing that can't be run, as far as the text shows.
    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(place) = &self.other_connection {
            return Err(format!("{place}: `.connection` is only for plain scripts"));
        }
        let unbound = |statement: &Statement| {
            let has_any = !statement.parameters().is_empty();
            has_any.then(|| "a parameter needs a `-- @transaction NAME` line above it".to_owned())
        };
        first_problem(&self.setup, unbound)?;
        let queries =
            self.invariants.iter().filter(|it| !it.is_check()).map(|invariant| &invariant.query);
        first_problem(queries, |it| {
            match Kind::of(&it.sql) {
            Kind::Query if it.parameters().is_empty() => refusal(&it.sql),
            _ if Pragma::parse(&it.sql).is_some_and(|it| it.name == "foreign_key_check") => None,
            _ => Some("an invariant must be a SELECT without parameters, or a check such as FTS5's 'integrity-check'".to_owned()),
        }
        })?;
        self.transactions.iter().try_for_each(check_transaction)
    }
}

fn first_problem<'a>(
    statements: impl IntoIterator<Item = &'a Statement>,
    problem: impl Fn(&Statement) -> Option<String>,
) -> Result<(), String> {
    statements.into_iter().find_map(|it| Some(it.says(problem(it)?))).map_or(Ok(()), Err)
}

fn check_transaction(transaction: &Transaction) -> Result<(), String> {
    let Transaction { name, place, params, statements, .. } = transaction;
    if statements.is_empty() {
        return Err(format!("{place}: `{name}` has no statement"));
    }
    first_problem(statements, |it| {
        let is_numbered = tokens(&it.sql).any(|token| token.text.starts_with('?'));
        is_numbered.then(|| "a parameter needs a name, as in :amount".to_owned())
    })?;
    let used: Vec<&str> = statements.iter().flat_map(Statement::parameters).collect();
    let unused = params.keys().find(|param| !used.contains(&param.as_str()));
    unused.map_or(Ok(()), |it| Err(format!("{place}: no statement of `{name}` uses :{it}")))
}

#[derive(Default)]
struct Reader {
    program: Program,
    section: Section,
    /// The place of a `@require` that waits for its statement.
    requirement: Option<String>,
}

#[derive(Default)]
enum Section {
    #[default]
    Setup,
    Transaction,
    /// It waits for its query.
    Invariant {
        name: String,
        place: String,
        is_for_recovered: bool,
    },
    AfterInvariant,
}

impl Reader {
    /// Fails if a directive still waits for its statement.
    fn expect_nothing(&self) -> Result<(), String> {
        match (&self.section, &self.requirement) {
            (Section::Invariant { place, .. }, _) | (_, Some(place)) => {
                Err(format!("{place}: a statement must follow this directive"))
            }
            _ => Ok(()),
        }
    }

    fn take(&mut self, item: Item, place: String) -> Result<(), String> {
        match item {
            Item::Directive(name, argument) => self.directive(&name, argument, place),
            Item::Statement(sql) => {
                let is_required = self.requirement.take().is_some();
                self.statement(Statement { is_required, ..Statement::new(sql, place) })
            }
            Item::OtherConnection => {
                self.program.other_connection.get_or_insert(place);
                Ok(())
            }
        }
    }

    fn statement(&mut self, statement: Statement) -> Result<(), String> {
        match &self.section {
            Section::Setup => self.program.setup.push(statement),
            Section::Transaction => self.transaction()?.statements.push(statement),
            Section::Invariant { name, is_for_recovered, .. } => {
                let (name, is_for_recovered) = (name.clone(), *is_for_recovered);
                let mut invariant = Invariant { name, query: statement, is_for_recovered };
                invariant.is_for_recovered |= invariant.is_check();
                self.program.invariants.push(invariant);
                self.section = Section::AfterInvariant;
            }
            Section::AfterInvariant => {
                return Err("an invariant is one query: this statement needs a directive".into());
            }
        }
        Ok(())
    }

    fn directive(&mut self, name: &str, argument: &str, place: String) -> Result<(), String> {
        match (name, argument) {
            ("transaction" | "invariant", "") => return Err(format!("@{name} needs a name")),
            ("transaction", MIGRATION) => return Err("write `-- @migration` for that".into()),
            ("transaction", _) => self.begin(argument, place)?,
            ("migration", _) => self.begin(MIGRATION, place)?,
            ("invariant", _) => {
                let name = argument.into();
                self.section = Section::Invariant { name, place, is_for_recovered: false };
            }
            ("recovered", _) => match &mut self.section {
                Section::Invariant { is_for_recovered, .. } if argument.is_empty() => {
                    *is_for_recovered = true;
                }
                _ => {
                    return Err("@recovered stands alone, below a `-- @invariant NAME` line".into());
                }
            },
            ("param", _) => self.param(argument)?,
            ("weight", _) => self.transaction()?.weight = count(argument, MAX_WEIGHT)?,
            ("require", "") => self.requirement = self.transaction().map(|_| Some(place))?,
            ("require", _) => return Err("@require stands alone, above its statement".into()),
            ("connections", _) => {
                self.program.connections = Some(count(argument, MAX_CONNECTIONS)?);
            }
            ("allow", "lost-commits") => self.program.allows_lost_commits = true,
            ("allow", _) => return Err("expected `@allow lost-commits`".into()),
            _ => {
                return Err(format!(
                    "there is no directive @{name}: expected @transaction, @param, @weight, \
                     @require, @migration, @invariant, @recovered, @connections or @allow"
                ));
            }
        }
        Ok(())
    }

    fn begin(&mut self, name: &str, place: String) -> Result<(), String> {
        if let Some(earlier) = self.program.transaction(name) {
            return Err(format!("`{name}` is already defined, at {}", earlier.place));
        }
        self.program.transactions.push(Transaction::new(name, place));
        self.section = Section::Transaction;
        Ok(())
    }

    fn param(&mut self, argument: &str) -> Result<(), String> {
        let parts = argument.split_once(char::is_whitespace);
        let (name, values) = parts.ok_or("expected a name and values, as in `amount 1..100`")?;
        let name = name.trim_matches([':', '@', '$']);
        match self.transaction()?.params.insert(name.to_owned(), values.trim().parse()?) {
            Some(_) => Err(format!(":{name} is already declared")),
            None => Ok(()),
        }
    }

    fn transaction(&mut self) -> Result<&mut Transaction, String> {
        let is_open = matches!(self.section, Section::Transaction);
        let open = self.program.transactions.last_mut().filter(|_| is_open);
        open.ok_or_else(|| "this directive belongs under a `-- @transaction NAME` line".to_owned())
    }
}

fn count<T>(text: &str, most: T) -> Result<T, String>
where
    T: std::str::FromStr + PartialOrd + From<u8> + std::fmt::Display + Copy,
{
    let count = text.parse().ok().filter(|count| (T::from(1)..=most).contains(count));
    count.ok_or_else(|| format!("expected a number from 1 to {most}"))
}

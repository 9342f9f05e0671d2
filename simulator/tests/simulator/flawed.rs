//! Real SQLite, or the engine, behind a function that may run, change or make up each statement's answer.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::vec;

use simulator::case::{Action, Settings, Step};
use simulator::target::{Capabilities, Connection, Database, Engine, Sqlite, Statement};
use simulator::{Case, ErrorClass, Host, Row, Simulator, SqlError, Target, Value};

/// A statement's column names and rows.
#[derive(Clone, Default)]
pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

pub type Outcome = Result<Answer, SqlError>;

/// A statement that the target is about to run.
pub struct Request<'a> {
    pub sql: &'a str,
    pub host: Host,
    params: &'a [Value],
    connection: &'a FlawedConnection,
}

impl Request<'_> {
    /// Does what was asked.
    pub fn obey(&self) -> Outcome {
        run(self.connection.inner.as_ref(), self.sql, self.params)
    }

    /// Runs other statements instead, and answers as the last does.
    pub fn run(&self, statements: &[&str]) -> Outcome {
        let connection = self.connection.inner.as_ref();
        statements.iter().try_fold(Answer::default(), |_, sql| run(connection, sql, &[]))
    }

    /// Does what was asked, but on the connection that was opened first.
    pub fn obey_on_first_connection(&self) -> Outcome {
        let first = self.connection.shared.first.borrow().upgrade();
        run(first.as_ref().unwrap_or(&self.connection.inner).as_ref(), self.sql, self.params)
    }
}

fn run(connection: &dyn Connection, sql: &str, params: &[Value]) -> Outcome {
    let mut statement = connection.prepare(sql)?;
    statement.restart(params)?;
    let rows = std::iter::from_fn(|| statement.step().transpose()).collect::<Result<_, _>>()?;
    Ok(Answer { columns: statement.column_names(), rows })
}

type Flaw = Rc<dyn Fn(&Request) -> Outcome>;

/// A simulator whose target answers each statement as `flaw` does.
pub fn flawed(flaw: impl Fn(&Request) -> Outcome + 'static) -> Simulator {
    Simulator::new(Flawed::new(Sqlite::bundled(), flaw))
}

/// The same in front of the engine, for what SQLite doesn't have.
pub fn flawed_engine(flaw: impl Fn(&Request) -> Outcome + 'static) -> Simulator {
    Simulator::new(Flawed::new(Engine::default(), flaw))
}

/// The same target without a flaw.
pub fn honest() -> Simulator {
    claiming(|_| ())
}

/// One without a flaw, whose capabilities are SQLite's as `claims` changes them.
pub fn claiming(claims: fn(&mut Capabilities)) -> Simulator {
    answering_as(claims, "", |request| request.obey())
}

/// One that answers the statement `sql` as `flaw` does, and leaves all others to SQLite.
pub fn answering(sql: &'static str, flaw: impl Fn(&Request) -> Outcome + 'static) -> Simulator {
    answering_as(|_| (), sql, flaw)
}

pub fn answering_as(
    claims: fn(&mut Capabilities),
    sql: &'static str,
    flaw: impl Fn(&Request) -> Outcome + 'static,
) -> Simulator {
    Simulator::new(Flawed { only: Some(sql), claims, ..Flawed::new(Sqlite::bundled(), flaw) })
}

pub fn instead(statements: &'static [&'static str]) -> impl Fn(&Request) -> Outcome {
    move |request| request.run(statements)
}

pub fn failing(class: ErrorClass, message: &'static str) -> impl Fn(&Request) -> Outcome {
    move |_| Err(SqlError::new(class, message))
}

/// The answer of an integrity check.
pub fn saying(text: &str) -> Outcome {
    Ok(Answer { columns: vec!["integrity_check".into()], rows: vec![vec![Value::text(text)]] })
}

pub fn ending_in(action: Action, lines: &[&str]) -> Case {
    let mut case = case(lines);
    case.steps.push(Step::new(0, action));
    case
}

/// A case with the default settings. A line is a statement, after `N: ` if its connection isn't 0.
pub fn case(lines: &[&str]) -> Case {
    let step = |line: &&str| match line.split_once(": ").map(|(conn, sql)| (conn.parse(), sql)) {
        Some((Ok(conn), sql)) => Step::sql(conn, sql),
        _ => Step::sql(0, *line),
    };
    Case::new(Settings::default(), lines.iter().map(step).collect())
}

#[derive(Clone)]
struct Flawed {
    inner: Rc<dyn Target>,
    flaw: Flaw,
    /// The one statement that has the flaw, unless all do.
    only: Option<&'static str>,
    claims: fn(&mut Capabilities),
}

impl Flawed {
    fn new(inner: impl Target + 'static, flaw: impl Fn(&Request) -> Outcome + 'static) -> Self {
        Self { inner: Rc::new(inner), flaw: Rc::new(flaw), only: None, claims: |_| () }
    }
}

struct Shared {
    target: Flawed,
    host: Host,
    first: RefCell<Weak<dyn Connection>>,
}

struct FlawedDatabase {
    inner: Box<dyn Database>,
    shared: Rc<Shared>,
}

struct FlawedConnection {
    inner: Rc<dyn Connection>,
    shared: Rc<Shared>,
}

/// It runs whole at its first step.
struct FlawedStatement<'a> {
    connection: &'a FlawedConnection,
    sql: String,
    params: Vec<Value>,
    columns: Vec<String>,
    rows: Option<vec::IntoIter<Row>>,
}

impl Target for Flawed {
    fn name(&self) -> String {
        format!("flawed {}", self.inner.name())
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = self.inner.capabilities();
        capabilities.registered_functions = false;
        (self.claims)(&mut capabilities);
        capabilities
    }

    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        let nobody: Weak<dyn Connection> = Weak::<FlawedConnection>::new();
        let shared = Rc::new(Shared { target: self.clone(), host, first: nobody.into() });
        Ok(Box::new(FlawedDatabase { inner: self.inner.open(host, path)?, shared }))
    }
}

impl Database for FlawedDatabase {
    fn connect(&self) -> Result<Box<dyn Connection>, SqlError> {
        let inner: Rc<dyn Connection> = self.inner.connect()?.into();
        if self.shared.first.borrow().strong_count() == 0 {
            self.shared.first.replace(Rc::downgrade(&inner));
        }
        Ok(Box::new(FlawedConnection { inner, shared: self.shared.clone() }))
    }
}

impl Connection for FlawedConnection {
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>, SqlError> {
        match self.shared.target.only {
            Some(only) if only != sql => return self.inner.prepare(sql),
            // A pragma would act as it is compiled, before the flaw has had its say.
            None if !sql.starts_with("PRAGMA") => drop(self.inner.prepare(sql)?),
            _ => {}
        }
        let (sql, params, columns) = (sql.to_owned(), Vec::new(), Vec::new());
        Ok(Box::new(FlawedStatement { connection: self, sql, params, columns, rows: None }))
    }

    fn is_autocommit(&self) -> bool {
        self.inner.is_autocommit()
    }

    fn changes(&self) -> u64 {
        self.inner.changes()
    }

    fn last_insert_rowid(&self) -> i64 {
        self.inner.last_insert_rowid()
    }

    fn holds_snapshot(&self) -> Option<bool> {
        self.inner.holds_snapshot()
    }

    fn set_optimising(&self, is_on: bool) {
        self.inner.set_optimising(is_on);
    }
}

impl Statement for FlawedStatement<'_> {
    fn restart(&mut self, params: &[Value]) -> Result<(), SqlError> {
        (self.params, self.rows) = (params.to_vec(), None);
        Ok(())
    }

    fn step(&mut self) -> Result<Option<Row>, SqlError> {
        if self.rows.is_none() {
            let (connection, Shared { target, host, .. }) =
                (self.connection, &*self.connection.shared);
            let request = Request { sql: &self.sql, host: *host, params: &self.params, connection };
            let Answer { columns, rows } = (target.flaw)(&request)?;
            (self.columns, self.rows) = (columns, Some(rows.into_iter()));
        }
        Ok(self.rows.as_mut().and_then(Iterator::next))
    }

    fn column_names(&self) -> Vec<String> {
        self.columns.clone()
    }
}

//! The ways to pass all of a statement's parameters at once.

use super::convert::ToSql;
use super::statement::Statement;
use crate::error::{Error, ErrorCode, Result};

/// A statement's parameters.
///
/// | Written as | Binds |
/// |---|---|
/// | `[]` or `()` | nothing |
/// | `(1, "a")`, `[1, 2]`, [`params!`](crate::params), [`params_from_iter`] | by position |
/// | [`named_params!`](crate::named_params) | by name |
///
/// Too few or too many positional parameters, and an unknown name, are [`ErrorCode::Range`] errors.
///
/// The trait is sealed. To bind a type of your own, implement [`ToSql`].
pub trait Params: sealed::Bind {}

impl<T: sealed::Bind> Params for T {}

mod sealed {
    pub trait Bind {
        #[doc(hidden)]
        fn bind_to(self, statement: &mut super::Statement<'_>) -> super::Result<()>;
    }
}
use sealed::Bind;

/// Positional parameters of mixed types.
///
/// ```
/// # use shakedown_engine::{Database, params};
/// # let connection = Database::open_in_memory()?.connect()?;
/// let text: String = connection.query_row("SELECT ? || ?", params!["page ", 7], |row| row.get(0))?;
/// assert_eq!(text, "page 7");
/// # Ok::<(), shakedown_engine::Error>(())
/// ```
#[macro_export]
macro_rules! params {
    ($($value:expr),* $(,)?) => {
        &[$(&$value as &dyn $crate::ToSql),*] as &[&dyn $crate::ToSql]
    };
}

/// Parameters by name. A name includes its prefix.
///
/// ```
/// # use shakedown_engine::{Database, named_params};
/// # let connection = Database::open_in_memory()?.connect()?;
/// let params = named_params! {":high": 10, ":low": 3};
/// assert_eq!(connection.query_row("SELECT :high - :low", params, |row| row.get::<i64>(0))?, 7);
/// # Ok::<(), shakedown_engine::Error>(())
/// ```
#[macro_export]
macro_rules! named_params {
    ($($name:literal: $value:expr),* $(,)?) => {
        &[$(($name, &$value as &dyn $crate::ToSql)),*] as &[(&str, &dyn $crate::ToSql)]
    };
}

/// Positional parameters whose number is known only at run time.
pub fn params_from_iter(values: impl IntoIterator<Item: ToSql>) -> impl Params {
    Positional(values)
}

struct Positional<I>(I);

impl<I: IntoIterator<Item: ToSql>> Bind for Positional<I> {
    fn bind_to(self, statement: &mut Statement<'_>) -> Result<()> {
        let needed = statement.parameter_count();
        let mut given = 0;
        for value in self.0 {
            given += 1;
            if given <= needed {
                statement.bind(given, value.to_sql()?)?;
            }
        }
        if given != needed {
            let message = format!("the statement takes {needed} parameters, but got {given}");
            return Err(Error::new(ErrorCode::Range, message));
        }
        Ok(())
    }
}

impl Bind for () {
    fn bind_to(self, statement: &mut Statement<'_>) -> Result<()> {
        Positional::<[i64; 0]>([]).bind_to(statement)
    }
}

/// The only array of length zero, so that a bare `[]` has a type.
impl Bind for [&dyn ToSql; 0] {
    fn bind_to(self, statement: &mut Statement<'_>) -> Result<()> {
        ().bind_to(statement)
    }
}

impl Bind for &[&dyn ToSql] {
    fn bind_to(self, statement: &mut Statement<'_>) -> Result<()> {
        Positional(self).bind_to(statement)
    }
}

impl<T: ToSql + ?Sized> Bind for &[(&str, &T)] {
    fn bind_to(self, statement: &mut Statement<'_>) -> Result<()> {
        for (name, value) in self {
            let index = statement.parameter_index(name).ok_or_else(|| {
                Error::new(ErrorCode::Range, format!("no such parameter: {name}"))
            })?;
            statement.bind(index, value.to_sql()?)?;
        }
        Ok(())
    }
}

macro_rules! arrays {
    ($($length:literal)*) => {$(
        impl<T: ToSql> Bind for [T; $length] {
            fn bind_to(self, statement: &mut Statement<'_>) -> Result<()> {
                Positional(self).bind_to(statement)
            }
        }
    )*};
}

arrays!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);

macro_rules! tuples {
    () => {};
    ($first_value:ident $First:ident $($value:ident $Type:ident)*) => {
        impl<$First: ToSql, $($Type: ToSql),*> Bind for ($First, $($Type,)*) {
            fn bind_to(self, statement: &mut Statement<'_>) -> Result<()> {
                let ($first_value, $($value,)*) = self;
                Positional([&$first_value as &dyn ToSql, $(&$value),*]).bind_to(statement)
            }
        }
        tuples!($($value $Type)*);
    };
}

tuples!(a A b B c C d D e E f F g G h H i I j J k K l L);

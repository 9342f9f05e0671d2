//! What a row looks like in each mode.

use crate::literal::{append_literal, append_quoted};
use clap::ValueEnum;
use comfy_table::{Cell, Table, presets};
use shakedown_engine::Value;
use std::borrow::Cow;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Mode {
    #[default]
    List,
    Box,
    Csv,
    Json,
    Quote,
    Tabs,
    Line,
    Table,
    Markdown,
}

impl Mode {
    pub fn named(name: &str) -> Result<Self, String> {
        Self::from_str(name, false).map_err(|_| {
            let names: Vec<_> = Self::value_variants().iter().map(|mode| mode.name()).collect();
            format!("unknown mode \"{name}\": use one of {}", names.join(", "))
        })
    }

    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Format {
    pub mode: Mode,
    pub headers: bool,
    pub column_separator: String,
    pub row_separator: String,
    pub null_text: String,
}

impl Format {
    /// Sets the mode and its separators.
    pub fn set_mode(&mut self, mode: Mode) {
        let (column, row) = match mode {
            Mode::Csv => (",", "\r\n"),
            Mode::Quote => (",", "\n"),
            Mode::Tabs => ("\t", "\n"),
            _ => ("|", "\n"),
        };
        (self.mode, self.column_separator, self.row_separator) = (mode, column.into(), row.into());
    }

    fn plain<'a>(&'a self, value: &'a Value) -> Cow<'a, [u8]> {
        if value.is_null() { self.null_text.as_bytes().into() } else { value.as_ref().to_text() }
    }

    /// Appends a row in any mode that needs no other row for it. `index` counts the rows from 0.
    pub fn append_row(&self, index: usize, names: &[String], values: &[Value], out: &mut Vec<u8>) {
        match self.mode {
            Mode::Json => {
                out.extend_from_slice(if index == 0 { b"[" } else { b",\n" });
                append_json_object(names, values, out);
            }
            Mode::Line => {
                out.extend_from_slice(if index == 0 { b"" } else { b"\n" });
                let width = names.iter().map(|name| name.chars().count()).fold(5, usize::max);
                for (name, value) in names.iter().zip(values) {
                    let padding = " ".repeat(width - name.chars().count());
                    out.extend(
                        [padding.as_bytes(), name.as_bytes(), b" = ", &self.plain(value), b"\n"]
                            .concat(),
                    );
                }
            }
            _ => {
                if index == 0 && self.headers {
                    let names: Vec<_> =
                        names.iter().map(|name| Value::Text(name.clone().into())).collect();
                    self.append_separated(&names, out);
                }
                self.append_separated(values, out);
            }
        }
    }

    fn append_separated(&self, values: &[Value], out: &mut Vec<u8>) {
        let separator = self.column_separator.as_bytes();
        let is_special = |byte: &u8| {
            !byte.is_ascii_graphic() || b"\"'".contains(byte) || separator.contains(byte)
        };
        for (index, value) in values.iter().enumerate() {
            out.extend_from_slice(if index == 0 { b"" } else { separator });
            match (self.mode, self.plain(value)) {
                (Mode::Quote, _) => append_literal(value, out),
                (Mode::Csv, text)
                    if !value.is_null() && (text.is_empty() || text.iter().any(is_special)) =>
                {
                    append_quoted(&text, b'"', out);
                }
                (Mode::Csv, text) => out.extend_from_slice(&text),
                // As in sqlite3, a NUL ends the value.
                (_, text) => out.extend(text.iter().take_while(|&&byte| byte != 0)),
            }
        }
        out.extend_from_slice(self.row_separator.as_bytes());
    }

    /// An empty table, in the modes that align their columns.
    pub fn table(&self) -> Option<Table> {
        let mut table = Table::new();
        table.load_preset(match self.mode {
            Mode::Box => "││──├─┼┤│    ┬┴┌┐└┘",
            Mode::Table => "||--+-++|    ++++++",
            Mode::Markdown => presets::ASCII_MARKDOWN,
            _ => return None,
        });
        Some(table)
    }

    /// A table's cell, in which no control character can upset the terminal.
    pub fn cell(&self, value: &Value) -> Cell {
        let mut text = Vec::new();
        match value {
            Value::Blob(_) => append_literal(value, &mut text),
            _ => text.extend_from_slice(&self.plain(value)),
        }
        let mut shown = String::new();
        for character in String::from_utf8_lossy(&text).chars() {
            if character.is_control() && character != '\n' {
                shown.extend(character.escape_debug());
            } else {
                shown.push(character);
            }
        }
        Cell::new(shown)
    }
}

fn append_json_object(names: &[String], values: &[Value], out: &mut Vec<u8>) {
    let string = |text: &str| serde_json::Value::from(text).to_string().into_bytes();
    for (index, (name, value)) in names.iter().zip(values).enumerate() {
        out.push(if index == 0 { b'{' } else { b',' });
        out.extend(string(name));
        out.push(b':');
        match value {
            Value::Null => out.extend_from_slice(b"null"),
            Value::Text(text) => out.extend(string(&String::from_utf8_lossy(text))),
            Value::Blob(blob) => {
                out.extend(string(&blob.iter().copied().map(char::from).collect::<String>()))
            }
            number => append_literal(number, out),
        }
    }
    out.push(b'}');
}

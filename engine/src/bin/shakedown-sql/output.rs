//! Where the output goes, and printing a statement's rows there.

use crate::delivery;
use crate::failure::{Failure, Outcome};
use crate::format::{Format, Mode};
use shakedown_engine::Statement;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::fd::AsFd;

pub struct Output {
    pub format: Format,
    writer: BufWriter<File>,
}

/// Standard output or error, without a buffer of its own.
pub fn standard(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

impl Output {
    pub fn new() -> Outcome<Self> {
        Ok(Self { format: Format::default(), writer: BufWriter::new(standard(io::stdout())?) })
    }

    /// Sends what follows there.
    pub fn redirect(&mut self, target: File) -> Outcome {
        self.flush()?;
        self.writer = BufWriter::new(target);
        Ok(())
    }

    /// Writes `bytes` at once. Unlike other writes, it gives up on a stalled reader after a signal.
    pub fn deliver(&mut self, bytes: impl Read) -> Outcome {
        self.flush()?;
        delivery::deliver(bytes, self.writer.get_mut())
    }

    /// Fails as a write would if the reader has gone.
    pub fn require_reader(&self) -> Outcome {
        delivery::require_reader(self.writer.get_ref())
    }

    pub fn line(&mut self, text: impl AsRef<[u8]>) -> Outcome {
        self.writer.write_all(text.as_ref())?;
        Ok(self.writer.write_all(b"\n")?)
    }

    /// For bytes that are no text.
    pub fn writer(&mut self) -> &mut impl Write {
        &mut self.writer
    }

    pub fn flush(&mut self) -> Outcome {
        Ok(self.writer.flush()?)
    }

    /// Runs a statement and prints its rows, also those that come before an error.
    pub fn rows(&mut self, statement: &mut Statement<'_>) -> Outcome {
        let (mut table, mut buffer, mut count) = (self.format.table(), Vec::new(), 0);
        let ending = loop {
            let row = match statement.step() {
                Ok(Some(row)) => row,
                other => break other.map(drop).map_err(Failure::Step),
            };
            if let Some(table) = &mut table {
                table.add_row(row.values().iter().map(|value| self.format.cell(value)));
            } else {
                buffer.clear();
                self.format.append_row(count, row.column_names(), row.values(), &mut buffer);
                self.writer.write_all(&buffer)?;
            }
            count += 1;
        };
        match table {
            // An interrupted query may have made more rows than anyone wants to wait for.
            Some(mut table) if count > 0 && !crate::interrupt::is_requested() => {
                let heading = |(name, width): (&String, u16)| {
                    " ".repeat(usize::from(width).saturating_sub(name.chars().count()) / 2) + name
                };
                let widths = table.column_max_content_widths();
                self.line(
                    table
                        .set_header(statement.column_names().iter().zip(widths).map(heading))
                        .to_string(),
                )?;
            }
            None if count > 0 && self.format.mode == Mode::Json => self.line("]")?,
            _ => {}
        }
        ending
    }

    /// Runs EXPLAIN QUERY PLAN and draws its rows, which come parents first, as a tree.
    pub fn query_plan(&mut self, statement: &mut Statement<'_>) -> Outcome {
        let mut nodes = Vec::<(i64, i64, String)>::new();
        while let Some(row) = statement.step().map_err(Failure::Step)? {
            nodes.push((row.get(0)?, row.get(1)?, row.get(3)?));
        }
        let mut indents = std::collections::BTreeMap::<i64, String>::new();
        for (index, (id, parent, detail)) in nodes.iter().enumerate() {
            let indent = indents.get(parent).cloned().unwrap_or_default();
            let is_last = nodes[index + 1..].iter().all(|(_, other, _)| other != parent);
            let heading = if index == 0 { "QUERY PLAN\n" } else { "" };
            self.line(format!("{heading}{indent}{}{detail}", if is_last { "`--" } else { "|--" }))?;
            indents.insert(*id, indent + if is_last { "   " } else { "|  " });
        }
        Ok(())
    }
}

//! Where lines come from: a script or a terminal.

use crate::failure::{Failure, Outcome};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

/// The engine's limit for a statement, and for a row.
pub const MAX_TEXT_BYTES: usize = 1_000_000_000;

pub const NUL_HINT: &str = "binary, or UTF-16 without a byte order mark";

pub fn too_long(what: &str) -> String {
    format!("{what} is too big: the limit is {MAX_TEXT_BYTES} bytes")
}

pub enum Line {
    /// Without its line ending.
    Text(Vec<u8>),
    /// Ctrl-C at the prompt.
    Cancelled,
    End,
}

pub trait Input {
    /// `continued` says that a statement is under way.
    fn read_line(&mut self, continued: bool) -> Outcome<Line>;

    /// Where a line is, for an error message: empty, or like ` near line 3`.
    fn place(&self, _line: usize) -> String {
        String::new()
    }

    fn is_interactive(&self) -> bool {
        false
    }
}

/// Drops a byte order mark, and turns UTF-16 that has one into UTF-8. Other bytes pass as they are.
fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

pub fn open_text(path: &Path) -> Outcome<impl Read + use<>> {
    std::fs::File::open(path).map(decoded).map_err(|error| Failure::cannot_open(path, error))
}

pub struct Script {
    reader: Box<dyn BufRead>,
    /// What follows the line number in an error, or `None` to give no line number.
    origin: Option<String>,
}

impl Script {
    pub fn from_standard_input() -> Self {
        Self {
            reader: Box::new(BufReader::new(decoded(std::io::stdin()))),
            origin: Some(String::new()),
        }
    }

    pub fn from_file(path: &Path) -> Outcome<Self> {
        let origin = Some(format!(" of {}", path.display()));
        Ok(Self { reader: Box::new(BufReader::new(open_text(path)?)), origin })
    }

    pub fn from_argument(text: &str) -> Self {
        Self { reader: Box::new(Cursor::new(text.to_owned())), origin: None }
    }
}

/// Whether this is really several lines, of which a comment or a command would swallow the rest.
/// Outside a string, a CR that follows a comment's or a command's start was meant to end it.
fn is_split_by_bare_returns(line: &[u8]) -> bool {
    let Some(last) = line.trim_ascii_end().iter().rposition(|&byte| byte == b'\r') else {
        return false;
    };
    let mut outside_strings = line[..last].split(|&byte| byte == b'\'').step_by(2);
    let has_comment = outside_strings.any(|sql| sql.windows(2).any(|pair| pair == b"--"));
    let is_command = matches!(line.trim_ascii_start(), [b'.' | b'#', ..]);
    line.ends_with(b"\r") || (!line.ends_with(b"\n") && (has_comment || is_command))
}

impl Input for Script {
    fn read_line(&mut self, _continued: bool) -> Outcome<Line> {
        // In pieces, so that what is no script is refused before it fills the memory.
        const PIECE_BYTES: u64 = 1 << 16;
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            let start = line.len();
            let length = (&mut self.reader).take(PIECE_BYTES).read_until(b'\n', &mut line);
            if length.map_err(|error| format!("cannot read the script: {error}"))? == 0 {
                break;
            }
            if line[start..].contains(&0) {
                return Err(format!("the script has a NUL byte: it is {NUL_HINT}").into());
            }
            if line.len() > MAX_TEXT_BYTES {
                return Err(too_long("a line of the script").into());
            }
        }
        if line.is_empty() {
            return Ok(Line::End);
        }
        if is_split_by_bare_returns(&line) {
            let hint = "convert them to LF or CRLF";
            return Err(format!("the script's lines end in a bare CR: {hint}").into());
        }
        line.pop_if(|byte| *byte == b'\n');
        line.pop_if(|byte| *byte == b'\r');
        Ok(Line::Text(line))
    }

    fn place(&self, line: usize) -> String {
        self.origin.as_ref().map(|origin| format!(" near line {line}{origin}")).unwrap_or_default()
    }
}

/// A prompt with line editing and history. The history is a convenience, so its errors are ignored.
pub struct Terminal {
    editor: DefaultEditor,
    history: Option<PathBuf>,
    /// The further lines of a paste.
    pasted: VecDeque<Vec<u8>>,
}

impl From<ReadlineError> for Failure {
    fn from(error: ReadlineError) -> Self {
        Self::Other(format!("cannot read from the terminal: {error}"))
    }
}

impl Terminal {
    pub fn new() -> Outcome<Self> {
        let config = rustyline::Config::builder().max_history_size(2000)?.auto_add_history(true);
        let mut editor = DefaultEditor::with_config(config.build())?;
        let history = (std::env::var_os("SHAKEDOWN_HISTORY").map(PathBuf::from))
            .or_else(|| Some(std::env::home_dir()?.join(".shakedown_history")));
        if let Some(path) = &history {
            let _ = editor.load_history(path);
        }
        Ok(Self { editor, history, pasted: VecDeque::new() })
    }
}

impl Input for Terminal {
    fn read_line(&mut self, continued: bool) -> Outcome<Line> {
        if self.pasted.is_empty() {
            match self.editor.readline(if continued { "      ...> " } else { "shakedown> " }) {
                Ok(text) => self.pasted.extend(text.split('\n').map(Vec::from)),
                Err(ReadlineError::Interrupted) => return Ok(Line::Cancelled),
                Err(ReadlineError::Eof) => return Ok(Line::End),
                Err(error) => return Err(error.into()),
            }
            if let Some(path) = &self.history {
                let _ = self.editor.append_history(path);
            }
        }
        Ok(Line::Text(self.pasted.pop_front().unwrap_or_default()))
    }

    fn is_interactive(&self) -> bool {
        true
    }
}

//! Everything that the command prints goes through here, so that no escape sequence in a reply reaches a terminal.

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const NOTE: Style = AnsiColor::Yellow.on_default();

/// A piece of a line.
pub(crate) type Span = (Style, String);

pub(crate) fn span(style: Style, text: impl ToString) -> Span {
    (style, text.to_string())
}

pub(crate) struct Screen {
    out: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
}

fn is_unsafe(character: char) -> bool {
    // The second group reorders the text around it.
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line of text, with each control character spelled out.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    let spell = |character: char| {
        if is_unsafe(character) {
            character.escape_default().to_string()
        } else {
            character.to_string()
        }
    };
    if text.contains(is_unsafe) {
        text.chars().map(spell).collect::<String>().into()
    } else {
        text.into()
    }
}

impl Screen {
    pub(crate) fn stdout() -> Self {
        Self::on(io::stdout())
    }

    fn on(stream: impl Write + IsTerminal + 'static) -> Self {
        Self {
            is_terminal: stream.is_terminal(),
            out: BufWriter::with_capacity(1 << 16, Box::new(stream)),
        }
    }

    /// Says something on standard error, as `label: text`.
    pub(crate) fn tell(style: Style, label: &str, text: &str) {
        let mut screen = Self::on(io::stderr());
        let mut lines = text.lines();
        let first = screen.line(&[
            span(style, format!("{label}: ")),
            span(PLAIN, lines.next().unwrap_or_default()),
        ]);
        // There is nowhere left to report a failure to print.
        let _ = first
            .and_then(|()| lines.try_for_each(|line| screen.text(line)))
            .and_then(|()| screen.flush());
    }

    pub(crate) fn has_colour(&self) -> bool {
        self.is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
    }

    pub(crate) fn line(&mut self, spans: &[Span]) -> io::Result<()> {
        for (style, text) in spans {
            let style = if self.has_colour() { *style } else { PLAIN };
            write!(self.out, "{style}{}{style:#}", harmless(text))?;
        }
        writeln!(self.out)
    }

    pub(crate) fn styled(&mut self, style: Style, text: impl ToString) -> io::Result<()> {
        self.line(&[span(style, text)])
    }

    pub(crate) fn text(&mut self, text: impl ToString) -> io::Result<()> {
        self.styled(PLAIN, text)
    }

    /// Text of several lines, each behind a margin.
    pub(crate) fn block(&mut self, margin: &str, text: &str) -> io::Result<()> {
        for line in text.lines() {
            self.line(&[span(FAINT, margin), span(PLAIN, line.replace('\t', "    "))])?;
        }
        Ok(())
    }

    /// Rows whose columns line up.
    pub(crate) fn table(&mut self, margin: &str, rows: &[Vec<Span>]) -> io::Result<()> {
        let width = |cell: &Span| harmless(&cell.1).width();
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |column| {
            rows.iter()
                .filter(|row| row.len() > column + 1)
                .map(|row| width(&row[column]))
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<_> = (0..columns).map(widest).collect();
        for row in rows {
            let filled = row
                .iter()
                .rposition(|cell| !cell.1.is_empty())
                .map_or(0, |last| last + 1);
            let mut spans = vec![span(PLAIN, margin)];
            for (column, cell) in row[..filled].iter().enumerate() {
                spans.push(cell.clone());
                if column + 1 < filled {
                    spans.push(span(PLAIN, " ".repeat(widths[column] - width(cell) + 2)));
                }
            }
            self.line(&spans)?;
        }
        Ok(())
    }

    /// Text that we styled ourselves, from parts that are harmless already.
    pub(crate) fn rendered(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{text}")
    }

    pub(crate) fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *self, value)?;
        writeln!(self)
    }
}

/// For data: JSON, CSV or XML. It goes to a file or a pipe as it is. On a terminal, the control characters that these
/// formats let through are written as JSON escapes.
impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.out.write(bytes);
        }
        for chunk in bytes.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    _ if character == '\n' || !is_unsafe(character) => {
                        write!(self.out, "{character}")?
                    }
                    '\r' => {}
                    _ => write!(self.out, "\\u{:04x}", u32::from(character))?,
                }
            }
            self.out.write_all(chunk.invalid())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A bar on standard error. It is drawn only on a terminal.
pub(crate) fn progress_bar(length: u64, counter: &str) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template(&format!(
        "{{wide_bar}} {counter} {{msg}} {{elapsed}}"
    ));
    let bar = indicatif::ProgressBar::new(length)
        .with_style(style.unwrap_or_else(|_| indicatif::ProgressStyle::default_bar()));
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
    }
    bar.with_finish(indicatif::ProgressFinish::AndClear)
}

//! The one type for every error and warning, with its place in the source and a way out.

use std::fmt;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// The largest spec that is read, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// Past this many diagnostics of one file, only their number is given.
pub const MAX_DIAGNOSTICS: usize = 100;

/// A range of bytes in [`Source::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }
}

/// A text that diagnostics point into, and the name to show for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
        }
    }

    /// The line and the column, in characters, of a byte offset. Both count from 1.
    pub fn line_column(&self, offset: usize) -> (usize, usize) {
        let before = &self.text[..boundary_before(&self.text, offset)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }
}

fn boundary_before(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len()))
        .rfind(|&i| text.is_char_boundary(i))
        .unwrap_or(0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// A stable kebab-case name for the kind of fault.
    pub code: &'static str,
    pub message: String,
    pub span: Option<Span>,
    /// A few words shown under the span.
    pub label: Option<Box<str>>,
    pub help: Option<String>,
    pub fix: Option<Box<Fix>>,
}

/// A change of the source that would mend a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// An order, as an editor's menu shows it: "Add `initial u_t = 0`".
    pub title: String,
    /// Places that do not overlap, and what replaces them.
    pub edits: Vec<(Span, String)>,
    /// Whether it cannot change the intended problem. Only then does `check --fix` apply it.
    pub safe: bool,
}

impl Fix {
    /// Adds a statement after the line that ends at `end`. That changes the problem.
    pub fn add_line(end: usize, line: &str) -> Self {
        Self {
            title: format!("Add `{line}`"),
            edits: vec![(Span::new(end, end), format!("\n{line}"))],
            safe: false,
        }
    }
}

impl Diagnostic {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            span: None,
            label: None,
            help: None,
            fix: None,
        }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(code, message)
        }
    }

    pub fn at(self, span: Span) -> Self {
        Self {
            span: Some(span),
            ..self
        }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self {
            label: Some(label.into().into()),
            ..self
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn fix(self, fix: Fix) -> Self {
        Self {
            fix: Some(Box::new(fix)),
            ..self
        }
    }

    /// Sets the help to "did you mean ...?" if a candidate is near `word`, and else keeps it.
    pub fn suggest<S: AsRef<str>>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        match nearest(word, candidates) {
            Some(near) => self.instead_of(word, near.as_ref()),
            None => self,
        }
    }

    /// Sets the help to "did you mean ...?". If the span is just `word`, a fix replaces it.
    pub fn instead_of(self, word: &str, meant: &str) -> Self {
        let asked = self.help(format!("did you mean `{meant}`?"));
        match asked.span {
            Some(span) if span.start + word.len() == span.end => asked.fix(Fix {
                title: format!("Change to `{meant}`"),
                edits: vec![(span, meant.to_owned())],
                safe: false,
            }),
            _ => asked,
        }
    }

    /// The message with an excerpt of `source`, ending in a newline.
    pub fn render(&self, source: &Source, colour: bool) -> String {
        let theme = if colour {
            GraphicalTheme::unicode()
        } else {
            GraphicalTheme::unicode_nocolor()
        };
        let style = match self.severity {
            Severity::Error => theme.styles.error,
            Severity::Warning => theme.styles.warning,
        };
        let title = format!("{}[{}]", self.severity, self.code);
        let heading = format!("{}: {}", style.style(title), printable(&self.message));
        let body = Body {
            diagnostic: self,
            excerpt: self.span.map(|span| Excerpt::new(source, span)),
        };
        let mut drawn = String::new();
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        // Writing to a string cannot fail, and an excerpt can always be read.
        let _ = handler.render_report(&mut drawn, &body);
        // The heading replaces miette's own first line, which has no place for the code.
        format!(
            "{heading}\n{}",
            drawn.split_once('\n').map_or("", |(_, rest)| rest)
        )
    }
}

/// Keeps user text from driving the terminal.
fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{fffd}",
    )
}

/// The line on which a span starts, cut short where it would not fit on a screen.
#[derive(Debug)]
struct Excerpt {
    name: String,
    line: usize,
    column: usize,
    text: String,
    marked: SourceSpan,
}

impl Excerpt {
    /// The most characters shown before, of and after the span.
    const REACH: usize = 100;

    fn new(source: &Source, span: Span) -> Self {
        let (line, column) = source.line_column(span.start);
        let (before, rest) = source
            .text
            .split_at(boundary_before(&source.text, span.start));
        let before = before.rsplit('\n').next().unwrap_or_default();
        let rest = rest.split('\n').next().unwrap_or_default();
        let (marked, after) =
            rest.split_at(boundary_before(rest, span.end.saturating_sub(span.start)));

        let head = |text: &str| {
            text.char_indices()
                .nth(Self::REACH)
                .map(|(end, _)| format!("{}…", &text[..end]))
        };
        let before = match before.char_indices().nth_back(Self::REACH) {
            Some((start, _)) => printable(&format!("…{}", &before[start..])),
            None => printable(before),
        };
        let (marked, after) = match head(marked) {
            Some(shortened) => (printable(&shortened), String::new()),
            None => (
                printable(marked),
                printable(head(after).as_deref().unwrap_or(after)),
            ),
        };
        Self {
            name: printable(&source.name),
            line,
            column,
            text: format!("{before}{marked}{after}\n"),
            marked: (before.len(), marked.len()).into(),
        }
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            self.text.as_bytes(),
            (0, self.text.len()).into(),
            self.line - 1,
            self.column - 1,
            1,
        )))
    }
}

/// What miette draws below the heading.
#[derive(Debug)]
struct Body<'a> {
    diagnostic: &'a Diagnostic,
    excerpt: Option<Excerpt>,
}

impl fmt::Display for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.diagnostic.code)
    }
}

impl std::error::Error for Body<'_> {}

impl miette::Diagnostic for Body<'_> {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(printable(self.diagnostic.help.as_ref()?)))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.excerpt.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let label = self.diagnostic.label.as_deref().map(printable);
        let marked = self.excerpt.as_ref()?.marked;
        Some(Box::new(std::iter::once(
            LabeledSpan::new_primary_with_span(label, marked),
        )))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that `word` most likely misspells, if any is near enough.
pub fn nearest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST_WORD: usize = 64;
    let length = word.chars().count();
    if length > LONGEST_WORD {
        return None;
    }
    // Any single letter is one edit from any other, so only its case may differ.
    let allowed = if length == 1 { 0 } else { (length / 3).max(1) };
    let word = word.to_lowercase();
    // Each letter that only one of the two has takes an edit. This spares most of the distances.
    let letters = |text: &str| {
        let lower = text
            .chars()
            .flat_map(char::to_lowercase)
            .filter(char::is_ascii);
        lower.fold(0u128, |set, letter| set | 1 << letter as u32)
    };
    let own = letters(&word);
    let may_be_near = |other: u128| {
        (own & !other).count_ones().max((other & !own).count_ones()) as usize <= allowed
    };
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().chars().count().abs_diff(length) <= allowed)
        .filter(|candidate| may_be_near(letters(candidate.as_ref())))
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.as_ref().to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

//! `history.csv`, thinned so that it costs little beside a step.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::folder::{self, Folder};
use crate::diagnostic::Result;
use crate::files::unwritable;
use crate::plan::Spent;
use crate::problem::{Problem, Unknown};

/// Rows lie a fiftieth of their step number apart, or one step if that is more.
const ROWS_PER_E_FOLD: usize = 50;

const FIXED_COLUMNS: [&str; 5] = ["step", "seconds", "rate", "loss", "error"];

/// The model after `spent.steps` steps.
pub struct Row<'a> {
    pub spent: Spent,
    pub rate: f64,
    pub loss: f64,
    pub losses: &'a [f64],
    pub error: Option<f64>,
    pub unknowns: &'a [f64],
}

pub struct History {
    /// None for a run in memory.
    path: Option<PathBuf>,
    /// None before [`History::open`], and once a write has failed.
    file: Option<File>,
    bytes: u64,
    next_row: usize,
    /// What the file holds.
    pub text: String,
}

impl History {
    /// For a run at `step`, whose history up to there is `bytes` long.
    pub fn new(folder: Option<&Folder>, step: usize, bytes: u64) -> Self {
        let mut next_row = 0;
        while next_row < step {
            next_row = row_after(next_row);
        }
        Self {
            path: folder.map(|it| it.file(folder::HISTORY)),
            file: None,
            bytes,
            next_row,
            text: String::new(),
        }
    }

    /// Drops the rows that a killed run wrote past its checkpoint.
    pub fn open(&mut self, problem: &Problem) -> Result<()> {
        let Some(path) = &self.path else {
            self.text = header(problem);
            return Ok(());
        };
        let open = || -> io::Result<_> {
            // Windows cannot shorten a file that is opened to append.
            let mut options = File::options();
            let mut file =
                (options.read(true).write(true).create(true).truncate(false)).open(path)?;
            let mut text = String::new();
            let kept = (&file).take(self.bytes).read_to_string(&mut text);
            if !kept.is_ok_and(|bytes| bytes > 0 && bytes as u64 == self.bytes) {
                text = header(problem);
                file.rewind()?;
                file.write_all(text.as_bytes())?;
            }
            file.set_len(text.len() as u64)?;
            file.seek(SeekFrom::End(0))?;
            Ok((text.len() as u64, text, Some(file)))
        };
        (self.bytes, self.text, self.file) = open().map_err(|error| unwritable(path, error))?;
        Ok(())
    }

    pub fn wants_row(&self, step: usize) -> bool {
        step >= self.next_row
    }

    /// Fails at most once; the history ends there.
    pub fn write(&mut self, row: &Row) -> Result<()> {
        let Row {
            spent: Spent { steps, seconds },
            rate,
            loss,
            losses,
            error,
            unknowns,
        } = *row;
        self.next_row = row_after(steps);

        let losses: String = losses.iter().map(|loss| format!("{loss:e},")).collect();
        let error = error.map(|error| format!("{error:e}")).unwrap_or_default();
        let mut line = format!("{steps},{seconds:.4},{rate:e},{loss:e},{losses}{error}");
        // A history that was begun without the unknowns goes on so.
        let room = self
            .text
            .lines()
            .next()
            .unwrap_or("")
            .split(',')
            .count()
            .saturating_sub(line.split(',').count());
        line.extend(
            unknowns
                .iter()
                .take(room)
                .map(|value| format!(",{value:e}"))
                .chain(["\n".to_owned()]),
        );
        if let Some(path) = &self.path {
            let Some(mut file) = self.file.take() else {
                return Ok(());
            };
            if let Err(error) = file.write_all(line.as_bytes()) {
                // Half a row would read as other numbers.
                let _ = file.set_len(self.bytes);
                return Err(unwritable(path, error));
            }
            self.file = Some(file);
        }
        self.text += &line;
        self.bytes = self.text.len() as u64;
        Ok(())
    }

    /// Puts the rows on the disk, and gives their length for a checkpoint.
    pub fn sync(&self) -> u64 {
        // A history that did not get there is found short by `open`.
        let _ = self.file.as_ref().map(File::sync_data);
        self.bytes
    }
}

fn row_after(step: usize) -> usize {
    step + (step / ROWS_PER_E_FOLD).max(1)
}

/// Labels are identifiers, so they need no quotes, and a suffix with a space is no other label.
fn header(problem: &Problem) -> String {
    let terms = problem.terms.iter().map(|term| {
        let suffix = if FIXED_COLUMNS.contains(&term.label.as_str()) {
            " (term)"
        } else {
            ""
        };
        format!("{}{suffix},", term.label)
    });
    let [before @ .., error] = FIXED_COLUMNS;
    let unknowns = problem
        .trial
        .named_unknowns()
        .map(|(_, Unknown { name, .. })| {
            let is_taken = FIXED_COLUMNS.contains(&name.as_str())
                || problem.terms.iter().any(|term| term.label == *name);
            format!(",{name}{}", if is_taken { " (unknown)" } else { "" })
        });
    format!(
        "{},{}{error}{}\n",
        before.join(","),
        terms.collect::<String>(),
        unknowns.collect::<String>()
    )
}

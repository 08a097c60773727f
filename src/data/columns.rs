//! Which column or array of a file serves which of the spec's names.

use super::heading::Heading;
use super::{Column, Request, fault};
use crate::diagnostic::{Diagnostic, Result};

/// Where a coordinate comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Column(usize),
    Fixed(f64),
    /// The headings of the values' columns.
    Pinned,
}

/// What a name takes from the numbers in its column.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// They must be real.
    Whole,
    Real,
    Imaginary,
}

impl Part {
    /// Takes `real(h)` and `imag(h)` apart.
    pub fn split(name: &str) -> (Self, &str) {
        match name.strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some(("real", whole)) => (Part::Real, whole),
            Some(("imag", whole)) => (Part::Imaginary, whole),
            _ => (Part::Whole, name),
        }
    }

    /// `imaginary` is 0 past its end, and `place` says where a number stands in the file.
    pub fn of(
        self,
        mut real: Vec<f64>,
        imaginary: &[f64],
        name: &str,
        place: impl Fn(usize) -> String,
    ) -> Result<Vec<f64>> {
        match (self, imaginary.iter().position(|part| part.abs() > 0.0)) {
            (Part::Whole, Some(index)) => {
                let place = place(index);
                return Err(fault(format!("`{name}` is real, but {place} is complex"))
                    .help("declare the field with `{ complex }`, or save only the real part"));
            }
            (Part::Imaginary, _) => {
                for (index, value) in real.iter_mut().enumerate().filter(|v| !v.1.is_nan()) {
                    *value = imaginary.get(index).copied().unwrap_or(0.0);
                }
            }
            _ => {}
        }
        Ok(real)
    }
}

/// The columns that serve a request, in its order.
pub struct Matches {
    pub coordinates: Vec<Origin>,
    /// None if the file lacks the value; several only where a coordinate is `Pinned`.
    pub values: Vec<Vec<usize>>,
    /// The coordinates that the file lacks and no value needs.
    pub absent: Vec<usize>,
    /// One for each value.
    pub parts: Vec<Part>,
    pub notes: Vec<String>,
}

/// Matches by `columns`, then by name, then ignoring case. `noun` is "column" or "array".
pub fn assign(request: &Request, headings: &[Heading], noun: &str) -> Result<Matches> {
    let matcher = Matcher {
        request,
        headings,
        noun,
    };
    let sought = request.values.iter().map(|name| matcher.sought(name));
    let (parts, wholes): (Vec<Part>, Vec<&str>) = sought.unzip();
    let mut names: Vec<&str> = request.coordinates.iter().map(String::as_str).collect();
    let mut place = |whole| {
        let known = names.iter().position(|name| *name == whole);
        known.unwrap_or_else(|| {
            names.push(whole);
            names.len() - 1
        })
    };
    let places: Vec<usize> = wholes.iter().map(|&whole| place(whole)).collect();
    let mut notes = Vec::new();
    let found = matcher.find(&names, &mut notes)?;
    let values: Vec<_> = places.iter().map(|&place| found[place].clone()).collect();

    let present = values.iter().any(|columns| !columns.is_empty());
    for (name, columns) in wholes.iter().zip(&values) {
        if columns.is_empty() && !(request.any_values && present) {
            return Err(matcher.missing(name));
        }
    }
    let (mut coordinates, mut absent) = (Vec::new(), Vec::new());
    for (axis, (name, columns)) in request.coordinates.iter().zip(&found).enumerate() {
        let is_spare = |value: usize| values[value].is_empty() || request.lacks(value, axis);
        let mut serving = values.iter().flatten();
        let pinned = present && serving.all(|&c| headings[c].pin(name).is_some());
        coordinates.push(match (columns.as_slice(), matcher.fixed(name)) {
            ([], None) if pinned => Origin::Pinned,
            ([], None) if present && (0..values.len()).all(is_spare) => {
                absent.push(axis);
                Origin::Fixed(0.0)
            }
            ([], None) => return Err(matcher.missing(name)),
            ([], Some(value)) if !pinned => Origin::Fixed(value),
            // A file of points comes from the command line.
            (_, Some(_)) if request.values.is_empty() => {
                return Err(fault(format!(
                    "`--fix` holds `{name}`, but the file has its own `{name}`"
                ))
                .help(format!(
                    "leave out `--fix {name}=...`, or take `{name}` out of the file"
                )));
            }
            (_, Some(_)) => {
                return Err(
                    fault(format!("`at` supplies `{name}`, but the file has its own"))
                        .help(format!("remove `{name}` from `at`")),
                );
            }
            ([column], None) => Origin::Column(*column),
            ([a, b, ..], None) => return Err(matcher.twice(name, *a, *b)),
        });
    }
    let matches = Matches {
        coordinates,
        values,
        absent,
        parts,
        notes,
    };
    for (name, columns) in request.values.iter().zip(&matches.values) {
        let pins: Vec<_> = columns
            .iter()
            .map(|&c| matches.pins(request, &headings[c]))
            .collect();
        for (later, pin) in pins.iter().enumerate() {
            if let Some(earlier) = pins[..later].iter().position(|other| other == pin) {
                return Err(matcher.twice(name, columns[earlier], columns[later]));
            }
        }
    }
    Ok(matches)
}

impl Matches {
    /// The values that `heading` gives the `Pinned` coordinates.
    pub fn pins(&self, request: &Request, heading: &Heading) -> Vec<f64> {
        let coordinates = request.coordinates.iter().zip(&self.coordinates);
        let pinned = coordinates.filter(|(_, origin)| **origin == Origin::Pinned);
        pinned.filter_map(|(name, _)| heading.pin(name)).collect()
    }
}

struct Matcher<'a> {
    request: &'a Request,
    headings: &'a [Heading],
    noun: &'a str,
}

impl Matcher<'_> {
    /// A part of a complex value has a column of its own, or else comes from that of the whole.
    fn sought<'n>(&self, name: &'n str) -> (Part, &'n str) {
        let (part, whole) = Part::split(name);
        let is_stated = |name: &str| self.request.columns.iter().any(|(key, _)| key == name);
        let has_column = |part: &str| {
            let name = format!("{part}({whole})");
            is_stated(&name) || !self.named_ignoring_case(&name.to_lowercase()).is_empty()
        };
        if part != Part::Whole && !is_stated(whole) && (has_column("real") || has_column("imag")) {
            (Part::Whole, name)
        } else {
            (part, whole)
        }
    }

    /// The candidate columns of each name.
    fn find(&self, names: &[&str], notes: &mut Vec<String>) -> Result<Vec<Vec<usize>>> {
        let mut found = vec![Vec::new(); names.len()];
        let mut free = vec![true; self.headings.len()];
        for (name, column) in &self.request.columns {
            let Some(index) = names.iter().position(|wanted| *wanted == name) else {
                return Err(fault(format!(
                    "`columns` maps `{name}`, which is not read here"
                )));
            };
            found[index] = self.stated(name, column, notes)?;
            found[index].iter().for_each(|&column| free[column] = false);
        }
        for (name, columns) in names.iter().zip(&mut found) {
            if columns.is_empty() {
                *columns = self.named(name);
                columns.retain(|&column| std::mem::take(&mut free[column]));
            }
        }
        let open: Vec<usize> = (0..names.len())
            .filter(|&index| found[index].is_empty() && self.fixed(names[index]).is_none())
            .collect();
        let folded: Vec<String> = open
            .iter()
            .map(|&index| names[index].to_lowercase())
            .collect();
        for (&index, lower) in open.iter().zip(&folded) {
            if folded.iter().filter(|other| *other == lower).count() == 1 {
                found[index] = self.named_ignoring_case(lower);
                if found[index].is_empty() {
                    found[index] = self.those(|heading| heading.aliases.contains(lower));
                }
                found[index].retain(|&column| free[column]);
                let first = found[index].first();
                notes.extend(first.map(|&c| self.case_note(names[index], c)));
            }
        }
        Ok(found)
    }

    fn stated(&self, name: &str, column: &Column, notes: &mut Vec<String>) -> Result<Vec<usize>> {
        let (noun, count) = (self.noun, self.headings.len());
        match column {
            Column::Position(position) if (1..=count).contains(position) => Ok(vec![position - 1]),
            Column::Position(position) => Err(fault(format!(
                "`{name}` is mapped to {noun} {position}, but the {noun}s are 1 to {count}"
            ))),
            Column::Name(title) => {
                let mut columns = self.named(title);
                if columns.is_empty() {
                    columns = self.named_ignoring_case(&title.to_lowercase());
                    notes.extend(columns.first().map(|&column| self.case_note(name, column)));
                }
                if columns.is_empty() {
                    let contents = self.contents();
                    return Err(fault(format!("no {noun} is called `{title}`; {contents}")));
                }
                Ok(columns)
            }
        }
    }

    fn named(&self, name: &str) -> Vec<usize> {
        let whole = self.those(|heading| heading.text == name || heading.name == name);
        if whole.is_empty() {
            self.those(|heading| heading.bare == name)
        } else {
            whole
        }
    }

    fn named_ignoring_case(&self, lower: &str) -> Vec<usize> {
        self.those(|heading| heading.folded().iter().any(|spelling| spelling == lower))
    }

    fn those(&self, test: impl Fn(&Heading) -> bool) -> Vec<usize> {
        (0..self.headings.len())
            .filter(|&column| test(&self.headings[column]))
            .collect()
    }

    fn fixed(&self, name: &str) -> Option<f64> {
        let entry = self.request.at.iter().find(|entry| entry.0 == name);
        entry.map(|&(_, value)| value)
    }

    fn case_note(&self, name: &str, column: usize) -> String {
        format!(
            "`{name}` is read from the {} `{}`",
            self.noun, self.headings[column].name
        )
    }

    fn is_unnamed(&self) -> bool {
        self.headings.iter().all(|heading| heading.text.is_empty())
    }

    fn contents(&self) -> String {
        const SHOWN: usize = 12;
        if self.is_unnamed() {
            return format!("its {}s have no names", self.noun);
        }
        let names = self
            .headings
            .iter()
            .take(SHOWN)
            .map(|heading| format!("`{}`", heading.text));
        let more = if self.headings.len() > SHOWN {
            ", …"
        } else {
            ""
        };
        format!("it has {}{more}", names.collect::<Vec<_>>().join(", "))
    }

    fn missing(&self, name: &str) -> Diagnostic {
        let (request, noun) = (self.request, self.noun);
        let example = if self.is_unnamed() { "1" } else { "\"NAME\"" };
        // The option takes a vector by its own name.
        let (declared, list) = match Part::split(name).1.split_once('[') {
            Some((whole, _)) => (whole, format!("[{example}, ...]")),
            None => (Part::split(name).1, example.to_owned()),
        };
        let mut help = format!("say which it is with `{{ columns = {{ {declared} = {list} }} }}`");
        if request.values.is_empty() {
            // A file of points comes from the command line, which has no options for it.
            help = format!("give the file a {noun} named after each coordinate");
        } else if declared == name && request.coordinates.iter().any(|it| it == name) {
            help += &format!(", or give its value with `{{ at = {{ {name} = 0 }} }}`");
        }
        fault(format!(
            "there is no {noun} for `{name}`; {}",
            self.contents()
        ))
        .help(help)
    }

    fn twice(&self, name: &str, a: usize, b: usize) -> Diagnostic {
        let mut help = "rename one".to_owned();
        if !self.request.values.is_empty() {
            help += &format!(
                ", or choose with `{{ columns = {{ {name} = {} }} }}`",
                a + 1
            );
        }
        let show = |column: usize| format!("{} (`{}`)", column + 1, self.headings[column].text);
        fault(format!(
            "{}s {} and {} could both be `{name}`",
            self.noun,
            show(a),
            show(b)
        ))
        .help(help)
    }
}

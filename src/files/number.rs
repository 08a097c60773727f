//! Numbers as spreadsheets, Fortran and people write them.

const SIGNS: [char; 4] = ['+', '-', '−', '–'];

/// A number with a decimal point or a decimal comma. NaN is not one. `1,234` is taken as decimal.
pub fn parse(cell: &str) -> Option<f64> {
    let value = (cell.parse().ok())
        .or_else(|| respelt(cell))
        .or_else(|| respelt(&ungrouped(cell)?.0));
    value.filter(|value: &f64| !value.is_nan())
}

fn respelt(cell: &str) -> Option<f64> {
    // The `1,` of `1, 2` ends in a separator.
    if cell.ends_with(',') || cell.starts_with(',') {
        return None;
    }
    let plain = cell.chars().map(|character| match character {
        ',' => '.',
        '−' | '–' => '-',
        'd' | 'D' => 'e',
        // The full-width signs, point and digits.
        '＋' | '－' | '．' | '０'..='９' => char::from((u32::from(character) - 0xfee0) as u8),
        other => other,
    });
    let plain: String = plain.collect();
    plain.parse().ok().or_else(|| {
        // Fortran leaves out the `E` before an exponent of three digits.
        let (mantissa, exponent) = plain.split_at_checked(plain.len().checked_sub(4)?)?;
        let is_normal = mantissa.trim_start_matches(SIGNS).find('.')? <= 1;
        let is_exponent = matches!(exponent.as_bytes(), [b'+' | b'-', b'1'..=b'3', ..]);
        (is_normal && is_exponent).then(|| format!("{mantissa}e{exponent}").parse().ok())?
    })
}

/// The cell without what may be its thousands separators, and that separator.
pub fn ungrouped(cell: &str) -> Option<(String, char)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let unsigned = cell.trim_start_matches(SIGNS);
    let (head, mut rest) = unsigned.split_at(digits(unsigned));
    let is_separator = |mark: &char| ",.'’ \u{a0}\u{2009}\u{202f}".contains(*mark);
    let separator = rest.chars().next().filter(is_separator)?;
    while let Some(group) = rest.strip_prefix(separator) {
        rest = group.get(3..).filter(|_| digits(group) == 3)?;
    }
    let fraction = rest.strip_prefix(['.', ',']);
    let ends = rest.is_empty() || fraction.is_some_and(|it| digits(it) == it.len());
    (ends && (1..=3).contains(&head.len()) && !head.starts_with('0'))
        .then(|| (cell.replace(separator, ""), separator))
}

/// The two parts of `1.5-2i`, of `3j`, or of NumPy's `(1.5-2j)`.
pub fn parse_complex(cell: &str) -> Option<(f64, f64)> {
    let bare = cell
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let text = bare
        .unwrap_or(cell)
        .strip_suffix(['i', 'j'])?
        .replace(' ', "");
    // NumPy writes a negative part as `+-2j`.
    let text = text.replace("+-", "-");
    let starts_part = |&(at, _): &(usize, &str)| at > 0 && !text[..at].ends_with(['e', 'E']);
    match text.rmatch_indices(['+', '-', '−']).find(starts_part) {
        Some((at, _)) => Some((parse(&text[..at])?, parse(&text[at..])?)),
        None => Some((0.0, parse(&text)?)),
    }
}

/// Whether a cell is surely one number, which `5 100` is not.
pub fn is_number(cell: &str) -> bool {
    (parse(cell).is_some() && !cell.contains(' ')) || parse_complex(cell).is_some()
}

/// Whether a cell seems meant as a number, even if it is none. `1/s` and `10^3 m` are units.
pub fn resembles_number(cell: &str) -> bool {
    let unsigned = cell.trim_start_matches(|c| SIGNS.contains(&c) || "(.<>~$€£".contains(c));
    let is_unit = unsigned.starts_with("1/") || unsigned.starts_with("10^") || cell == "(1)";
    let has_failed = cell.len() > 1 && (cell.starts_with('#') || cell.starts_with("**"));
    has_failed || (unsigned.starts_with(|c: char| c.is_ascii_digit()) && !is_unit)
}

/// Whether a cell says that there is no value.
pub fn is_missing(cell: &str) -> bool {
    const MARKS: &str = " nan -nan +nan nan(ind) -nan(ind) 1.#qnan -1.#ind na <na> n/a #n/a #nv #n/d null none missing - -- – —";
    MARKS.split(' ').any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// What to do about a cell that is not a number.
pub fn advice(cell: &str) -> &'static str {
    let holds_number = |text: Option<&str>| text.and_then(|it| parse(it.trim())).is_some();
    let bracketed = cell.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    if holds_number(cell.strip_suffix('%')) {
        "`50%` may stand for 0.5 or for 50: write the number that is meant"
    } else if holds_number(bracketed) || holds_number(cell.strip_suffix(SIGNS)) {
        "write a negative number with `-` before it, and no brackets"
    } else if cell.starts_with("##") || cell.starts_with("**") {
        "the number was too wide for its column: save the file again with a wider one"
    } else if cell.starts_with('#') {
        "a formula failed here: mend it, or leave the cell empty"
    } else {
        "write plain numbers without units, and `# ` before a line that holds no data"
    }
}

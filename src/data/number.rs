//! Numbers as spreadsheets, Fortran and people write them.

/// A number with a decimal point or a decimal comma. NaN is not one.
pub fn parse(cell: &str) -> Option<f64> {
    let value = cell.parse().ok().or_else(|| {
        // The `1,` of `1, 2` ends in a separator.
        if cell.ends_with(',') || cell.starts_with(',') {
            return None;
        }
        let plain = cell.chars().map(|character| match character {
            ',' => '.',
            '−' | '–' => '-',
            'd' | 'D' => 'e',
            other => other,
        });
        plain.collect::<String>().parse().ok()
    });
    value.filter(|value: &f64| !value.is_nan())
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

pub fn is_number(cell: &str) -> bool {
    parse(cell).is_some() || parse_complex(cell).is_some()
}

/// Whether a cell says that there is no value.
pub fn is_missing(cell: &str) -> bool {
    const MARKS: [&str; 11] = [
        "", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "–", "—",
    ];
    MARKS.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// Whether the comma might separate thousands, as in `1,234`.
pub fn may_be_grouped(cell: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = cell.trim_start_matches(['+', '-', '−']);
    unsigned.split_once(',').is_some_and(|(head, tail)| {
        (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3 && digits(tail)
    })
}

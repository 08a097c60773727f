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

//! Dates and times of day as the time coordinate.

use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use super::fault;
use crate::diagnostic::{Diagnostic, Result};

/// The seconds of each unit.
pub const UNITS: [(&str, f64); 7] = [
    ("millisecond", 1e-3),
    ("second", 1.0),
    ("minute", 60.0),
    ("hour", 3600.0),
    ("day", 86_400.0),
    ("week", 604_800.0),
    ("year", 31_557_600.0),
];

/// The spellings of a date, by the order of its parts. A month's name leaves no doubt, so each order has those.
pub const ORDERS: [(&str, &[&str]); 3] = [
    ("ymd", &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"]),
    (
        "dmy",
        &["%d.%m.%Y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y", "%d/%m/%y"],
    ),
    ("mdy", &["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"]),
];
const NAMED: [&str; 6] = [
    "%d %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d %Y",
    "%B %d, %Y",
    "",
];
const TIMES: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", ""];
const JOINTS: [&str; 3] = [" ", "T", ", "];
const ZONES: [&str; 3] = ["", " %#z", " UTC"];

/// `{ clock = { unit = hour, start = "2024-03-01", order = dmy } }`
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    /// In seconds.
    pub unit: f64,
    /// The moment of time 0. By default it is the first row's.
    pub start: Option<String>,
    /// An index of [`ORDERS`].
    pub order: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
struct Moment {
    date: Option<NaiveDate>,
    time: NaiveTime,
    /// Seconds east of Greenwich.
    offset: Option<i32>,
}

/// Reads moments whose dates have one order. The last format that served is tried first.
struct Reader(Vec<String>);

impl Reader {
    fn new(order: usize) -> Self {
        let mut formats = Vec::new();
        for (date, time) in ORDERS[order]
            .1
            .iter()
            .chain(&NAMED)
            .flat_map(|date| TIMES.map(|time| (date, time)))
        {
            let joints = if date.is_empty() || time.is_empty() {
                &[""][..]
            } else {
                &JOINTS
            };
            let zones = if time.is_empty() { &[""][..] } else { &ZONES };
            formats.extend(joints.iter().flat_map(|joint| {
                zones
                    .iter()
                    .map(move |zone| format!("{date}{joint}{time}{zone}"))
            }));
        }
        formats.retain(|it| !it.is_empty());
        Self(formats)
    }

    fn read(&mut self, cell: &str) -> Option<Moment> {
        let attempt = |(index, format): (usize, &String)| {
            let mut parsed = Parsed::new();
            parse(&mut parsed, cell, StrftimeItems::new(format)).ok()?;
            // `%Y` also takes the two digits of a day.
            parsed
                .year()
                .is_none_or(|year| year >= 1000)
                .then_some(())?;
            let date = parsed
                .day()
                .map(|_| parsed.to_naive_date())
                .transpose()
                .ok()?;
            let time = parsed
                .minute()
                .map_or(Ok(NaiveTime::MIN), |_| parsed.to_naive_time())
                .ok()?;
            Some((
                index,
                Moment {
                    date,
                    time,
                    offset: parsed.offset().or(format.ends_with("UTC").then_some(0)),
                },
            ))
        };
        let (index, moment) = self.0.iter().enumerate().find_map(attempt)?;
        self.0[..=index].rotate_right(1);
        Some(moment)
    }
}

impl Moment {
    /// What it lacks, it takes from `first`.
    fn universal(self, first: Self) -> NaiveDateTime {
        let local = self
            .date
            .or(first.date)
            .unwrap_or_default()
            .and_time(self.time);
        local
            .checked_sub_signed(TimeDelta::seconds(
                self.offset.or(first.offset).unwrap_or(0).into(),
            ))
            .unwrap_or(local)
    }
}

pub fn is_moment(cell: &str) -> bool {
    (0..ORDERS.len()).any(|order| Reader::new(order).read(cell).is_some())
}

impl Clock {
    /// The time of each cell, from the rows `lines`.
    pub fn times(&self, cells: &[String], lines: &[usize]) -> Result<Vec<f64>> {
        let (mut found, mut furthest) = (Vec::<(usize, Vec<Moment>)>::new(), 0);
        for order in (0..ORDERS.len()).filter(|&it| self.order.is_none_or(|order| order == it)) {
            let mut reader = Reader::new(order);
            let moments = Vec::from_iter(cells.iter().map_while(|cell| reader.read(cell)));
            furthest = furthest.max(moments.len());
            if moments.len() == cells.len() {
                found.push((order, moments));
            }
        }
        let at = |row: usize, what: &str| {
            fault(format!(
                "`{}` in row {} {what}",
                cells[row].chars().take(40).collect::<String>(),
                lines[row]
            ))
        };
        let Some((order, moments)) = found.first() else {
            return Err(at(
                furthest,
                "is not a date or a time of day, or not one like those above it",
            )
            .help(
                "write it as `2024-03-01 12:00:00`; for times that are numbers, remove `clock`",
            ));
        };
        if let Some(row) = found
            .iter()
            .find_map(|other| (0..cells.len()).find(|&row| other.1[row] != moments[row]))
        {
            return Err(at(row, "may start with the day or with the month")
                .help("add `order = dmy` or `order = mdy` to the `clock`"));
        }
        let Some(&first) = moments.first() else {
            return Ok(Vec::new());
        };
        let kind = |it: &Moment| (it.date.is_some(), it.offset.is_some());
        if let Some(row) = moments.iter().position(|it| kind(it) != kind(&first)) {
            return Err(at(
                row,
                "and the first row do not both have a date, or a time zone",
            )
            .help("write all the times alike"));
        }
        let wraps = |&row: &usize| {
            first.date.is_none() && moments[row - 1].time - moments[row].time > TimeDelta::hours(12)
        };
        if let Some(row) = (1..cells.len()).find(wraps) {
            return Err(at(row, "may lie in the next day").help("write the date before each time"));
        }
        let start = self
            .start
            .as_deref()
            .map_or(Ok(first), |text| start(text, *order, first))?
            .universal(first);
        Ok(moments
            .iter()
            .map(|it| (it.universal(first) - start).as_seconds_f64() / self.unit)
            .collect())
    }
}

/// The year may always come first.
fn start(text: &str, order: usize, first: Moment) -> Result<Moment, Diagnostic> {
    let start = Reader::new(0)
        .read(text)
        .or_else(|| Reader::new(order).read(text));
    let fits = |it: &Moment| {
        (first.date.is_some() || it.date.is_none())
            && (first.offset.is_some() || it.offset.is_none())
    };
    start.filter(fits).ok_or_else(|| {
fault(format!("the clock's start `{text}` cannot be compared with the file's times")).help("write it as `2024-03-01 12:00`, with a date and a time zone only if the rows have them")
})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hours(cells: &[&str], start: Option<&str>, order: Option<usize>) -> Result<Vec<f64>> {
        let clock = Clock {
            unit: 3600.0,
            start: start.map(str::to_owned),
            order,
        };
        clock.times(
            &Vec::from_iter(cells.iter().map(|it| it.to_string())),
            &[2, 3, 4],
        )
    }

    #[test]
    fn each_spelling_gives_the_same_times() {
        for cells in [
            ["2024-02-28 23:00:00", "2024-03-01 00:30:00"],
            ["2024-02-28T23:00:00.000Z", "2024-03-01T02:30+02:00"],
            ["28.02.2024 23:00", "1.3.2024 0:30"],
            ["28/02/24 23:00", "01/03/24 00:30"],
            ["2/28/2024 11:00 PM", "3/1/2024 12:30:00 am"],
            ["28-Feb-2024 23:00", "March 1, 2024 00:30"],
        ] {
            assert_eq!(hours(&cells, None, None).unwrap(), [0.0, 25.5], "{cells:?}");
            assert_eq!(
                hours(&cells, Some("2024-02-28"), None).unwrap(),
                [23.0, 48.5]
            );
        }
        assert_eq!(
            hours(&["9:00", "10:15:00"], Some("8:00"), None).unwrap(),
            [1.0, 2.25]
        );
    }

    #[test]
    fn what_is_in_doubt_is_refused() {
        let either = ["01/02/2024", "02/02/2024"];
        assert_eq!(hours(&either, None, Some(1)).unwrap(), [0.0, 24.0]);
        assert_eq!(hours(&either, None, Some(2)).unwrap(), [0.0, 31.0 * 24.0]);
        for (cells, words) in [
            (either, "the day or with the month"),
            (["23:50", "00:10"], "next day"),
            (["2024-02-28", "2024-02-30"], "row 3"),
            (["0.5", "1.5"], "row 2"),
            (["2024-02-28 10:00", "11:00"], "both have a date"),
        ] {
            assert!(
                hours(&cells, None, None)
                    .unwrap_err()
                    .message
                    .contains(words),
                "{cells:?}"
            );
        }
    }
}

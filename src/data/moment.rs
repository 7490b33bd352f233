//! Dates and times of day, which each program spells in a way of its own.

/// One spelling for a date, a time of day, or both, as ISO 8601 and RFC 3339 write them.
/// A date alone is its midnight, and a time without a zone is in UTC, as Arrow keeps it.
pub(crate) fn plain_moment(text: &str) -> Option<String> {
    let (has_date, seconds, fraction) = parts(text)?;
    Some(format!("\0{} {seconds}.{fraction}", if has_date { "moment" } else { "time" }))
}

/// A number that orders such texts. They may end after the month or the minute.
#[cfg(feature = "io")]
pub(crate) fn seconds_of(text: &str) -> Option<f64> {
    let (_, seconds, fraction) = ["", ":00", "-01"].iter().find_map(|end| {
        parts(&format!("{text}{end}"))
            .map(|(has_date, seconds, fraction)| (has_date, seconds, format!("0.{fraction}")))
    })?;
    Some(seconds as f64 + fraction.parse::<f64>().ok()?)
}

/// Whether there is a date, the whole seconds, and the digits of their fraction.
fn parts(text: &str) -> Option<(bool, i64, &str)> {
    let (date, time) = match text.split_once([' ', 'T']) {
        Some((date, time)) => (Some(date), time),
        None if text.contains(':') => (None, text),
        None => (Some(text), "00:00:00"),
    };
    let (time, zone) = time.split_at(time.find(['+', '-', 'Z']).unwrap_or(time.len()));
    let (time, fraction) = time.split_once('.').unwrap_or((time, ""));
    let [hours, minutes, seconds] = fields(time, ':', [2, 2, 2])?;
    let seconds = 3600 * hours + 60 * (minutes - minutes_east(zone)?) + seconds;
    let days = date.map_or(Some(0), day_number)?;
    Some((date.is_some(), 86_400 * days + seconds, fraction.trim_end_matches('0')))
}

/// Three numbers with these many digits.
fn fields(text: &str, separator: char, digits: [usize; 3]) -> Option<[i64; 3]> {
    let mut parts = text.split(separator);
    let mut next = |at: usize| parts.next().filter(|part| part.len() == digits[at])?.parse().ok();
    let fields = [next(0)?, next(1)?, next(2)?];
    parts.next().is_none().then_some(fields)
}

fn minutes_east(zone: &str) -> Option<i64> {
    if matches!(zone, "" | "Z") {
        return Some(0);
    }
    let signed: i64 = Some(zone.replace(':', "")).filter(|zone| zone.len() == 5)?.parse().ok()?;
    Some(signed / 100 * 60 + signed % 100)
}

/// Counts from a March, so that a leap day ends its year.
fn day_number(date: &str) -> Option<i64> {
    let [year, month, day] = fields(date, '-', [4, 2, 2])?;
    let is_date = (1..=12).contains(&month) && (1..=31).contains(&day);
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    is_date.then_some(365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day)
}

//! The types that an option can have, and their text forms.

pub(crate) trait OptionValue: Sized {
    /// The form of a value, for help texts.
    fn syntax() -> String;
    fn parse(text: &str) -> Option<Self>;
    /// Text that `parse` turns back into this value.
    fn show(&self) -> String;
    /// The number that the option's range applies to, if this value has one.
    fn number(&self) -> Option<f64> {
        None
    }
}

/// The options of later releases. Other crates cannot name this, and so cannot list all of a struct's fields.
/// `#[non_exhaustive]` would forbid them `..Default::default()` too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OtherOptions(());

impl OtherOptions {
    pub(crate) const NONE: Self = Self(());
}

macro_rules! numbers {
    ($($type:ty => $syntax:literal),+) => {$(
        impl OptionValue for $type {
            fn syntax() -> String {
                $syntax.into()
            }
            fn parse(text: &str) -> Option<Self> {
                text.parse().ok().filter(|value: &Self| value.number().is_some_and(f64::is_finite))
            }
            fn show(&self) -> String {
                self.to_string()
            }
            fn number(&self) -> Option<f64> {
                Some(*self as f64)
            }
        }
    )+};
}
numbers!(usize => "N", u64 => "N", i64 => "N", f64 => "X");

/// Declares an enum whose values are set by keyword, in any letter case.
macro_rules! keywords {
    (
        $(#[$meta:meta])+
        pub enum $name:ident { $( $(#[doc = $help:literal])+ $variant:ident = $keyword:literal, )+ }
    ) => {
        $(#[$meta])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name { $( $(#[doc = $help])+ $variant, )+ }

        impl $crate::options::OptionValue for $name {
            fn syntax() -> String {
                [$($keyword),+].join("|")
            }
            fn parse(text: &str) -> Option<Self> {
                $( if text.eq_ignore_ascii_case($keyword) { return Some(Self::$variant); } )+
                None
            }
            fn show(&self) -> String {
                match self { $( Self::$variant => $keyword.into(), )+ }
            }
        }
    };
}
pub(crate) use keywords;

impl OptionValue for bool {
    fn syntax() -> String {
        "true|false".into()
    }
    fn parse(text: &str) -> Option<Self> {
        text.to_ascii_lowercase().parse().ok()
    }
    fn show(&self) -> String {
        self.to_string()
    }
}

/// Free text; empty means unset.
impl OptionValue for String {
    fn syntax() -> String {
        "TEXT".into()
    }
    fn parse(text: &str) -> Option<Self> {
        Some(text.into())
    }
    fn show(&self) -> String {
        self.clone()
    }
}

/// A list with commas between its items. One that has a comma stands in double quotes, as in CSV.
impl OptionValue for Vec<String> {
    fn syntax() -> String {
        "LIST".into()
    }
    fn parse(text: &str) -> Option<Self> {
        let (mut items, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let (item, after) = quoted_item(rest).unwrap_or_else(|| {
                let (item, after) = rest.split_once(',').unwrap_or((rest, ""));
                (item.trim().into(), after)
            });
            items.extend(Some(item).filter(|item| !item.is_empty()));
            rest = after;
        }
        Some(items)
    }
    fn show(&self) -> String {
        let needs_quotes = |item: &str| item.contains(',') || item.trim_start().starts_with('"');
        let show = |item: &String| match needs_quotes(item) {
            true => format!("\"{}\"", item.replace('"', "\"\"")),
            false => item.clone(),
        };
        self.iter().map(show).collect::<Vec<_>>().join(",")
    }
}

/// The first item of a list, if it is all in quotes, and what follows its comma.
fn quoted_item(list: &str) -> Option<(String, &str)> {
    let (mut item, mut rest) = (String::new(), list.trim_start().strip_prefix('"')?);
    loop {
        let (piece, after) = rest.split_once('"')?;
        item += piece;
        let Some(more) = after.strip_prefix('"') else {
            let after = after.trim_start();
            return Some((item.trim().into(), after.strip_prefix(',').or(after.is_empty().then_some(""))?));
        };
        item.push('"');
        rest = more;
    }
}

/// `None` leaves the choice to the job.
impl<T: OptionValue> OptionValue for Option<T> {
    fn syntax() -> String {
        format!("{}|auto", T::syntax())
    }
    fn parse(text: &str) -> Option<Self> {
        if text.eq_ignore_ascii_case("auto") { Some(None) } else { T::parse(text).map(Some) }
    }
    fn show(&self) -> String {
        self.as_ref().map_or_else(|| "auto".into(), T::show)
    }
    fn number(&self) -> Option<f64> {
        self.as_ref().and_then(T::number)
    }
}

/// A number of things that may also be switched off, or left to the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// None: the step is skipped.
    Off,
    /// As many as the data calls for.
    Auto,
    /// This many.
    Exactly(usize),
}

impl OptionValue for Count {
    fn syntax() -> String {
        "N|auto|off".into()
    }
    fn parse(text: &str) -> Option<Self> {
        if text.eq_ignore_ascii_case("off") {
            return Some(Self::Off);
        }
        Some(<Option<usize>>::parse(text)?.map_or(Self::Auto, Self::Exactly))
    }
    fn show(&self) -> String {
        match self {
            Self::Off => "off".into(),
            Self::Auto => "auto".into(),
            Self::Exactly(count) => count.show(),
        }
    }
    fn number(&self) -> Option<f64> {
        if let Self::Exactly(count) = self { count.number() } else { None }
    }
}

/// An amount of memory. As text it may carry a unit: `512MB`, `2G`, `1.5 GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u64);

impl OptionValue for Bytes {
    fn syntax() -> String {
        "SIZE".into()
    }
    fn parse(text: &str) -> Option<Self> {
        let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = unit.to_ascii_lowercase();
        let unit = unit.strip_suffix('b').unwrap_or(&unit);
        let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000_u64), |prefix| (prefix, 1024));
        let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix)?;
        let amount = f64::parse(amount.trim()).filter(|&amount| amount >= 0.0)?;
        Some(Self((amount * base.pow(power as u32) as f64) as u64))
    }
    fn show(&self) -> String {
        if self.0.is_multiple_of(1_000_000) {
            format!("{}MB", self.0 / 1_000_000)
        } else {
            self.0.to_string()
        }
    }
    fn number(&self) -> Option<f64> {
        self.0.number()
    }
}

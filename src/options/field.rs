//! One option, apart from its type. Everything that is done to options is written once, against this.

use std::ops::{Bound, RangeBounds};

use super::OptionValue;
use crate::Result;
use crate::error::{ensure, fail};

/// One option, as help texts and flags need it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptionSpec {
    /// The name, such as `n-trees`.
    pub key: String,
    /// The form of a value, such as `N` or `gini|entropy`.
    pub syntax: String,
    /// The range of a number, such as `at least 1`. Empty if there is none.
    pub range: String,
    /// The current value, as [`Options::set`](super::Options::set) takes it.
    pub value: String,
    /// What it does.
    pub help: String,
}

/// An [`OptionValue`] of any type.
pub(crate) trait Setting {
    fn syntax(&self) -> String;
    fn show(&self) -> String;
    fn number(&self) -> Option<f64>;
    /// Returns whether `text` was well formed.
    fn assign(&mut self, text: &str) -> bool;
}

impl<T: OptionValue> Setting for T {
    fn syntax(&self) -> String {
        T::syntax()
    }
    fn show(&self) -> String {
        OptionValue::show(self)
    }
    fn number(&self) -> Option<f64> {
        OptionValue::number(self)
    }
    fn assign(&mut self, text: &str) -> bool {
        T::parse(text).map(|value| *self = value).is_some()
    }
}

/// A field of a struct of options.
#[doc(hidden)]
pub struct Field<'a> {
    name: &'static str,
    help: &'static str,
    range: (Bound<f64>, Bound<f64>),
    value: &'a mut dyn Setting,
}

impl<'a> Field<'a> {
    pub(crate) fn new(
        name: &'static str,
        help: &'static str,
        range: impl RangeBounds<f64>,
        value: &'a mut dyn Setting,
    ) -> Self {
        Self { name, help, range: (range.start_bound().cloned(), range.end_bound().cloned()), value }
    }

    pub(super) fn key(&self) -> String {
        self.name.replace('_', "-")
    }

    pub(super) fn spec(&self) -> OptionSpec {
        let (syntax, value) = (self.value.syntax(), self.value.show());
        OptionSpec {
            key: self.key(),
            syntax,
            range: self.describe_range(),
            value,
            help: self.help.trim().into(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_in_range =
            self.value.number().is_none_or(|number| number.is_finite() && self.range.contains(&number));
        ensure!(
            is_in_range,
            Option,
            "{} must be {}, not {}",
            self.key(),
            self.describe_range(),
            self.value.show()
        );
        Ok(())
    }

    /// A value out of range is an error, but stays assigned.
    pub(super) fn assign(&mut self, text: &str) -> Result<()> {
        if !self.value.assign(text) {
            fail!(Option, "{} takes {}, not '{text}'", self.key(), self.value.syntax());
        }
        self.check()
    }

    fn describe_range(&self) -> String {
        let describe = |bound: Bound<f64>, included: &str, excluded: &str| match bound {
            Bound::Included(limit) => Some(format!("{included} {limit}")),
            Bound::Excluded(limit) => Some(format!("{excluded} {limit}")),
            Bound::Unbounded => None,
        };
        let bounds =
            [describe(self.range.0, "at least", "above"), describe(self.range.1, "at most", "below")];
        bounds.into_iter().flatten().collect::<Vec<_>>().join(" and ")
    }
}

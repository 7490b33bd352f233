//! Options, each declared once: name, type, range, default and help.
//!
//! The C setters, the command's flags and the tables in the docs all derive from these declarations.

mod value;

use std::ops::RangeBounds;

pub use value::{Bytes, Count};
pub(crate) use value::{OptionValue, keywords};

use crate::error::{ensure, fail};
use crate::{Error, Result};

/// One option, as help texts and flags need it.
#[derive(Clone, Debug)]
pub struct OptionSpec {
    /// The name, such as `n-trees`.
    pub key: String,
    /// The form of a value, such as `N` or `gini|entropy`.
    pub syntax: String,
    /// The range of a number, such as `at least 1`. Empty if there is none.
    pub range: String,
    /// The current value, as [`Options::set`] takes it.
    pub value: String,
    /// What it does.
    pub help: String,
}

/// A set of options that can also be reached by name.
pub trait Options: Default {
    /// Every option, with its current value.
    fn specs(&self) -> Vec<OptionSpec>;

    /// Checks every value against its range.
    fn validate(&self) -> Result<()>;

    /// Sets the option `key` if there is one, and says whether there was.
    #[doc(hidden)]
    fn try_set(&mut self, key: &str, value: &str) -> Result<bool>;

    /// Sets an option from text. On failure nothing changes.
    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if self.try_set(key, value.trim())? {
            return Ok(());
        }
        let keys: Vec<String> = self.specs().into_iter().map(|spec| spec.key).collect();
        fail!(Option, "unknown option '{key}'; the options are {}", keys.join(", "))
    }
}

// Marking the code of options cold keeps it small in the embedded library.
#[cold]
#[inline(never)]
pub(crate) fn key_of(field: &str) -> String {
    field.replace('_', "-")
}

#[cold]
pub(crate) fn describe_range(range: &impl RangeBounds<f64>) -> String {
    use std::ops::Bound::{Excluded, Included, Unbounded};
    let low = match range.start_bound() {
        Included(low) => Some(format!("at least {low}")),
        Excluded(low) => Some(format!("above {low}")),
        Unbounded => None,
    };
    let high = match range.end_bound() {
        Included(high) => Some(format!("at most {high}")),
        Excluded(high) => Some(format!("below {high}")),
        Unbounded => None,
    };
    low.into_iter().chain(high).collect::<Vec<_>>().join(" and ")
}

#[cold]
pub(crate) fn check(field: &str, value: &impl OptionValue, range: &impl RangeBounds<f64>) -> Result<()> {
    ensure!(
        value.number().is_none_or(|number| number.is_finite() && range.contains(&number)),
        Option,
        "{} must be {}, not {}",
        key_of(field),
        describe_range(range),
        value.show()
    );
    Ok(())
}

#[cold]
pub(crate) fn parse<T: OptionValue>(field: &str, text: &str, range: &impl RangeBounds<f64>) -> Result<T> {
    let value = T::parse(text)
        .ok_or_else(|| Error::Option(format!("{} takes {}, not '{text}'", key_of(field), T::syntax())))?;
    check(field, &value, range)?;
    Ok(value)
}

/// The range `(0, high]`.
pub(crate) fn positive_to(high: f64) -> impl RangeBounds<f64> {
    (std::ops::Bound::Excluded(0.0), std::ops::Bound::Included(high))
}

/// Declares a struct of options. A field reads `name: Type = default, range;` (`..` for no range),
/// and its doc comment is its help. The fields after `include` are other such structs, whose options
/// are reached by their own names.
macro_rules! options {
    (
        $(#[doc = $about:literal])+
        pub struct $name:ident {
            $( $(#[doc = $help:literal])+ $field:ident: $type:ty = $default:expr, $range:expr; )*
        }
        $( include { $( $(#[doc = $part_about:literal])+ $part:ident: $part_type:ty; )+ } )?
    ) => {
        $(#[doc = $about])+
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $( $(#[doc = $help])+ pub $field: $type, )*
            $($( $(#[doc = $part_about])+ pub $part: $part_type, )+)?
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $( $field: $default, )* $($( $part: Default::default(), )+)? }
            }
        }

        impl $crate::options::Options for $name {
            #[cold]
            fn specs(&self) -> Vec<$crate::options::OptionSpec> {
                use $crate::options::{OptionSpec, OptionValue, describe_range, key_of};
                let own = vec![$( OptionSpec {
                    key: key_of(stringify!($field)),
                    syntax: <$type>::syntax(),
                    range: describe_range(&$range),
                    value: self.$field.show(),
                    help: concat!($($help),+).trim().to_owned(),
                } ),*];
                [own $($(, self.$part.specs())+)?].concat()
            }

            #[cold]
            fn validate(&self) -> $crate::Result<()> {
                $( $crate::options::check(stringify!($field), &self.$field, &$range)?; )*
                $($( self.$part.validate()?; )+)?
                Ok(())
            }

            #[cold]
            fn try_set(&mut self, key: &str, value: &str) -> $crate::Result<bool> {
                $( if key == $crate::options::key_of(stringify!($field)) {
                    self.$field = $crate::options::parse(stringify!($field), value, &$range)?;
                    return Ok(true);
                } )*
                $($( if self.$part.try_set(key, value)? { return Ok(true); } )+)?
                Ok(false)
            }
        }
    };
}

pub(crate) use options;

options! {
    /// The options that every job has.
    pub struct RunOptions {
        /// The seed of every random choice. One seed gives one result, on any machine.
        random_seed: u64 = 0, ..;
        /// Threads to use; 0 is one a core. The result does not depend on it.
        threads: usize = 0, ..=1024.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    options! {
        /// Options to test with.
        pub struct Sample {
            /// A share.
            some_share: Option<f64> = None, positive_to(1.0);
            /// A size.
            size: Bytes = Bytes(1 << 30), ..;
        }
        include {
            /// Seed and threads.
            run: RunOptions;
        }
    }

    #[test]
    fn values_round_trip_through_text() {
        let mut options = Sample::default();
        for (key, value) in [("some-share", "0.25"), ("size", "512 MB"), ("threads", "3")] {
            options.set(key, value).unwrap();
        }
        assert_eq!(
            (options.some_share, options.size, options.run.threads),
            (Some(0.25), Bytes(512_000_000), 3)
        );
        let mut copy = Sample::default();
        options.specs().iter().for_each(|spec| copy.set(&spec.key, &spec.value).unwrap());
        assert_eq!(copy, options);
    }

    #[test]
    fn a_refusal_names_the_option_and_changes_nothing() {
        let mut options = Sample::default();
        let mut refusal = |key, value| options.set(key, value).unwrap_err().to_string();
        assert_eq!(refusal("some-share", "0"), "some-share must be above 0 and at most 1, not 0");
        assert_eq!(refusal("some-share", "nan"), "some-share takes X|auto, not 'nan'");
        assert_eq!(refusal("threads", "-1"), "threads takes N, not '-1'");
        assert!(refusal("colour", "red").starts_with("unknown option 'colour'"));
        assert_eq!(options, Sample::default());
    }
}

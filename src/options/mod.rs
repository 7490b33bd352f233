//! Options, each declared once: name, type, range, default and help.
//!
//! The C setters, the command's flags and the tables in the docs all derive from these declarations.

mod field;
mod value;

use std::ops::RangeBounds;

pub(crate) use field::Field;
pub use field::OptionSpec;
pub use value::{Bytes, Count};
pub(crate) use value::{OptionValue, OtherOptions, keywords};

use crate::Result;
use crate::error::fail;

/// A set of options that can also be reached by name.
pub trait Options: Default + Clone {
    /// Lists every option.
    #[doc(hidden)]
    fn fields(&mut self) -> Vec<Field<'_>>;

    /// Every option, with its current value.
    fn specs(&self) -> Vec<OptionSpec> {
        self.clone().fields().iter().map(Field::spec).collect()
    }

    /// Every option's name.
    fn keys(&self) -> Vec<String> {
        self.clone().fields().iter().map(Field::key).collect()
    }

    /// The names of the options that differ from their defaults.
    fn given(&self) -> Vec<String> {
        differing(self.specs(), &Self::default().specs())
    }

    /// Checks every value against its range.
    fn validate(&self) -> Result<()> {
        self.clone().fields().iter().try_for_each(Field::check)
    }

    /// Sets an option from text. On failure nothing changes.
    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let mut changed = self.clone();
        assign(&mut changed.fields(), key, value.trim())?;
        *self = changed;
        Ok(())
    }
}

fn differing(specs: Vec<OptionSpec>, defaults: &[OptionSpec]) -> Vec<String> {
    let changed = specs.into_iter().zip(defaults).filter(|(spec, default)| spec.value != default.value);
    changed.map(|(spec, _)| spec.key).collect()
}

fn assign(fields: &mut [Field], key: &str, value: &str) -> Result<()> {
    if let Some(field) = fields.iter_mut().find(|field| field.key() == key) {
        return field.assign(value);
    }
    let keys: Vec<String> = fields.iter().map(Field::key).collect();
    fail!(Option, "unknown option '{key}'; the options are {}", keys.join(", "))
}

/// The range `(0, high]`.
pub(crate) fn positive_to(high: f64) -> impl RangeBounds<f64> {
    (std::ops::Bound::Excluded(0.0), std::ops::Bound::Included(high))
}

/// Declares a struct of options. A field reads `name: Type = default, range;` (`..` for no range),
/// and its doc comment is its help. The fields after `include` are other such structs, whose options
/// are reached by their own names.
///
/// Other crates must fill such a struct from `Default`, so it can gain options without breaking them.
macro_rules! options {
    (
        $(#[doc = $about:literal])+
        pub struct $name:ident {
            $( $(#[doc = $help:literal])+ $field:ident: $type:ty = $default:expr, $range:expr; )*
        }
        $( include { $( $(#[doc = $part_about:literal])+ $part:ident: $part_type:ty; )+ } )?
    ) => {
        $(#[doc = $about])+
        ///
        /// Start from the default, as with `..Default::default()`: later releases may add options.
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $( $(#[doc = $help])+ pub $field: $type, )*
            $($( $(#[doc = $part_about])+ pub $part: $part_type, )+)?
            #[doc(hidden)]
            pub _others: $crate::options::OtherOptions,
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $( $field: $default, )* $($( $part: Default::default(), )+)? _others: $crate::options::OtherOptions::NONE }
            }
        }

        impl $crate::options::Options for $name {
            fn fields(&mut self) -> Vec<$crate::options::Field<'_>> {
                #[allow(unused_mut, reason = "only structs that include others add to it")]
                let mut fields = vec![$(
                    $crate::options::Field::new(stringify!($field), concat!($($help),+), $range, &mut self.$field)
                ),*];
                $($( fields.append(&mut self.$part.fields()); )+)?
                fields
            }
        }
    };
}

pub(crate) use options;

options! {
    /// The options that every job has.
    pub struct RunOptions {
        /// The seed of every random choice. One seed gives one result on any machine, except that the training of a
        /// matcher or of lda may round differently on another.
        random_seed: u64 = 0, ..;
        /// Threads to use; 0 is one a core. The result does not depend on it.
        threads: usize = 0, ..=1024.0;
    }
}

impl RunOptions {
    /// For a call that takes a number of threads, and no other option.
    pub(crate) fn check_threads(threads: usize) -> Result<()> {
        Self { threads, ..Self::default() }.validate()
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

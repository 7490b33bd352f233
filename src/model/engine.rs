//! What a model predicts or matches with, and the kinds of model that must not replace each other.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{DecisionRule, Inputs, Report};
use crate::data::Classes;
use crate::error::{ensure, fail};
use crate::forest::Forest;
use crate::lda::Lda;
use crate::matcher::stored::{version1, version2};
use crate::matcher::{Layout, Matcher};
use crate::store::{self, Kind, Payload};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Engine {
    Forest(Forest),
    /// One that was stored in format version 1 or 2 also has a classifier of its training people.
    Matcher(Arc<Matcher>, Option<Arc<Lda>>),
    Lda(Arc<Lda>),
}

/// An engine in format version 1 or 2.
#[derive(Deserialize)]
enum Released<M> {
    Forest(Forest),
    Matcher(M),
}

/// The variants of [`Engine`], in their stored order.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub(crate) enum EngineKind {
    Forest,
    Matcher,
    Lda,
}

/// What tells the classes apart.
#[derive(Clone, Copy)]
pub(super) enum Classifying<'a> {
    Forest(&'a Forest),
    Lda(&'a Lda),
}

impl Engine {
    /// Reads one of any format version.
    pub(super) fn take(payload: &mut Payload) -> Result<Self> {
        let released = match payload.version {
            1 => match payload.take::<Released<version1::Matcher>>()? {
                Released::Forest(forest) => Released::Forest(forest),
                Released::Matcher(matcher) => Released::Matcher(matcher.try_into()?),
            },
            2 => payload.take::<Released<version2::Matcher>>()?,
            _ => return payload.take(),
        };
        Ok(match released {
            Released::Forest(forest) => Self::Forest(forest),
            Released::Matcher(old) => {
                let (matcher, lda): (Matcher, Lda) = old.try_into()?;
                Self::Matcher(matcher.into(), Some(lda.into()))
            }
        })
    }

    pub(super) fn kind(&self) -> EngineKind {
        match self {
            Self::Forest(_) => EngineKind::Forest,
            Self::Matcher(..) => EngineKind::Matcher,
            Self::Lda(_) => EngineKind::Lda,
        }
    }

    pub(super) fn forest(&self) -> Option<&Forest> {
        if let Self::Forest(forest) = self { Some(forest) } else { None }
    }

    pub(super) fn classifying(&self) -> Result<Classifying<'_>> {
        match self {
            Self::Forest(forest) => Ok(Classifying::Forest(forest)),
            Self::Lda(lda) | Self::Matcher(_, Some(lda)) => Ok(Classifying::Lda(lda)),
            Self::Matcher(_, None) => fail!(
                Argument,
                "a matcher holds no training person, and so does not predict. Enrol people in a gallery and \
                 identify them, or train the classifier 'lda' (--classifier lda; LinearDiscriminant in Python)"
            ),
        }
    }

    /// Whether all its parts take so many columns, and give so many classes.
    pub(super) fn has_shape(&self, columns: usize, classes: usize) -> bool {
        let classifies = match self.classifying() {
            Ok(Classifying::Forest(forest)) => (forest.columns(), forest.classes()),
            Ok(Classifying::Lda(lda)) => (lda.plda.columns(), lda.classes()),
            Err(_) => (columns, 0),
        };
        classifies == (columns, classes) && !matches!(self, Self::Matcher(it, _) if it.columns() != columns)
    }

    /// Tells a matcher which columns of the training data it has.
    pub(super) fn bind(&mut self, inputs: &Inputs) {
        if let Self::Matcher(matcher, _) = self {
            let (places, names) = (inputs.columns().to_vec(), inputs.schema().names().map(<[_]>::to_vec));
            Arc::make_mut(matcher).set_layout(Layout { full_width: inputs.full_width(), places, names });
        }
    }
}

impl EngineKind {
    fn name(self) -> &'static str {
        match self {
            Self::Forest => "a forest",
            Self::Matcher => "a matcher",
            Self::Lda => "a linear classifier",
        }
    }

    /// Fails if `path` holds a model of another kind. Replacing a matcher would orphan its galleries, and a
    /// replaced file keeps permissions that were meant for what it held.
    pub(crate) fn check_replaceable(self, path: &Path) -> Result<()> {
        let stored_kind = || {
            let bytes = store::read(path, Kind::Model)?;
            let (.., kind): (Inputs, Classes, DecisionRule, Report, Self) =
                Payload::open(Kind::Model, &bytes)?.take()?;
            Ok::<_, Error>(kind)
        };
        // Opening a pipe would wait.
        let old = path.is_file().then(stored_kind).and_then(Result::ok).unwrap_or(self);
        ensure!(
            old == self,
            Argument,
            "{} is {}, and would be overwritten by another kind of file, {}; remove it first, or choose another name",
            path.display(),
            old.name(),
            self.name()
        );
        Ok(())
    }
}

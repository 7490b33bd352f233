//! A person in format version 1, and their migration at load.

use serde::Deserialize;

use super::personal_forest::PersonalForest;
use super::roster;
use crate::matcher::template::{self, Moments};
use crate::matcher::version1::check_quantiles;
use crate::matcher::voter::Voter;
use crate::{Error, Result};

#[derive(Deserialize)]
pub(super) struct Enrolment {
    template: Template,
    forest: Option<Forest>,
}

#[derive(Deserialize)]
struct Template {
    mean: Vec<f32>,
    rows: u64,
}

#[derive(Deserialize)]
struct Forest {
    voter: Voter,
    template: Template,
    background_people: u64,
    quantiles: Vec<f32>,
}

impl From<Template> for template::Template {
    fn from(Template { mean, rows }: Template) -> Self {
        Self { rows, weight: rows as f64, mean, spread: 0.0, columns: Moments::default() }
    }
}

impl TryFrom<Enrolment> for roster::Enrolment {
    type Error = Error;

    fn try_from(old: Enrolment) -> Result<Self> {
        let migrate = |Forest { voter, template, background_people, quantiles }| {
            check_quantiles(&quantiles)?;
            Ok(Box::new(PersonalForest::new(voter, template.into(), &quantiles, background_people)))
        };
        Ok(Self { template: old.template.into(), forest: old.forest.map(migrate).transpose()? })
    }
}

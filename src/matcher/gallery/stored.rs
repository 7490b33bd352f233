//! A person in an earlier format version, and their migration at load.

use serde::Deserialize;

use super::person::Enrolment;
use super::personal_forest::PersonalForest;
use crate::Result;
use crate::matcher::calibration::{Evidence, ThresholdCurve};
use crate::matcher::stored::{version1, version2};
use crate::matcher::voter::Voter;

#[derive(Deserialize)]
pub(super) struct Version1 {
    template: version1::Template,
    /// With the template that it was grown beside, the background's people, and the quantiles of their scores.
    forest: Option<(Voter, version1::Template, u64, Vec<f32>)>,
}

#[derive(Deserialize)]
pub(super) struct Version2 {
    template: version2::Template,
    forest: Option<(Voter, version2::Template, Evidence, ThresholdCurve)>,
}

impl Version1 {
    pub(super) fn migrated(self) -> Result<Version2> {
        let migrate = |(voter, template, people, quantiles): (_, version1::Template, _, Vec<f32>)| {
            let evidence = Evidence::People(people);
            version1::check_quantiles(&quantiles)
                .map(|()| (voter, template.into(), evidence, version1::thresholds(&quantiles, evidence)))
        };
        Ok(Version2 { template: self.template.into(), forest: self.forest.map(migrate).transpose()? })
    }
}

impl Version2 {
    pub(super) fn migrated(self) -> Enrolment {
        let migrate = |(voter, template, evidence, thresholds): (_, version2::Template, _, _)| {
            Box::new(PersonalForest { voter, template: template.into(), evidence, thresholds })
        };
        Enrolment { template: self.template.into(), forest: self.forest.map(migrate) }
    }
}

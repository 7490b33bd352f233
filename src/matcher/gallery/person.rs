//! What is kept about one enrolled person.

use serde::{Deserialize, Serialize};

use super::personal_forest::PersonalForest;
use crate::Result;
use crate::error::ensure;
use crate::matcher::Matcher;
use crate::matcher::template::Template;

#[derive(Serialize)]
pub(super) struct Person {
    pub(super) id: String,
    pub(super) enrolment: Enrolment,
}

/// All that is kept about one person, in a gallery or exported.
#[derive(Serialize, Deserialize)]
pub(super) struct Enrolment {
    pub(super) template: Template,
    /// It checks claims to be this person. Identification always uses the template.
    pub(super) forest: Option<Box<PersonalForest>>,
}

impl Enrolment {
    /// Checks an enrolment that came from a file.
    pub(super) fn validate(&self, matcher: &Matcher) -> Result<()> {
        let columns = if matcher.checks_forgeries() { matcher.columns() } else { 0 };
        ensure!(
            self.template.columns.means.is_empty() == (columns == 0),
            Format,
            "a template was made for another matcher, which has the same axes but was trained {} forgeries",
            if columns == 0 { "with" } else { "without" }
        );
        let is_sound = self.template.gaps & !matcher.embedder().limits.dependable == 0
            && self.template.is_valid(matcher.axis_count(), columns)
            && self.forest.as_ref().is_none_or(|forest| forest.is_valid(matcher));
        ensure!(is_sound, Format, "a template is damaged: it does not fit the matcher");
        Ok(())
    }
}

//! The one source of scores for rows that a model did not see: out-of-bag trees, or else folds.

use super::plan::{Plan, Validation};
use super::scored::Scored;
use crate::Result;
use crate::data::{Dataset, Folds, Labels};
use crate::exec::{Exec, buffer, random};
use crate::forest::{HeldOut, OutOfBag};
use crate::model::{Rows, copied};

const FOLDS: usize = 5;
/// Rows predicted at a time are limited to about this many probabilities.
const PROBABILITIES: usize = 4_000_000;

impl Plan {
    /// Scores that cover every class of `data`, if the plan wants any and there are rows to hold out.
    pub(super) fn held_out(
        &self,
        data: &Dataset,
        out_of_bag: OutOfBag,
        notes: &mut Vec<String>,
        exec: &Exec,
    ) -> Result<Option<Scored>> {
        match out_of_bag {
            _ if self.validation == Validation::None => return Ok(None),
            OutOfBag::Scores(scores) if covers_every_class(data, &scores)? => {
                return Scored::new(data, scores, None).map(Some);
            }
            OutOfBag::EveryRowTaken if !self.insists_on_rates => {
                notes.push(
                    "No rates are reported: every tree takes every row. Set estimate to get them from folds."
                        .into(),
                );
                return Ok(None);
            }
            _ => {}
        }
        let count = Folds::most(data)?.min(FOLDS);
        if count < 2 {
            notes.push("No rates are reported: no row can be held out from the others.".into());
            return Ok(None);
        }
        Scored::new(data, self.cross_validate(data, count, exec)?, Some(count)).map(Some)
    }

    /// Scores each row with a model that was selected and fitted without it.
    fn cross_validate(&self, data: &Dataset, count: usize, exec: &Exec) -> Result<HeldOut> {
        let folds = Folds::new(data, count, &mut random::stream(self.seed, &[u64::MAX]))?;
        let plan = self.for_fold();
        let no_forgeries = data.select_rows(&[])?;
        let labels = data.required_labels()?;
        let classes = labels.classes().count();
        let mut held_out = HeldOut::default();
        for fold in 0..count {
            let (outside, inside) = folds.split(fold)?;
            if let Some(class) = only_class(labels, &outside) {
                // Any model of these rows would say just this, and a screen of them is refused.
                let shares = buffer::collect((0..classes).map(|other| f64::from(other == class)))?;
                for row in inside {
                    held_out.push(row, &shares)?;
                }
                continue;
            }
            let (model, _) = plan.learn(&data.select_rows(&outside)?, &no_forgeries, exec)?;
            for rows in inside.chunks(PROBABILITIES.div_ceil(classes)) {
                let shares =
                    model.predict_rows(Rows::Table(&data.select_rows(rows)?), classes, exec, copied)?;
                for (&row, shares) in rows.iter().zip(shares.chunks(classes)) {
                    held_out.push(row, shares)?;
                }
            }
        }
        Ok(held_out)
    }
}

fn only_class(labels: &Labels, rows: &[usize]) -> Option<usize> {
    let class = labels.indexes()[*rows.first()?];
    rows.iter().all(|&row| labels.indexes()[row] == class).then_some(class as usize)
}

fn covers_every_class(data: &Dataset, scores: &HeldOut) -> Result<bool> {
    let labels = data.required_labels()?;
    let mut is_covered = buffer::collect(labels.counts()?.into_iter().map(|rows| rows == 0))?;
    for (row, _) in scores.iter() {
        is_covered[labels.indexes()[row] as usize] = true;
    }
    Ok(!is_covered.contains(&false))
}

use super::feed::{Entrant, Feed};
use super::race::race;
use super::tally::Referee;
use super::{Job, Kept, Ranking, Score, knob, working_memory};
use crate::Result;
use crate::data::{Dataset, Labels};
use crate::exec::{Exec, Stage, buffer};
use crate::tree::{Block, ClassOrder, Criterion, Draw, Limits, Plan, Sampler, Search, Subfeatures};

pub(super) fn screen(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Result<Ranking> {
    let order = ClassOrder::new(data.required_labels()?.indexes())?;
    let k = order.ends.len() as f64;
    let geo = (order.spans().map(|(_, s)| (s.len() as f64).ln()).sum::<f64>() / k).exp();
    let per = (geo * knob("SAMP", 0.7)).min(knob("DRAWS", 2000.0) / k).max(geo.min(8.0));
    let classes = (knob("DRAWS", 2000.0) / per).ceil() as usize;
    let limits = Limits {
        trees: 8 * knob("BATCH", 64.0) as usize,
        criterion: if knob("GINI", 0.0) > 0.0 { Criterion::Gini } else { Criterion::Entropy },
        subfeatures: Subfeatures::Count(knob("MTRY", 96.0) as usize),
        sampling: 1.0,
        max_depth: usize::MAX,
        min_leaf: 2,
        min_split: ((per * k.min(classes as f64) / knob("LEAVES", 64.0)) as u32).max(6),
        min_gain: 0.0,
    };
    let sampler = Sampler::new(
        &order,
        Draw::PerClass { draws: per.round() as usize, classes },
        data.weights(),
        data.groups().map(Labels::indexes),
    )?;
    let referee = Referee {
        job,
        sampler,
        plan: Plan::new(limits, Search::Coarse),
        score: job.score.unwrap_or(Score::Gain),
    };
    let sorted = data.select_rows(&order.rows)?;
    let mut feed = Feed::new(&sorted, job, job.step.unwrap_or(2000), 0)?;
    let (mut field, mut rounds) = (Vec::new(), Vec::new());
    for round in 0..feed.rounds() {
        field.append(&mut feed.next_step(exec)?);
        rounds.push(race(&mut field, size, round, round + 1 == feed.rounds(), &referee, &order, exec)?);
    }
    let kept = field.iter().map(|entrant| Kept {
        column: entrant.column,
        score: entrant.score,
        stability: None,
        stands_for: Vec::new(),
    });
    Ok(Ranking { kept: kept.collect(), rounds, ..Ranking::default() })
}

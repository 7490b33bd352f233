//! Fitting a calibration to held-out scores: temperature scaling, with a bias for the positive class.

use super::scored::{Scored, ScoredRow};
use crate::Result;
use crate::exec::Exec;
use crate::model::ShareCalibration;

/// The pull toward no change, in rows. It keeps the fit finite where the classes are separated.
const PRIOR: f64 = 0.1;
const MOST_STEPS: usize = 60;

/// The log-loss at some power and bias, with its gradient and its Hessian's three entries.
#[derive(Default)]
struct Loss {
    value: f64,
    gradient: [f64; 2],
    hessian: [f64; 3],
}

/// Minimises the log-loss, which is convex, by Newton's method with step halving.
pub(super) fn fit_calibration(scored: &Scored, positive: usize, exec: &Exec) -> Result<ShareCalibration> {
    let mut best = ShareCalibration { power: 1.0, bias: 0.0 };
    let (mut loss, mut step_size) = (log_loss(scored, positive, best, exec)?, 1.0);
    for _ in 0..MOST_STEPS {
        let ([by_power, by_bias], [pp, pb, bb]) = (loss.gradient, loss.hessian);
        let step = [bb * by_power - pb * by_bias, pp * by_bias - pb * by_power]
            .map(|it| step_size * it / (pp * bb - pb * pb));
        if step[0].abs() + step[1].abs() < 1e-4 {
            break;
        }
        let within =
            |value: f64, range: std::ops::RangeInclusive<f64>| value.max(*range.start()).min(*range.end());
        let trial = ShareCalibration {
            power: within(best.power - step[0], ShareCalibration::POWERS),
            bias: within(best.bias - step[1], ShareCalibration::BIASES),
        };
        match log_loss(scored, positive, trial, exec)? {
            lower if lower.value < loss.value => (best, loss, step_size) = (trial, lower, 1.0),
            _ => step_size /= 2.0,
        }
    }
    Ok(best)
}

fn log_loss(
    scored: &Scored,
    positive: usize,
    ShareCalibration { power, bias }: ShareCalibration,
    exec: &Exec,
) -> Result<Loss> {
    let mut loss = Loss {
        value: PRIOR / 2.0 * ((power - 1.0) * (power - 1.0) + bias * bias),
        gradient: [PRIOR * (power - 1.0), PRIOR * bias],
        hessian: [PRIOR, 0.0, PRIOR],
    };
    for (step, (ScoredRow { truth, weight, .. }, shares)) in scored.rows().enumerate() {
        exec.check_at(step)?;
        let share_of = |class: usize| shares.iter().find(|it| it.0 as usize == class).map_or(0.0, |it| it.1);
        let voted = shares.iter().filter(|it| it.0 as usize != positive);
        let unvoted = scored.classes() - 1 - voted.clone().count();
        // Each term: how many classes, their share, and whether it is the positive class.
        let terms = voted
            .map(|it| (1.0, it.1, 0.0))
            .chain([(unvoted as f64, 0.0, 0.0), (1.0, share_of(positive), 1.0)]);
        let mut sums = [0.0; 5];
        for (count, share, flag) in terms {
            let log = ShareCalibration::log_share(share);
            let odds = count * libm::exp(power * log + bias * flag);
            sums.iter_mut()
                .zip([1.0, log, flag, log * log, log * flag])
                .for_each(|(sum, term)| *sum += odds * term);
        }
        let [_, log, flag, log_log, log_flag] = sums.map(|sum| sum / sums[0]);
        let (true_log, true_flag) =
            (ShareCalibration::log_share(share_of(truth)), f64::from(u8::from(truth == positive)));
        loss.value += weight * (libm::log(sums[0]) - power * true_log - bias * true_flag);
        loss.gradient[0] += weight * (log - true_log);
        loss.gradient[1] += weight * (flag - true_flag);
        let spread = [log_log - log * log, log_flag - log * flag, flag - flag * flag];
        loss.hessian.iter_mut().zip(spread).for_each(|(sum, term)| *sum += weight * term);
    }
    Ok(loss)
}

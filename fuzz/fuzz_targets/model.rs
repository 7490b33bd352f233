//! The model loader, and predictions from whatever it accepts.
#![no_main]

use rfms::model::Guess;
use rfms::store::Kind;
use rfms::{Matrix, Model, Monitor, Order, Rows};

const VALUES: [f64; 5] = [0.0, 1.0, -3.5, 1e300, f64::NAN];
/// Enough for a batch to take the vector path.
const BATCH: usize = 50;

fn predict(model: &Model) -> rfms::Result<()> {
    let (mut predictor, classes) = (model.predictor()?, model.classes().count());
    for value in VALUES {
        let prediction = predictor.needed_row(&vec![value; model.inputs().columns().len()])?;
        assert_eq!(prediction.probabilities().len(), classes);
        prediction.top(&mut vec![Guess::default(); classes])?;
    }
    let columns = model.inputs().columns().len();
    let cells = (0..BATCH * columns).map(|cell| VALUES[(cell + cell / 7) % VALUES.len()]).collect();
    let batch = Matrix::from_vec(cells, BATCH, columns, Order::RowMajor)?;
    assert_eq!(model.top(Rows::Needed(&batch), 1, 1, &Monitor::default())?.len(), BATCH);
    assert_eq!(model.explain(Rows::Needed(&batch), None, 1, &Monitor::default())?.classes.len(), BATCH);
    Ok(())
}

fn load(payload: &[u8]) -> rfms::Result<()> {
    let model = Model::from_bytes(&rfms_fuzz::envelope(Kind::Model, payload))?;
    if let Some(matcher) = model.matcher() {
        for (fmr, rows) in [(0.5, 1), (1e-3, 4), (1e-300, u64::MAX)] {
            assert!(matcher.threshold(fmr, rows)?.score.is_finite());
        }
    }
    Model::from_bytes(&model.to_bytes()?).expect("a model that loaded must load again");
    predict(&model)
}

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let _ = load(payload);
});

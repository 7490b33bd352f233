//! The model loader, and predictions from whatever it accepts.
#![no_main]

use rfms::Model;
use rfms::model::Guess;
use rfms::store::Kind;

fn load_and_predict(payload: &[u8]) -> rfms::Result<()> {
    let model = Model::from_bytes(&rfms_fuzz::envelope(Kind::Model, payload))?;
    let (mut predictor, classes) = (model.predictor()?, model.classes().count());
    for value in [0.0, 1.0, -3.5, 1e300, f64::NAN] {
        let prediction = predictor.needed_row(&vec![value; model.inputs().columns().len()])?;
        assert_eq!(prediction.probabilities().len(), classes);
        prediction.top(&mut vec![Guess::default(); classes])?;
    }
    if let Some(matcher) = model.matcher() {
        for (fmr, rows) in [(0.5, 1), (1e-3, 4), (1e-300, u64::MAX)] {
            assert!(matcher.threshold(fmr, rows)?.score.is_finite());
        }
    }
    Model::from_bytes(&model.to_bytes()?).expect("a model that loaded must load again");
    Ok(())
}

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let _ = load_and_predict(payload);
});

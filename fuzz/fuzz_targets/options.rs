//! Option parsing. Each line of the input is tried as the value of every option.
#![no_main]

use std::fmt::Debug;

use rfms::Options;

fn set_each<T: Options + Clone + Debug + PartialEq>(text: &str) {
    let mut options = T::default();
    let specs = options.specs();
    for value in text.lines().take(4) {
        for spec in &specs {
            let before = options.clone();
            if options.set(&spec.key, value).is_err() {
                assert_eq!(options, before);
            }
        }
    }
    let _ = options.validate();
    assert_eq!(options.specs().len(), specs.len());
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    set_each::<rfms::EvaluateOptions>(text);
    set_each::<rfms::ScreenOptions>(text);
    set_each::<rfms::io::ReadOptions>(text);
    set_each::<rfms::matcher::GalleryOptions>(text);
    set_each::<rfms::synth::SynthOptions>(text);
});

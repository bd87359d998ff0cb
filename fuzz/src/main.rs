//! Has libFuzzer look for an input that breaks the property which `FUZZ_PROPERTY` names.

#![no_main]

mod properties;

use std::{env, sync::LazyLock};

use properties::{ALL, Property};

static CHOSEN: LazyLock<&Property> = LazyLock::new(|| {
    let name = env::var("FUZZ_PROPERTY").unwrap_or_default();
    let chosen = ALL.iter().find(|it| it.name == name);
    chosen.unwrap_or_else(|| panic!("the properties are {:?}", ALL.map(|it| it.name)))
});

libfuzzer_sys::fuzz_target!(init: save_example(), |input: &[u8]| {
    (CHOSEN.check)(input);
});

/// Gives the search a well-formed input to start from.
fn save_example() {
    if let Ok(path) = env::var("FUZZ_EXAMPLE") {
        std::fs::write(path, (CHOSEN.example)()).expect("the corpus can be written");
    }
}

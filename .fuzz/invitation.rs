//! Any join file is refused, or reads the same after saving.
#![no_main]

use sng_join::Invitation;

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    let Ok(invitation) = Invitation::read(contents) else { return };
    let saved = serde_json::to_vec(&invitation).unwrap();
    assert_eq!(serde_json::to_vec(&Invitation::read(&saved[..]).unwrap()).unwrap(), saved);
});

//! Any bytes, as a profile and as the JSON inside one, are refused or survive being saved again.
#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use sng_record::Profile;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The checksum would keep every change away from the JSON.
    let mut packed = GzEncoder::new(b"sng-profile 1\n".to_vec(), Compression::none());
    packed.write_all(input).unwrap();
    for file in [input, &packed.finish().unwrap()] {
        let Ok(profile) = Profile::read(file) else { continue };
        let mut saved = Vec::new();
        profile.write(&mut saved).unwrap();
        assert_eq!(Profile::read(&saved[..]).unwrap(), profile);
    }
});

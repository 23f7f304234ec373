//! A user's key, and its file.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::key_file;
use crate::limits::STANDING_PORTS;

const FORMAT: u32 = 1;

/// What the keys of a user's standing agents are derived from, and the port at which all of them listen.
#[derive(Clone, Serialize, Deserialize)]
pub struct Key {
    format: u32,
    #[serde(rename = "key", with = "hex")]
    pub(super) secret: [u8; 32],
    pub(super) port: std::num::NonZeroU16,
}

impl Key {
    fn path() -> PathBuf {
        crate::programs::home().join(".sng_key")
    }

    /// The user's key, if they have one.
    pub fn load() -> io::Result<Option<Self>> {
        let path = Self::path();
        Self::load_from(&path).map_err(|it| key_file::blame(&path, &it))
    }

    /// The user's key, which is made if need be.
    pub fn load_or_create() -> io::Result<Self> {
        if let Some(key) = Self::load()? {
            return Ok(key);
        }
        let path = Self::path();
        let created = Self::create(&path);
        // Another process may have been quicker, and then its key counts.
        Self::load()?.ok_or_else(|| {
            let cause = created.err().unwrap_or(ErrorKind::NotFound.into());
            io::Error::other(format!("cannot write {}: {cause}", path.display()))
        })
    }

    fn load_from(path: &Path) -> io::Result<Option<Self>> {
        match key_file::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => Self::read(file?).map(Some),
        }
    }

    fn create(path: &Path) -> io::Result<()> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        let span = STANDING_PORTS.end - STANDING_PORTS.start;
        let offset = getrandom::u32().map_err(io::Error::other)? % u32::from(span);
        let port = STANDING_PORTS.start + u16::try_from(offset).unwrap_or(0);
        let key = Self { format: FORMAT, secret, port: port.try_into().map_err(io::Error::other)? };
        // A temporary file is closed to others from the start.
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(&key.to_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
    }

    /// Reads what [`Key::to_bytes`] wrote, up to the end of the stream.
    pub fn read(stream: impl Read) -> io::Result<Self> {
        key_file::parse(stream, FORMAT, "it is no key; delete it, and `sng sds` makes a new one")
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        sng_wire::control::line(self)
    }

    /// The port of this user's agents.
    pub fn port(&self) -> u16 {
        self.port.get()
    }

    /// A public name for the key, which agents of every release greet with. It proves nothing.
    pub(super) fn label(&self) -> String {
        hex::encode(&blake3::derive_key("sng standing agent label 1", &self.secret)[..8])
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    pub fn sample(digit: &str) -> Key {
        let text = format!("{{\"format\":1,\"key\":\"{}\",\"port\":23456}}\r\n", digit.repeat(64));
        Key::read(text.as_bytes()).unwrap()
    }

    #[test]
    fn format_1_opens_and_others_are_explained_without_being_quoted() {
        assert_eq!((sample("1").secret, sample("1").port()), ([0x11; 32], 23456));
        let refusal = |text: &str| Key::read(text.as_bytes()).err().unwrap().to_string();
        assert!(refusal(r#"{"format":2}"#).contains("format 2"));
        let said = refusal(r#"{"format":1,"key":"secret","port":"secret"}"#);
        assert!(said.contains("no key") && !said.contains("secret"), "{said}");
    }

    #[test]
    fn a_new_file_is_private_and_an_open_one_is_refused() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("key");
        assert!(Key::load_from(&path).unwrap().is_none());
        Key::create(&path).unwrap();
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
        assert!(STANDING_PORTS.contains(&Key::load_from(&path).unwrap().unwrap().port()));
        assert!(Key::create(&path).is_err());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        assert!(Key::load_from(&path).err().unwrap().to_string().contains("chmod 600"));
    }
}

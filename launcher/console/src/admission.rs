//! Which requests are answered. Whoever is admitted can run programs as the user.

use std::io;

use constant_time_eq::constant_time_eq;

/// The secret in the console's address.
pub struct Token(String);

impl Token {
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(io::Error::other)?;
        Ok(Self(format!("{:032x}", u128::from_ne_bytes(bytes))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Judges a request by its token and its `Host` and `Origin` headers. The error is the reason.
    pub fn admit(
        &self,
        token: &str,
        host: &[u8],
        origin: Option<&[u8]>,
    ) -> Result<(), &'static str> {
        if !is_loopback(host) {
            return Err("The console answers only as localhost. Reach it through an ssh tunnel.");
        }
        if origin.is_some_and(|origin| origin.strip_prefix(b"http://") != Some(host)) {
            return Err("The console does not answer other sites' pages.");
        }
        if !constant_time_eq(token.as_bytes(), self.0.as_bytes()) {
            return Err("Open the whole address that `sng mp` printed, with its token.");
        }
        Ok(())
    }
}

/// On any port, since a tunnel may have another. A name that merely resolves to loopback may be a
/// stranger's, and is refused.
fn is_loopback(host: &[u8]) -> bool {
    let is_port = |rest: &[u8]| match rest {
        [b':', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        rest => rest.is_empty(),
    };
    let host = host.to_ascii_lowercase();
    let names = ["localhost", "127.0.0.1", "[::1]"];
    names.iter().any(|name| host.strip_prefix(name.as_bytes()).is_some_and(is_port))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(token: &str, host: &str, origin: Option<&str>) -> bool {
        Token("secret".into()).admit(token, host.as_bytes(), origin.map(str::as_bytes)).is_ok()
    }

    #[test]
    fn loopback_is_admitted_on_any_port() {
        for host in ["localhost", "LocalHost:80", "127.0.0.1:9000", "[::1]:1"] {
            assert!(admits("secret", host, None), "{host}");
            assert!(admits("secret", host, Some(&format!("http://{host}"))), "{host}");
        }
    }

    #[test]
    fn a_wrong_token_host_or_origin_is_refused() {
        for token in ["", "secre", "secrets", "SECRET"] {
            assert!(!admits(token, "localhost", None), "{token}");
        }
        for host in ["", "a.test", "localhost.a.test", "127.0.0.10", "localhost:80@a.test"] {
            assert!(!admits("secret", host, None), "{host}");
        }
        for origin in ["", "null", "http://a.test", "http://localhost:81", "https://localhost:80"] {
            assert!(!admits("secret", "localhost:80", Some(origin)), "{origin}");
        }
    }
}

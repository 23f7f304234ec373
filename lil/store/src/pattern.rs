//! Wildcard patterns: `*` is any run of bytes, `?` is one byte, and the whole name must match.

/// Whether `pattern` covers `name`. The time is at most the product of their lengths.
pub fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let (mut in_pattern, mut in_name) = (0, 0);
    // Only the latest star ever needs to take more: where to resume in each, if it does.
    let mut retry = None;
    while in_name < name.len() {
        match pattern.get(in_pattern) {
            Some(b'*') if in_pattern + 1 == pattern.len() => return true,
            Some(b'*') => {
                in_pattern += 1;
                retry = Some((in_pattern, in_name + 1));
            }
            Some(&byte) if byte == b'?' || byte == name[in_name] => {
                in_pattern += 1;
                in_name += 1;
            }
            _ => {
                let Some(resume) = retry else { return false };
                (in_pattern, in_name) = resume;
                retry = Some((in_pattern, in_name + 1));
            }
        }
    }
    pattern[in_pattern..].iter().all(|&byte| byte == b'*')
}

fn is_wildcard(byte: &u8) -> bool {
    matches!(byte, b'*' | b'?')
}

/// Whether the pattern matches one name only.
pub fn is_exact(pattern: &[u8]) -> bool {
    !pattern.iter().any(is_wildcard)
}

/// The bytes that every match starts with, and those that it ends with.
pub(crate) fn fixed_ends(pattern: &[u8]) -> (&[u8], &[u8]) {
    let mut runs = pattern.split(is_wildcard);
    (runs.next().unwrap_or_default(), runs.next_back().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn naive(pattern: &[u8], name: &[u8]) -> bool {
        match (pattern, name) {
            ([], _) => name.is_empty(),
            ([b'*', rest @ ..], _) => (0..=name.len()).any(|skip| naive(rest, &name[skip..])),
            ([want, rest @ ..], [have, tail @ ..]) => {
                (*want == b'?' || want == have) && naive(rest, tail)
            }
            (_, []) => false,
        }
    }

    fn word(random: &mut fastrand::Rng, letters: &[u8], longest: usize) -> Vec<u8> {
        (0..random.usize(..=longest)).map(|_| *random.choice(letters).unwrap()).collect()
    }

    #[test]
    fn agrees_with_a_naive_matcher() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut hits = 0;
        for _ in 0..100_000 {
            let (pattern, name) = (word(&mut random, b"ab*?", 6), word(&mut random, b"aab*", 7));
            let expected = naive(&pattern, &name);
            assert_eq!(
                matches(&pattern, &name),
                expected,
                "{} on {}",
                pattern.escape_ascii(),
                name.escape_ascii()
            );
            let (prefix, suffix) = fixed_ends(&pattern);
            assert!(!expected || name.starts_with(prefix) && name.ends_with(suffix));
            hits += usize::from(expected);
        }
        assert!(hits > 10_000);
    }

    #[test]
    fn a_star_is_a_wildcard_even_opposite_a_star() {
        assert!(matches(b"s*", b"s*x"));
        assert!(matches(b"state*", b"state*"));
        assert!(matches(b"E(w7*", b"E(w7 12)"));
        assert!(!matches(b"a\\*", b"a*"));
    }

    #[test]
    fn many_stars_do_not_take_exponential_time() {
        let pattern = [&b"*a".repeat(63)[..], b"b"].concat();
        assert!(!matches(&pattern, &[b'a'; 127]));
    }
}

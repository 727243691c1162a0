//! Which names hold secrets.

/// A name that ends in one of these holds a secret: `DB_PASSWORD`, `clientSecret`, `PGPASSWORD`.
const ENDINGS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "authorization",
    "apikey",
    "cookie",
];
/// The same, but only as a word of their own: `DB_PASS`, and not `bypass`.
const WORDS: &[&str] = &["pass", "pwd", "pw", "auth"];
/// What makes a `key` a secret: `API_KEY`, and not `partition_key`.
const KEY_KINDS: &[&str] = &[
    "access",
    "account",
    "api",
    "app",
    "auth",
    "client",
    "encryption",
    "hmac",
    "jwt",
    "licence",
    "license",
    "master",
    "private",
    "secret",
    "session",
    "shared",
    "sign",
    "signing",
    "ssh",
    "keystore",
    "tls",
];
/// Last words that leave a secret a secret: `PASSWORD_2`, `client-key-data`, `SECRET_KEY_BASE`.
const QUALIFIERS: &[&str] = &[
    "b64", "base", "base64", "data", "dev", "hash", "hex", "new", "old", "pem", "prod", "raw", "staging",
    "string", "value",
];
/// Tokens that page through a list.
const CURSORS: &[&str] = &["page", "next", "continuation", "continue"];

pub(super) fn is_secret(name: &str) -> bool {
    let among = |word: &str, list: &[&str]| list.iter().any(|listed| word.eq_ignore_ascii_case(listed));
    let mut words = words_from_the_end(name).skip_while(|word| among(word, QUALIFIERS));
    let Some(last) = words.next() else { return false };
    let ends_with = |ending: &&str| {
        let start = last.len().checked_sub(ending.len());
        start.is_some_and(|start| last[start..].eq_ignore_ascii_case(ending))
    };
    if last.eq_ignore_ascii_case("key") {
        return words.next().is_some_and(|kind| among(kind, KEY_KINDS));
    }
    if ENDINGS.iter().any(ends_with) {
        return !words.next().is_some_and(|word| among(word, CURSORS));
    }
    // Alone, `PWD` is the working folder, and `pass` and `auth` are prose.
    (among(last, WORDS) && words.next().is_some())
        || (last.len() > 3 && ends_with(&"key") && among(&last[..last.len() - 3], KEY_KINDS))
}

/// Splits at anything that is not an ASCII letter, and before the humps of camelCase.
fn words_from_the_end(name: &str) -> impl Iterator<Item = &str> {
    name.rsplit(|letter: char| !letter.is_ascii_alphanumeric()).flat_map(|part| {
        let mut rest =
            if part.ends_with("64") { part } else { part.trim_end_matches(|c: char| c.is_ascii_digit()) };
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let is_hump = |at: &usize| bytes[*at].is_ascii_uppercase() && !bytes[at - 1].is_ascii_uppercase();
            let (before, word) = rest.split_at((1..bytes.len()).rev().find(is_hump).unwrap_or(0));
            rest = before;
            (!word.is_empty()).then_some(word)
        })
    })
}

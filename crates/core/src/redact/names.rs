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
    "requirepass",
    "masterauth",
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

/// Last words that make a name be about a password, and not hold one: `PASSWORD_FILE`.
const ABOUT: &[&str] = &[
    "age",
    "algorithm",
    "authentication",
    "count",
    "enabled",
    "encoder",
    "encryption",
    "env",
    "error",
    "expiry",
    "field",
    "file",
    "id",
    "key",
    "length",
    "location",
    "method",
    "mode",
    "name",
    "path",
    "policy",
    "ref",
    "required",
    "reset",
    "rounds",
    "service",
    "timeout",
    "ttl",
    "type",
    "url",
];
/// What makes a `KEY` no secret. In a variable's name, any other word is taken to be a vendor's: `STRIPE_KEY`.
const PLAIN_KEYS: &[&str] = &[
    "cache",
    "config",
    "foreign",
    "group",
    "idempotency",
    "label",
    "lock",
    "message",
    "object",
    "partition",
    "primary",
    "pub",
    "public",
    "redis",
    "routing",
    "shard",
    "sort",
    "topology",
];
/// A `secret` after one of these is the name of a Kubernetes Secret.
const REFERENCES: &[&str] = &["existing", "pull", "tls"];

pub(super) fn is_secret(name: &str) -> bool {
    let among = |word: &str, list: &[&str]| list.iter().any(|listed| word.eq_ignore_ascii_case(listed));
    let mut words = words_from_the_end(name).skip_while(|word| among(word, QUALIFIERS));
    let Some(last) = words.next() else { return false };
    let before = words.next().unwrap_or_default();
    let ends_with = |ending: &&str| {
        let start = last.len().checked_sub(ending.len());
        start.is_some_and(|start| last[start..].eq_ignore_ascii_case(ending))
    };
    if last.eq_ignore_ascii_case("key") {
        return among(before, KEY_KINDS)
            || (name.ends_with("_KEY") && !among(before, PLAIN_KEYS) && !among(before, &["password"]));
    }
    if ENDINGS.iter().any(ends_with) {
        return !among(before, if last.eq_ignore_ascii_case("secret") { REFERENCES } else { CURSORS });
    }
    // Alone, `PWD` is the working folder, and `pass` and `auth` are prose.
    (among(last, WORDS) && !before.is_empty())
        || (last.len() > 3 && ends_with(&"key") && among(&last[..last.len() - 3], KEY_KINDS))
        || (among(before, &["password"]) && !among(last, ABOUT) && !name.contains('-'))
        || name.ends_with("auth.user.info")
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

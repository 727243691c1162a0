//! A seeded fuzzer that mutates examples. It is not guided by coverage.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const AWKWARD: &[&str] = &[
    "",
    " ",
    "\n",
    "\r\n",
    "\0",
    "\u{1b}[",
    "é",
    "İ",
    "🔥",
    "\u{feff}",
    "\u{2028}",
    "\"",
    "'",
    "`",
    "```",
    "\\",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "<",
    ">",
    "|",
    ",",
    ":",
    "=",
    "-",
    "/",
    "#",
    "*",
    "@",
    "null",
    "[]",
    "{}",
    "0",
    "-1",
    "1e999",
    "9223372036854775807",
    "99999999999999999999",
];

/// Gives `check` mutations of `examples`: 300 of them, or `FUZZ_ROUNDS`. The one that it panics on is printed.
#[expect(clippy::print_stderr, reason = "the failing input is what the reader needs")]
pub fn fuzz(examples: &[&str], mut check: impl FnMut(&str)) {
    let rounds =
        std::env::var_os("FUZZ_ROUNDS").map_or(300, |rounds| rounds.to_str().unwrap().parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..rounds {
        let mut text = (*random.choice(examples).unwrap()).to_owned();
        for _ in 0..random.usize(..5) {
            let other = *random.choice(examples).unwrap();
            let (own, theirs) = (stretch(&text, &mut random), stretch(other, &mut random));
            let replacement = match random.u8(..4) {
                0 => other[theirs].to_owned(),
                1 => text[own.clone()].repeat(random.usize(2..40)),
                _ => (*random.choice(AWKWARD).unwrap()).to_owned(),
            };
            text.replace_range(own, &replacement);
        }
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| check(&text))) {
            eprintln!("the input was {text:?}");
            resume_unwind(panic);
        }
    }
}

fn stretch(text: &str, random: &mut fastrand::Rng) -> std::ops::Range<usize> {
    let start = text.floor_char_boundary(random.usize(..=text.len()));
    let longest = *random.choice(&[0, 1, 4, 24]).unwrap();
    start..text.floor_char_boundary(start + random.usize(..=longest))
}

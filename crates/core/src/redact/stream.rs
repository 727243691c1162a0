//! Redacts text that arrives in pieces, where a secret may straddle two.

/// Past this length a line is held until it ends, so that it is not scanned again for every word.
const LONG_LINE: usize = 4096;

#[derive(Default)]
pub struct Stream {
    /// The current line, or several while a private key is open.
    held: String,
    /// How much of the redacted form of `held` has been given out.
    given: usize,
}

impl Stream {
    /// Takes a piece, and gives the text that is now safe to show.
    pub fn push(&mut self, piece: &str) -> String {
        let mut safe = String::new();
        for part in piece.split_inclusive('\n') {
            self.held.push_str(part);
            if part.ends_with('\n') && !self.is_inside_a_key() {
                safe.push_str(&self.finish());
            }
        }
        if piece.contains(' ') && self.held.len() < LONG_LINE && !self.held.contains("-----BEGIN") {
            safe.push_str(&self.give(self.held.rfind(' ').map_or(0, |space| space + 1)));
        }
        safe
    }

    /// Gives whatever is still held.
    pub fn finish(&mut self) -> String {
        let rest = self.give(self.held.len());
        *self = Self::default();
        rest
    }

    fn is_inside_a_key(&self) -> bool {
        self.held.rfind("-----BEGIN").is_some_and(|begin| !self.held[begin..].contains("-----END"))
    }

    fn give(&mut self, end: usize) -> String {
        let redacted = super::text(&self.held[..end]);
        let fresh = redacted[redacted.ceil_char_boundary(self.given)..].to_owned();
        self.given = self.given.max(redacted.len());
        fresh
    }
}

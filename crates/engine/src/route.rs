//! Chooses, without a model, whose tools a turn starts with.

use std::collections::{BTreeSet, HashMap};

use orrery_core::{Provenance, Specialist};

/// More tools than this cost more in tokens and wrong picks than a delegation does.
const MOST_TOOLS: usize = 64;
/// Words of tools' names that say nothing of their system.
const VERBS: &[&str] = &[
    "get", "list", "describe", "create", "delete", "update", "set", "status", "info", "health", "change",
    "recent", "find", "search", "read", "fetch", "query", "show", "add", "run",
];

/// The words of a description that count. Shorter ones are mostly grammar.
const TELLING_LETTERS: usize = 5;

pub(crate) struct Ranker {
    /// For each word, the built-in specialists that it points to.
    index: HashMap<String, BTreeSet<usize>>,
    /// Added specialists may have thousands of words between them, so one shared word is no clue.
    added: Vec<Clues>,
}

struct Clues {
    position: usize,
    /// Its name and its tools' names, of which a message must have all the words of one.
    phrases: Vec<Vec<String>>,
    /// Of which a message must have two.
    description: BTreeSet<String>,
}

impl Clues {
    fn new(position: usize, specialist: &Specialist, verbs: &BTreeSet<String>) -> Self {
        // A composed agent's tools point to their owners already.
        let tools = specialist.tools.iter().filter(|_| specialist.source != Provenance::Declarative);
        let tools = tools.map(|tool| tool.name().strip_prefix(&specialist.name).unwrap_or(tool.name()));
        let phrases = tools.map(|name| words(name).filter(|word| !verbs.contains(word)).collect::<Vec<_>>());
        let phrases = phrases.chain([words(&specialist.name).collect()]).filter(|phrase| !phrase.is_empty());
        let description = words(&specialist.description).filter(|word| word.len() >= TELLING_LETTERS);
        Self { position, phrases: phrases.collect(), description: description.collect() }
    }

    fn are_in(&self, said: &BTreeSet<String>) -> bool {
        self.phrases.iter().any(|phrase| phrase.iter().all(|word| said.contains(word)))
            || self.description.intersection(said).count() > 1
    }
}

impl Ranker {
    pub(crate) fn new(specialists: &[Specialist]) -> Self {
        let mut index: HashMap<String, BTreeSet<usize>> = HashMap::new();
        let (verbs, mut added) = (VERBS.iter().flat_map(|verb| words(verb)).collect(), Vec::new());
        for (position, specialist) in specialists.iter().enumerate() {
            if specialist.source != Provenance::Builtin {
                added.push(Clues::new(position, specialist, &verbs));
                continue;
            }
            let names = [&specialist.name, &specialist.title]
                .into_iter()
                .chain(&specialist.keywords)
                .map(String::as_str);
            for word in names.chain(specialist.tools.iter().map(|tool| tool.name())).flat_map(words) {
                index.entry(word).or_default().insert(position);
            }
        }
        index.retain(|word, _| !verbs.contains(word));
        Self { index, added }
    }

    /// The specialists to offer, in catalog order: those that the message points to, and those whose tools
    /// the conversation has `used`. With no clue at all, as many built-in ones as fit.
    pub(crate) fn offer<'a>(
        &self,
        specialists: &'a [Specialist],
        message: &str,
        used: &[&str],
    ) -> Vec<&'a Specialist> {
        let mut scores = vec![0.0; specialists.len()];
        let said: BTreeSet<_> = words(message).collect();
        for clues in &self.added {
            scores[clues.position] = if clues.are_in(&said) { 1.0 } else { f64::NEG_INFINITY };
        }
        for pointed in said.iter().filter_map(|word| self.index.get(word)) {
            pointed.iter().for_each(|position| scores[*position] += 1.0 / (pointed.len() as f64).powi(2));
        }
        // A word that several share counts only when no word is one specialist's own.
        let enough = scores.iter().copied().fold(0.0, f64::max).min(1.0);
        let is_used = |specialist: &Specialist| {
            let owns =
                |name| specialist.source != Provenance::Declarative && specialist.tools.get(name).is_some();
            used.iter().any(|name| *name == specialist.name || owns(name))
        };
        let mut ranked: Vec<_> = (0..specialists.len())
            .filter(|at| {
                is_used(&specialists[*at]) || (scores[*at] >= enough && (enough > 0.0 || used.is_empty()))
            })
            .collect();
        ranked.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));

        // The best one is offered however large it is.
        let mut room = MOST_TOOLS.max(ranked.first().map_or(0, |at| specialists[*at].tools.iter().len()));
        ranked.retain(|at| {
            room.checked_sub(specialists[*at].tools.iter().len()).inspect(|left| room = *left).is_some()
        });
        ranked.sort_unstable();
        ranked.into_iter().map(|at| &specialists[at]).collect()
    }
}

/// Lower-case words, with plurals made singular.
fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| word.len() > 1);
    words.map(|word| {
        let word = word.to_lowercase();
        word.strip_suffix('s').filter(|stem| stem.len() > 2).map_or_else(|| word.clone(), Into::into)
    })
}

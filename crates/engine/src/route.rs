//! Chooses, without a model, whose tools a turn starts with.

use std::collections::{BTreeSet, HashMap};

use orrery_core::Specialist;

/// More tools than this cost more in tokens and wrong picks than a delegation does.
const MOST_TOOLS: usize = 64;
/// Words of tools' names that say nothing of their system.
const VERBS: &[&str] = &[
    "get", "list", "describe", "create", "delete", "update", "set", "status", "info", "health", "change",
    "recent",
];

/// For each word, the specialists that it points to.
pub(crate) struct Ranker(HashMap<String, BTreeSet<usize>>);

impl Ranker {
    pub(crate) fn new(specialists: &[Specialist]) -> Self {
        let mut index: HashMap<String, BTreeSet<usize>> = HashMap::new();
        for (position, specialist) in specialists.iter().enumerate() {
            let names = [&specialist.name, &specialist.title]
                .into_iter()
                .chain(&specialist.keywords)
                .map(String::as_str);
            for word in names.chain(specialist.tools.iter().map(|tool| tool.name())).flat_map(words) {
                index.entry(word).or_default().insert(position);
            }
        }
        index.retain(|word, _| !VERBS.iter().flat_map(|verb| words(verb)).any(|verb| verb == *word));
        Self(index)
    }

    /// The specialists to offer, in catalog order: those that the message points to, and those whose tools
    /// the conversation has `used`. With no clue at all, as many as fit.
    pub(crate) fn offer<'a>(
        &self,
        specialists: &'a [Specialist],
        message: &str,
        used: &[&str],
    ) -> Vec<&'a Specialist> {
        let mut scores = vec![0.0; specialists.len()];
        for pointed in words(message).collect::<BTreeSet<_>>().iter().filter_map(|word| self.0.get(word)) {
            pointed.iter().for_each(|position| scores[*position] += 1.0 / (pointed.len() as f64).powi(2));
        }
        // A word that several share counts only when no word is one specialist's own.
        let enough = scores.iter().copied().fold(0.0, f64::max).min(1.0);
        let is_used = |specialist: &Specialist| {
            used.iter().any(|name| *name == specialist.name || specialist.tools.get(name).is_some())
        };
        let mut ranked: Vec<_> = (0..specialists.len())
            .filter(|at| {
                is_used(&specialists[*at]) || (scores[*at] >= enough && (enough > 0.0 || used.is_empty()))
            })
            .collect();
        ranked.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));

        let mut room = MOST_TOOLS;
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

//! The names of files. A creation, removal or renaming may be undone until its folder is synced.

use std::collections::{BTreeMap, BTreeSet};

use super::dice::Dice;

/// Which file each name stands for: now, and as far as is durable.
#[derive(Debug)]
pub(crate) struct Names<Name, File> {
    pub current: BTreeMap<Name, File>,
    durable: BTreeMap<Name, File>,
    /// The groups of names that unsynced renamings have tied together, to land or be lost as one.
    renamed: Vec<Vec<Name>>,
    /// The names that may differ between the two.
    unsynced: BTreeSet<Name>,
}

impl<Name: Clone + Ord, File: Clone> Default for Names<Name, File> {
    fn default() -> Self {
        Self::new(BTreeMap::new())
    }
}

impl<Name: Clone + Ord, File: Clone> Names<Name, File> {
    /// All of them durable.
    pub fn new(files: BTreeMap<Name, File>) -> Self {
        let (renamed, unsynced) = Default::default();
        Self { durable: files.clone(), current: files, renamed, unsynced }
    }

    pub fn durable(&self) -> &BTreeMap<Name, File> {
        &self.durable
    }

    pub fn is_synced(&self, name: &Name) -> bool {
        !self.unsynced.contains(name)
    }

    pub fn insert(&mut self, name: Name, file: File) {
        self.unsynced.insert(name.clone());
        self.current.insert(name, file);
    }

    pub fn remove(&mut self, name: Name) -> Option<File> {
        let file = self.current.remove(&name)?;
        self.unsynced.insert(name);
        Some(file)
    }

    /// Moves files to other names all at once, in place of any that had them.
    pub fn rename(&mut self, moves: Vec<(Name, Name)>) {
        let mut group = Vec::new();
        for (from, to) in moves {
            if let Some(file) = self.remove(from.clone()) {
                self.insert(to.clone(), file);
                group.extend([from, to]);
            }
        }
        let tied = self.renamed.extract_if(.., |other| other.iter().any(|it| group.contains(it)));
        let tied = Vec::from_iter(tied.flatten());
        group.extend(tied);
        group.sort_unstable();
        group.dedup();
        self.renamed.push(group);
    }

    /// Makes the names of one folder durable, and with them those that they are tied to.
    pub fn sync(&mut self, is_in_folder: impl Fn(&Name) -> bool) {
        let tied = self.renamed.extract_if(.., |group| group.iter().any(&is_in_folder)).flatten();
        let names =
            Vec::from_iter(tied.chain(self.unsynced.iter().filter(|it| is_in_folder(it)).cloned()));
        for name in names {
            self.unsynced.remove(&name);
            match self.current.get(&name) {
                Some(file) => self.durable.insert(name, file.clone()),
                None => self.durable.remove(&name),
            };
        }
    }

    /// What power loss leaves: each name that is left, with what `survivor` makes of its file.
    pub fn survivors<T>(
        &self,
        dice: &mut Dice,
        mut survivor: impl FnMut(&File, &mut Dice) -> T,
    ) -> Vec<(Name, T)> {
        let mut fates = BTreeMap::new();
        let mut survive = |name: &Name| {
            let (own, group) =
                (dice.below(2), self.renamed.iter().position(|it| it.contains(name)));
            let fate = group.map_or(own, |group| *fates.entry(group).or_insert(own));
            let file = [&self.durable, &self.current][fate].get(name)?;
            Some((name.clone(), survivor(file, dice)))
        };
        let names = BTreeSet::from_iter(self.current.keys().chain(self.durable.keys()));
        names.into_iter().filter_map(&mut survive).collect()
    }
}

//! The constants that a game has registered, by key and by address.

use std::any::{Any, TypeId, type_name};

use foldhash::HashMap;

/// A shared reference to a constant.
pub(crate) trait Pointer: Clone + Send + Sync + 'static {
    /// Where the constant lies, and its size.
    fn place(&self) -> (usize, usize);
    /// Whether one that lies elsewhere is the same constant.
    fn is_copy_of(&self, other: &Self) -> bool;
}

struct Entry {
    key: Box<str>,
    place: (usize, usize),
    /// Values without a size share their addresses, so a comparison decides if they have one.
    is_known_by_place: bool,
    pointer: Box<dyn Any + Send + Sync>,
}

#[derive(Default)]
struct OfType {
    name: &'static str,
    /// Sorted by key once the table is finished.
    entries: Vec<Entry>,
    by_key: HashMap<Box<str>, usize>,
    by_place: HashMap<(usize, usize), usize>,
}

#[derive(Default)]
pub(crate) struct ConstantTable(HashMap<TypeId, OfType>);

impl ConstantTable {
    pub fn add<P: Pointer>(&mut self, constants: impl Iterator<Item = (String, P)>) {
        let of_type = self.0.entry(TypeId::of::<P>()).or_default();
        of_type.name = type_name::<P>();
        of_type.entries.extend(constants.map(|(key, pointer)| Entry {
            key: key.into(),
            place: pointer.place(),
            is_known_by_place: pointer.place().1 > 0 || !pointer.is_copy_of(&pointer),
            pointer: Box::new(pointer),
        }));
    }

    pub fn merge(&mut self, other: Self) {
        for (id, other) in other.0 {
            let of_type = self.0.entry(id).or_default();
            of_type.name = other.name;
            of_type.entries.extend(other.entries);
        }
    }

    /// Fails with the type and two keys, equal or not, that do not name constants one to one.
    pub fn finish(&mut self) -> Result<(), (&'static str, [String; 2])> {
        for OfType { name, entries, by_key, by_place } in self.0.values_mut() {
            entries.sort_by(|a, b| a.key.cmp(&b.key));
            entries.dedup_by(|a, b| a.key == b.key && a.place == b.place);
            for (position, Entry { key, place, is_known_by_place, .. }) in
                entries.iter().enumerate()
            {
                let first = by_key.insert(key.clone(), position);
                let placed = is_known_by_place.then(|| by_place.insert(*place, position));
                if let Some(first) = first.or(placed.flatten()) {
                    return Err((name, [&entries[first].key, key].map(|key| key.to_string())));
                }
            }
        }
        Ok(())
    }

    pub fn has_type(&self, id: TypeId) -> bool {
        self.0.contains_key(&id)
    }

    pub fn get<P: Pointer>(&self, key: &str) -> Option<&P> {
        let of_type = self.0.get(&TypeId::of::<P>())?;
        of_type.entries[*of_type.by_key.get(key)?].pointer.downcast_ref()
    }

    pub fn key_of<P: Pointer>(&self, pointer: &P) -> Option<&str> {
        let OfType { entries, by_place, .. } = self.0.get(&TypeId::of::<P>())?;
        let is_original = |entry: &&Entry| {
            entry.pointer.downcast_ref().is_some_and(|other| pointer.is_copy_of(other))
        };
        let placed = by_place.get(&pointer.place()).map(|position| &entries[*position]);
        placed.or_else(|| entries.iter().find(is_original)).map(|entry| &*entry.key)
    }
}

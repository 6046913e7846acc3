//! What describing a type has come across that its shapes do not tell.

use std::any::TypeId;

use super::{Shape, ShapeId};

#[derive(Clone, Copy)]
pub(crate) struct Noted {
    pub id: TypeId,
    pub name: &'static str,
    /// `None` if another type has described itself as this one.
    pub shape: Option<ShapeId>,
}

#[derive(Default)]
pub(crate) struct Notes {
    pub handles: Vec<Noted>,
    pub constants: Vec<Noted>,
    pub hash_maps: Vec<Noted>,
    /// For each type of map that is sorted when it is saved, the least that an entry takes.
    pub sorted_entries: Vec<usize>,
    /// The maps and sets that are saved in the order of `Ord`, each with the shape of its keys.
    pub ordered_keys: Vec<(&'static str, ShapeId)>,
}

impl Noted {
    /// The fields, such as `.spells.cooldowns`, by which it is reached from `root`. A type that lies
    /// in several places is searched only in the first.
    pub fn paths(&self, shapes: &[Shape], root: ShapeId) -> Vec<String> {
        let (mut paths, mut is_seen) = (Vec::new(), vec![false; shapes.len()]);
        let mut pending = vec![(root, String::new())];
        while let Some((shape, path)) = pending.pop() {
            if Some(shape) == self.shape {
                paths.push(path);
            } else if !std::mem::replace(&mut is_seen[shape.index()], true) {
                let below = |name: &str, shape| (shape, format!("{path}.{name}"));
                let children: Vec<_> = match &shapes[shape.index()] {
                    Shape::Struct(_, all) => {
                        all.iter().map(|it| below(&it.name, it.shape)).collect()
                    }
                    Shape::Enum(_, all) => {
                        all.iter().map(|it| below(&it.name, it.fields)).collect()
                    }
                    other => other.children().into_iter().map(|it| (it, path.clone())).collect(),
                };
                pending.extend(children.into_iter().rev());
            }
        }
        paths
    }
}

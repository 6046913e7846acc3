//! A scope's entities, grouped into the tables of a scoped snapshot.

use std::ops::Range;

use crate::PersistentId;
use crate::inspect::TypeIndex;

/// The entities of a scope, each with a handle `H` and its covered types.
pub(crate) struct Members<H> {
    members: Vec<Member<H>>,
    types: Vec<TypeIndex>,
}

pub(crate) struct Member<H> {
    pub id: PersistentId,
    pub handle: H,
    types: Range<usize>,
}

impl<H> Default for Members<H> {
    fn default() -> Self {
        Self { members: Vec::new(), types: Vec::new() }
    }
}

impl<H> Members<H> {
    pub fn clear(&mut self) {
        self.members.clear();
        self.types.clear();
    }

    /// `types` is sorted.
    pub fn push(
        &mut self,
        id: PersistentId,
        handle: H,
        types: impl Iterator<Item = TypeIndex> + Clone,
    ) {
        let previous = self.members.last().map(|member| member.types.clone());
        let shared =
            previous.filter(|range| types.clone().eq(self.types[range.clone()].iter().copied()));
        let types = shared.unwrap_or_else(|| {
            let start = self.types.len();
            self.types.extend(types);
            start..self.types.len()
        });
        self.members.push(Member { id, handle, types });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Member<H>> {
        self.members.iter()
    }

    /// By types and then by id, so that a scoped snapshot's bytes do not depend on the world's order.
    pub fn sort(&mut self) {
        self.members.sort_unstable_by_key(|member| (&self.types[member.types.clone()], member.id));
    }

    pub fn tables(&self) -> impl Iterator<Item = (&[TypeIndex], &[Member<H>])> {
        let types = |member: &Member<H>| &self.types[member.types.clone()];
        self.members
            .chunk_by(move |a, b| types(a) == types(b))
            .map(move |members| (types(&members[0]), members))
    }
}

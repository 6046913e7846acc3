//! Where a field lies in a value, as in `inventory.items[2].count`.

use std::fmt;

use super::Value;

#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    /// A type at the root; below it, a field or a variant.
    Name(&'a str),
    Index(usize),
    Key(Value<'a>),
    /// In an opaque value, a variant and a key.
    Member(&'a dyn fmt::Display),
    Label(&'a dyn fmt::Display),
}

/// A list on the stack, so that a walk pays for a path only when it prints one.
#[derive(Clone, Copy)]
pub(crate) struct Path<'a> {
    parent: Option<&'a Path<'a>>,
    step: Step<'a>,
}

impl<'a> Path<'a> {
    pub fn root(name: &'a str) -> Self {
        Self { parent: None, step: Step::Name(name) }
    }

    pub fn then(&'a self, step: Step<'a>) -> Self {
        Self { parent: Some(self), step }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(parent) = self.parent {
            parent.fmt(f)?;
        }
        match self.step {
            Step::Name(name) if self.parent.is_none() => f.write_str(name),
            Step::Name(name) => write!(f, ".{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(key) => write!(f, "[{key}]"),
            Step::Member(name) => write!(f, ".{name}"),
            Step::Label(key) => write!(f, "[{key}]"),
        }
    }
}

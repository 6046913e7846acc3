//! A checked table of shapes, with what follows from each.

mod display;

use std::collections::HashSet;
use std::ops::Index;

use crate::persist::sequence::LEN_SIZE;
use crate::persist::shape::{Scalar, Shape, ShapeId, tag_size};

const MAX_CELL_BYTES: u64 = 1 << 26;
/// Levels of structs, enums, arrays and options inside one cell.
const MAX_INLINE_DEPTH: u32 = 32;

#[derive(Debug)]
pub(crate) struct Shapes {
    shapes: Vec<Shape>,
    facts: Vec<Facts>,
    /// Whether they describe bytes in which large paged values are stubs.
    pub has_stubs: bool,
    /// The same shapes for such bytes, if any shape is paged.
    with_stubs: Option<Box<Self>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Facts {
    pub size: usize,
    pub has_tail: bool,
    /// Any bytes are a valid cell.
    pub is_unconstrained: bool,
    pub holds_ids: bool,
    pub holds_unhashed: bool,
    pub holds_paged: bool,
    /// The steps of one walk over a cell.
    steps: u64,
    depth: u32,
}

impl Shapes {
    /// The table may come from a file, so everything that a walk relies on is checked here.
    pub fn new(shapes: Vec<Shape>) -> Result<Self, &'static str> {
        let mut parents = vec![Vec::new(); shapes.len()];
        for (index, shape) in shapes.iter().enumerate() {
            check_alone(shape)?;
            for child in shape.children() {
                parents.get_mut(child.index()).ok_or("a shape refers to none")?.push(index);
            }
        }
        shapes.iter().try_for_each(|shape| check_children(shape, &shapes))?;

        let mut measured = vec![None; shapes.len()];
        let mut facts = (0..shapes.len())
            .map(|index| measure(&shapes, &mut measured, index, 0))
            .collect::<Result<Vec<_>, _>>()?;
        let is_id = |shape: &Shape| matches!(shape, Shape::Scalar(Scalar::Id));
        let is_unhashed = |shape: &Shape| {
            !shape.is_hashed()
                || matches!(shape, Shape::Struct(_, fields) if fields.iter().any(|f| !f.hashed))
        };
        mark_holders(&shapes, &parents, &mut facts, is_id, |facts| &mut facts.holds_ids);
        mark_holders(&shapes, &parents, &mut facts, is_unhashed, |facts| &mut facts.holds_unhashed);
        let is_paged = |shape: &Shape| matches!(shape, Shape::Paged(_));
        mark_holders(&shapes, &parents, &mut facts, is_paged, |facts| &mut facts.holds_paged);
        let is_unfit = |item: Facts| item.size == 0 || item.has_tail || item.holds_unhashed;
        if shapes.iter().any(|it| matches!(it, Shape::Paged(item) if is_unfit(facts[item.index()])))
        {
            return Err(
                "the items of a `Paged` need a fixed size that is not zero, and no `no_hash` part",
            );
        }
        let with_stubs = shapes.iter().any(is_paged).then(|| {
            let (shapes, facts) = (shapes.clone(), facts.clone());
            Box::new(Self { shapes, facts, has_stubs: true, with_stubs: None })
        });
        Ok(Self { shapes, facts, has_stubs: false, with_stubs })
    }

    pub fn with_stubs(&self) -> Option<&Self> {
        self.with_stubs.as_deref()
    }

    #[inline]
    pub fn facts(&self, id: ShapeId) -> &Facts {
        &self.facts[id.index()]
    }

    #[inline]
    pub fn size(&self, id: ShapeId) -> usize {
        self.facts(id).size
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.index()]
    }
}

fn check_alone(shape: &Shape) -> Result<(), &'static str> {
    let members: Vec<&str> = match shape {
        Shape::NonZero(scalar) if !scalar.is_integer() => {
            return Err("only integers can be non-zero");
        }
        Shape::Enum(_, variants) if !(1..=65_536).contains(&variants.len()) => {
            return Err("an enum needs 1 to 65,536 variants");
        }
        Shape::Enum(_, variants) => variants.iter().map(|variant| &*variant.name).collect(),
        Shape::Struct(_, fields) => fields.iter().map(|field| &*field.name).collect(),
        _ => return Ok(()),
    };
    let own_name = shape.definition().map(|definition| &*definition.name);
    if !members.iter().copied().chain(own_name).all(is_printable_name) {
        return Err("a name is over 256 bytes long or holds a control character");
    }
    if members.iter().collect::<HashSet<_>>().len() < members.len() {
        return Err("two fields or variants have one name");
    }
    Ok(())
}

fn check_children(shape: &Shape, shapes: &[Shape]) -> Result<(), &'static str> {
    let field_count = |id: ShapeId| match &shapes[id.index()] {
        Shape::Struct(_, fields) => Some(fields.len()),
        _ => None,
    };
    match shape {
        Shape::Map(entry) if field_count(*entry) != Some(2) => Err("a map's entry is not a pair"),
        Shape::Enum(_, variants) if variants.iter().any(|v| field_count(v.fields).is_none()) => {
            Err("a variant's fields are not a struct")
        }
        _ => Ok(()),
    }
}

fn measure(
    shapes: &[Shape],
    measured: &mut [Option<Facts>],
    index: usize,
    above: u32,
) -> Result<Facts, &'static str> {
    const TOO_DEEP: &str = "types lie more than 32 deep in one another without a box or collection";
    if let Some(facts) = measured[index] {
        return Ok(facts);
    }
    if above > MAX_INLINE_DEPTH {
        return Err(TOO_DEEP);
    }
    let shape = &shapes[index];
    let inline = match shape {
        Shape::Option(_) | Shape::Array { .. } | Shape::Struct(..) | Shape::Enum(..) => {
            shape.children()
        }
        _ => Vec::new(),
    };
    let parts = (inline.into_iter())
        .map(|child| measure(shapes, measured, child.index(), above + 1))
        .collect::<Result<Vec<_>, _>>()?;
    let sizes = parts.iter().map(|part| part.size as u64);
    let steps = parts.iter().map(|part| part.steps);
    let all_unconstrained = parts.iter().all(|part| part.is_unconstrained);

    let (size, steps, is_unconstrained) = match shape {
        Shape::Scalar(scalar) => {
            (scalar.size() as u64, 0, !matches!(scalar, Scalar::Bool | Scalar::Char))
        }
        Shape::NonZero(scalar) => (scalar.size() as u64, 0, false),
        Shape::Boxed(_) => (0, 0, false),
        Shape::Text { .. }
        | Shape::Opaque
        | Shape::List { .. }
        | Shape::Paged(_)
        | Shape::Set(_)
        | Shape::Map(_) => (LEN_SIZE as u64, 0, false),
        Shape::Option(_) => (1 + sizes.sum::<u64>(), steps.sum(), false),
        Shape::Array { len, .. } => {
            let len = u64::from(*len);
            (sizes.sum::<u64>() * len, steps.sum::<u64>() * len, all_unconstrained)
        }
        Shape::Struct(..) => (sizes.sum(), steps.sum(), all_unconstrained),
        Shape::Enum(_, variants) => {
            (tag_size(variants) as u64 + sizes.max().unwrap_or(0), steps.max().unwrap_or(0), false)
        }
    };
    if size > MAX_CELL_BYTES {
        return Err("a type is larger than 64 MiB: put its bulk in a Vec");
    }
    // Empty types cost no bytes, so without this a few bytes could stand for an endless walk.
    if steps > 16 * size + 256 {
        return Err("a type holds too many empty parts");
    }
    let depth = parts.iter().map(|part| part.depth + 1).max().unwrap_or(0);
    if depth > MAX_INLINE_DEPTH {
        return Err(TOO_DEEP);
    }
    let has_tail = match shape {
        Shape::Scalar(_) | Shape::NonZero(_) => false,
        Shape::Option(_) | Shape::Array { .. } | Shape::Struct(..) | Shape::Enum(..) => {
            parts.iter().any(|part| part.has_tail)
        }
        _ => true,
    };
    let facts = Facts {
        size: size as usize,
        has_tail,
        is_unconstrained,
        steps: steps + 1,
        depth,
        ..Facts::default()
    };
    measured[index] = Some(facts);
    Ok(facts)
}

/// Sets `flag` on every shape that is a `target` or holds one at any depth.
fn mark_holders(
    shapes: &[Shape],
    parents: &[Vec<usize>],
    facts: &mut [Facts],
    target: impl Fn(&Shape) -> bool,
    flag: impl Fn(&mut Facts) -> &mut bool,
) {
    let mut pending: Vec<usize> =
        (0..shapes.len()).filter(|index| target(&shapes[*index])).collect();
    while let Some(index) = pending.pop() {
        if !std::mem::replace(flag(&mut facts[index]), true) {
            pending.extend(&parents[index]);
        }
    }
}

/// Names appear in paths, errors and terminals, so they hold no control characters.
pub(crate) fn is_printable_name(name: &str) -> bool {
    let is_bidi_control = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    name.len() <= 256 && !name.chars().any(|c| c.is_control() || is_bidi_control(c))
}

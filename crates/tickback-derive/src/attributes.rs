//! Parsing of `#[persist(...)]`.

use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, DeriveInput, Expr, LitInt, LitStr, Path, Token, Type, parse_quote};

pub struct TypeOptions {
    pub name: String,
    pub former_names: Vec<String>,
    pub version: u32,
    pub hashed: bool,
    pub crate_path: Path,
    /// The foreign type that this one describes.
    pub remote: Option<Path>,
}

impl TypeOptions {
    pub fn parse(input: &DeriveInput) -> syn::Result<Self> {
        let (mut names, mut remote) = (Names::new(String::new()), None::<Path>);
        let mut is_named = false;
        let (mut version, mut hashed, mut crate_path) = (1, true, parse_quote!(::tickback));
        for_each_option(&input.attrs, |meta| {
            is_named |= meta.path.is_ident("name");
            if meta.path.is_ident("remote") {
                let value = meta.value()?;
                if value.peek(LitStr) {
                    return Err(value.error("`remote` takes a type: leave out the quotes"));
                }
                remote = Some(value.parse()?);
            } else if meta.path.is_ident("version") {
                version = meta.value()?.parse::<LitInt>()?.base10_parse()?;
            } else if meta.path.is_ident("no_hash") {
                hashed = false;
            } else if meta.path.is_ident("crate") {
                crate_path = meta.value()?.parse()?;
            } else if !names.accept(&meta)? {
                return Err(meta.error(
                    "a type takes `name`, `renamed_from`, `version`, `no_hash`, `remote` and `crate`",
                ));
            }
            Ok(())
        })?;
        let last = remote.as_ref().and_then(|path| path.segments.last());
        let ident = last.map_or(&input.ident, |segment| &segment.ident);
        let name = if is_named { names.current } else { ident.unraw().to_string() };
        Ok(Self { name, former_names: names.former, version, hashed, crate_path, remote })
    }
}

/// The saved name of a type, field or variant, and those it had in earlier builds.
pub struct Names {
    pub current: String,
    pub former: Vec<String>,
}

impl Names {
    fn new(current: String) -> Self {
        Self { current, former: Vec::new() }
    }

    pub fn of_variant(variant: &syn::Variant) -> syn::Result<Self> {
        let mut names = Self::new(variant.ident.unraw().to_string());
        for_each_option(&variant.attrs, |meta| match names.accept(&meta)? {
            true => Ok(()),
            false => Err(meta.error("a variant takes `name` and `renamed_from`")),
        })?;
        Ok(names)
    }

    fn accept(&mut self, meta: &ParseNestedMeta) -> syn::Result<bool> {
        if meta.path.is_ident("name") {
            self.current = meta.value()?.parse::<LitStr>()?.value();
        } else if meta.path.is_ident("renamed_from") {
            self.former.push(meta.value()?.parse::<LitStr>()?.value());
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

pub struct FieldOptions {
    pub names: Names,
    pub skip: bool,
    pub hashed: bool,
    pub default: Option<Expr>,
    pub codec: Option<Type>,
}

impl FieldOptions {
    pub fn parse(field: &syn::Field, position: usize) -> syn::Result<Self> {
        let name = field.ident.as_ref().map_or(position.to_string(), |id| id.unraw().to_string());
        let mut options =
            Self { names: Names::new(name), skip: false, hashed: true, default: None, codec: None };
        for_each_option(&field.attrs, |meta| {
            if meta.path.is_ident("skip") {
                options.skip = true;
            } else if meta.path.is_ident("no_hash") {
                options.hashed = false;
            } else if meta.path.is_ident("with") {
                options.codec = Some(meta.value()?.parse()?);
            } else if meta.path.is_ident("default") {
                options.default = Some(match meta.input.peek(Token![=]) {
                    true => meta.value()?.parse()?,
                    false => parse_quote!(::core::default::Default::default()),
                });
            } else if !options.names.accept(&meta)? {
                return Err(meta.error(
                    "a field takes `name`, `renamed_from`, `default`, `skip`, `no_hash` and `with`",
                ));
            }
            Ok(())
        })?;
        Ok(options)
    }
}

fn for_each_option(
    attributes: &[Attribute],
    mut visit: impl FnMut(ParseNestedMeta) -> syn::Result<()>,
) -> syn::Result<()> {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("persist"))
        .try_for_each(|attribute| attribute.parse_nested_meta(&mut visit))
}

//! Code for a list of fields, shared by structs and enum variants.
//!
//! The generated statements expect the bindings of [`Fields::pattern`], and `__cell` and `__tail`.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Error, Member, Type, WherePredicate, parse_quote};

use crate::attributes::FieldOptions;
use crate::subject::Subject;

pub struct Fields {
    saved: Vec<Field>,
    skipped: Vec<Field>,
}

struct Field {
    member: Member,
    binding: Ident,
    ty: Type,
    options: FieldOptions,
}

impl Field {
    fn other_binding(&self) -> Ident {
        format_ident!("{}_other", self.binding)
    }

    fn codec_type(&self) -> Type {
        self.options.codec.clone().unwrap_or_else(|| parse_quote!(__tb::Native))
    }

    /// The path in front of `::SIZE`, `::write` and the like.
    fn codec(&self) -> TokenStream {
        let ty = &self.ty;
        match &self.options.codec {
            Some(codec) => quote!(<#codec as __tb::Codec<#ty>>),
            None => quote!(<#ty as __tb::Persist>),
        }
    }
}

impl Fields {
    pub fn parse(fields: &syn::Fields) -> syn::Result<Self> {
        let mut parsed = Self { saved: Vec::new(), skipped: Vec::new() };
        for (position, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let options = FieldOptions::parse(field, position)?;
            let name = &options.names.current;
            if !options.skip && parsed.saved.iter().any(|f| f.options.names.current == *name) {
                return Err(Error::new_spanned(field, format!("two fields are saved as `{name}`")));
            }
            let list = if options.skip { &mut parsed.skipped } else { &mut parsed.saved };
            let binding = format_ident!("__field{position}");
            list.push(Field { member, binding, ty: field.ty.clone(), options });
        }
        Ok(parsed)
    }

    pub fn saves_parameter(&self, parameter: &Ident) -> bool {
        self.saved.iter().any(|field| {
            field.options.codec.is_none() && mentions(field.ty.to_token_stream(), parameter)
        })
    }

    /// What a generic type needs for its adapted and skipped fields.
    /// A codec that names one of `own_names` gets no bound, which would depend on itself.
    pub fn extra_bounds(&self, own_names: &[Ident]) -> Vec<WherePredicate> {
        let is_other =
            |codec: &&Type| !own_names.iter().any(|name| mentions(codec.to_token_stream(), name));
        let adapted = self.saved.iter().filter_map(|Field { ty, options, .. }| {
            options
                .codec
                .as_ref()
                .filter(is_other)
                .map(|codec| parse_quote!(#codec: __tb::Codec<#ty>))
        });
        let defaulted = self.skipped.iter().filter(|field| field.options.default.is_none());
        adapted
            .chain(defaulted.map(|Field { ty, .. }| parse_quote!(#ty: ::core::default::Default)))
            .collect()
    }

    pub fn pattern(&self) -> TokenStream {
        let fields =
            self.saved.iter().map(|Field { member, binding, .. }| quote!(#member: #binding));
        quote!({ #(#fields,)* .. })
    }

    /// Binds the fields of the value that [`key_order`](Self::key_order) compares with.
    pub fn other_pattern(&self) -> TokenStream {
        let fields = self.saved.iter().map(|field| {
            let (member, binding) = (&field.member, field.other_binding());
            quote!(#member: #binding)
        });
        quote!({ #(#fields,)* .. })
    }

    pub fn size(&self) -> TokenStream {
        let codecs = self.saved.iter().map(Field::codec);
        quote!(0 #(+ #codecs::SIZE)*)
    }

    pub fn has_tail(&self) -> TokenStream {
        let codecs = self.saved.iter().map(Field::codec);
        quote!(false #(|| #codecs::HAS_TAIL)*)
    }

    pub fn has_handle(&self) -> TokenStream {
        let codecs = self.saved.iter().map(Field::codec);
        quote!(false #(|| #codecs::HAS_HANDLE)*)
    }

    pub fn reuses(&self) -> TokenStream {
        let (codecs, skips) = (self.saved.iter().map(Field::codec), !self.skipped.is_empty());
        quote!(#skips #(|| #codecs::REUSES)*)
    }

    /// The constant `PLAIN`, unless a field is skipped.
    ///
    /// The deriving crate decides what every path and macro means, `::core` and `__tb` too. So the
    /// `unsafe` block holds only one call, which is Tickback's or else no business of ours, and
    /// field accesses, from which the compiler itself tells Tickback the fields' types. The pattern
    /// shows that they are all the fields, and that none is reached through `Deref`. The order
    /// of the fields can be faked, but that only garbles values.
    pub fn plain(&self, Subject { ty: whole, path, .. }: &Subject) -> Option<TokenStream> {
        if !self.skipped.is_empty() {
            return None;
        }
        let mut offset = quote!(0);
        let mut conditions = Vec::new();
        for Field { member, ty, .. } in &self.saved {
            conditions.push(quote!(::core::mem::offset_of!(#whole, #member) == #offset));
            offset = quote!(#offset + ::core::mem::size_of::<#ty>());
        }
        // Raw pointers, since a reference could be coerced to its `Deref` target.
        let pointers =
            tree(&self.saved, &|Field { member, .. }| quote!(&raw const __value.#member));
        let codecs = tree(&self.saved, &|field| field.codec_type().into_token_stream());
        let members = self.saved.iter().map(|field| &field.member);
        Some(quote! {
            const PLAIN: __tb::Plain<#whole> = {
                let __are_in_order = true #(&& #conditions)*;
                let __codecs = __tb::PhantomData::<#codecs>;
                // SAFETY: the closure points to each field of the struct once.
                unsafe {
                    <__tb::Plain<#whole>>::of_fields(__are_in_order, __codecs, |__value: &#whole| {
                        match *__value { #path { #(#members: _),* } => #pointers }
                    })
                }
            };
        })
    }

    pub fn describe(&self) -> TokenStream {
        let fields = self.saved.iter().map(|field| {
            let Field { ty, options, .. } = field;
            let (name, former, hashed) =
                (&options.names.current, &options.names.former, options.hashed);
            let codec = field.codec_type();
            let default = match &options.default {
                Some(value) => quote!(::core::option::Option::Some(#value)),
                None => quote!(::core::option::Option::None),
            };
            quote!(__shapes.field::<#ty, #codec>(#name, &[#(#former),*], #hashed, #default))
        });
        quote!(::std::vec![#(#fields),*])
    }

    pub fn tail_len(&self) -> TokenStream {
        let parts = self.saved.iter().map(|field| {
            let (codec, binding) = (field.codec(), &field.binding);
            quote!(#codec::tail_len(#binding)?)
        });
        quote!(::core::result::Result::Ok(0usize #(.saturating_add(#parts))*))
    }

    /// Leaves the unwritten rest of the cell in `__cell`.
    pub fn write(&self) -> TokenStream {
        self.for_each_cell(
            quote!(split_at_mut),
            |codec, binding| quote!(#codec::write(#binding, __part, __tail)?;),
        )
    }

    pub fn read(&self, constructor: TokenStream) -> TokenStream {
        let reads = self.for_each_cell(
            quote!(split_at),
            |codec, binding| quote!(let #binding = #codec::read(__part, __tail)?;),
        );
        let saved =
            self.saved.iter().map(|Field { member, binding, .. }| quote!(#member: #binding));
        // The type is named so that a remote field's is checked too.
        let skipped = self.skipped.iter().map(|Field { member, binding, ty, options }| {
            let default = quote!(::core::default::Default::default());
            let value = options.default.as_ref().map_or(default, ToTokens::to_token_stream);
            quote!(#member: { let #binding: #ty = #value; #binding })
        });
        quote! {
            #reads
            ::core::result::Result::Ok(#constructor { #(#saved,)* #(#skipped,)* })
        }
    }

    pub fn read_into(&self) -> TokenStream {
        let reads = self.for_each_cell(
            quote!(split_at),
            |codec, binding| quote!(#codec::read_into(#binding, __part, __tail)?;),
        );
        quote!(#reads ::core::result::Result::Ok(()))
    }

    pub fn matches(&self) -> TokenStream {
        let checks = self.for_each_cell(quote!(split_at), |codec, binding| {
            quote!(if !#codec::matches(#binding, __part, __tail) { return false; })
        });
        quote!(#checks true)
    }

    pub fn key_order(&self) -> TokenStream {
        let steps = self.saved.iter().map(|field| {
            let (codec, left, right) = (field.codec(), &field.binding, field.other_binding());
            quote! {
                let __order = #codec::key_order(#left, #right);
                if __order.is_ne() { return __order; }
            }
        });
        quote!(#(#steps)* __tb::Ordering::Equal)
    }

    fn for_each_cell(
        &self,
        split: TokenStream,
        statement: impl Fn(&TokenStream, &Ident) -> TokenStream,
    ) -> TokenStream {
        self.saved
            .iter()
            .map(|field| {
                let codec = field.codec();
                let statement = statement(&codec, &field.binding);
                quote!(let (__part, __cell) = __cell.#split(#codec::SIZE); #statement)
            })
            .collect()
    }
}

/// Pairs that form a balanced tree, so that a wide struct stays below the compiler's recursion limit.
fn tree(fields: &[Field], leaf: &dyn Fn(&Field) -> TokenStream) -> TokenStream {
    match fields {
        [] => quote!(()),
        [field] => leaf(field),
        _ => {
            let (left, right) = fields.split_at(fields.len() / 2);
            let (left, right) = (tree(left, leaf), tree(right, leaf));
            quote!((#left, #right))
        }
    }
}

fn mentions(tokens: TokenStream, parameter: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *parameter,
        TokenTree::Group(group) => mentions(group.stream(), parameter),
        _ => false,
    })
}

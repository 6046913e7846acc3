//! An enum's cell is the variant's index, then its fields, then zeros up to the widest variant.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;
use syn::{DataEnum, Error};

use crate::attributes::Names;
use crate::fields::Fields;
use crate::subject::{Methods, Subject};

struct Variant<'a> {
    ident: &'a Ident,
    names: Names,
    fields: Fields,
}

pub fn expand(
    subject: &Subject,
    ident: &Ident,
    data: &DataEnum,
) -> syn::Result<(TokenStream, Vec<Fields>)> {
    let Subject { ty, path, value, items, .. } = subject;
    let (tag, tag_size) = match data.variants.len() {
        1..=256 => (quote!(u8), 1usize),
        257..=65_536 => (quote!(u16), 2),
        _ => return Err(Error::new_spanned(ident, "a saved enum needs 1 to 65,536 variants")),
    };
    let mut variants: Vec<Variant> = Vec::new();
    for variant in &data.variants {
        let names = Names::of_variant(variant)?;
        if variants.iter().any(|earlier| earlier.names.current == names.current) {
            let message = format!("two variants are saved as `{}`", names.current);
            return Err(Error::new_spanned(variant, message));
        }
        variants.push(Variant {
            ident: &variant.ident,
            names,
            fields: Fields::parse(&variant.fields)?,
        });
    }

    let arms = |arm: &dyn Fn(TokenStream, Literal, &Variant) -> TokenStream| -> TokenStream {
        let arms = variants.iter().enumerate().map(|(index, variant)| {
            let (ident, pattern) = (variant.ident, variant.fields.pattern());
            arm(quote!(#path::#ident #pattern), Literal::usize_unsuffixed(index), variant)
        });
        arms.collect()
    };
    let read_tag = quote! {
        let __whole = __cell;
        let (__tag, __cell) = __cell.split_at(#tag_size);
        let __tag = <#tag>::from_le_bytes(__tb::array(__tag));
    };

    let described = arms(&|_, _, Variant { names: Names { current, former }, fields, .. }| {
        let fields = fields.describe();
        quote!({ let __fields = #fields; __shapes.variant(#current, &[#(#former),*], __fields) },)
    });
    let tail_len = arms(&|pattern, _, variant| {
        let body = variant.fields.tail_len();
        quote!(#pattern => #body,)
    });
    let write = arms(&|pattern, index, variant| {
        let body = variant.fields.write();
        quote!(#pattern => { #body __cell.fill(0); #index })
    });
    let read = arms(&|_, index, Variant { ident, fields, .. }| {
        let body = fields.read(quote!(#path::#ident));
        quote!(#index => { #body })
    });
    let read_into = arms(&|pattern, index, variant| {
        let body = variant.fields.read_into();
        quote!(#pattern if #items::REUSES && __tag == #index => { #body })
    });
    let matches = arms(&|pattern, index, variant| {
        let body = variant.fields.matches();
        quote!(#pattern if __tag == #index => { #body })
    });
    let index_of = arms(&|_, index, Variant { ident, .. }| quote!(#path::#ident { .. } => #index,));
    let key_order = arms(&|pattern, _, Variant { ident, fields, .. }| {
        let (other, body) = (fields.other_pattern(), fields.key_order());
        quote!((#pattern, #path::#ident #other) => { #body })
    });
    let shape = subject.shape(quote! {
        __tb::Description::of_enum(<Self as __tb::Persist>::LABEL, ::std::vec![#described])
    });
    let methods = subject.implement(Methods {
        tail_len: quote!(match #value { #tail_len }),
        write: quote! {
            let (__tag, __cell) = __cell.split_at_mut(#tag_size);
            let __index: #tag = match #value { #write };
            __tag.copy_from_slice(&__index.to_le_bytes());
            ::core::result::Result::Ok(())
        },
        read: quote! {
            #read_tag
            #[allow(unreachable_patterns)]
            match __tag { #read _ => ::core::result::Result::Err(__tb::no_such_variant()) }
        },
        read_into: quote! {
            #read_tag
            match #value {
                #read_into
                _ => {
                    *#value = #items::read(__whole, __tail)?;
                    ::core::result::Result::Ok(())
                }
            }
        },
        matches: quote!(#read_tag match #value { #matches _ => false }),
        key_order: quote! {
            let __index_of = |__value: &#ty| -> #tag { match __value { #index_of } };
            #[allow(unreachable_patterns)]
            match (__left, __right) {
                #key_order
                _ => __tb::Persist::key_order(&__index_of(__left), &__index_of(__right)),
            }
        },
    });

    let sizes = variants.iter().map(|variant| variant.fields.size());
    let tails = variants.iter().map(|variant| variant.fields.has_tail());
    let reuses = variants.iter().map(|variant| variant.fields.reuses());
    let handles = variants.iter().map(|variant| variant.fields.has_handle());
    let items = quote! {
        const SIZE: usize = #tag_size + __tb::largest(&[#(#sizes),*]);
        const HAS_TAIL: bool = false #(|| #tails)*;
        const REUSES: bool = false #(|| #reuses)*;
        const HAS_HANDLE: bool = false #(|| #handles)*;
        #shape
        #methods
    };
    Ok((items, variants.into_iter().map(|variant| variant.fields).collect()))
}

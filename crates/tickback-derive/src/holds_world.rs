//! A struct that holds the world: each other field is a resource.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Ident, Path, parse_quote};

use crate::attributes::FieldOptions;

fn marks_world(attribute: &Attribute) -> bool {
    attribute.path().is_ident("persist")
        && attribute.parse_args::<Ident>().is_ok_and(|option| option == "world")
}

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "only a struct can hold the world"));
    };
    let mut crate_path: Path = parse_quote!(::tickback);
    for attribute in input.attrs.iter().filter(|it| it.path().is_ident("persist")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("crate") {
                return Err(meta.error("a struct that holds the world takes only `crate`"));
            }
            crate_path = meta.value()?.parse()?;
            Ok(())
        })?;
    }

    let (mut world, mut saved, mut generics) = (None, Vec::new(), input.generics.clone());
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.push(parse_quote!(Self: 'static));
    for (position, (field, member)) in data.fields.iter().zip(data.fields.members()).enumerate() {
        let ty = &field.ty;
        if field.attrs.iter().any(marks_world) {
            if world.replace((member, ty)).is_some() {
                return Err(Error::new_spanned(field, "only one field can be the world"));
            }
            continue;
        }
        let FieldOptions { names, skip, hashed, default, codec, .. } =
            FieldOptions::parse(field, position)?;
        if skip {
            continue;
        }
        let (name, former) = (names.current, names.former);
        let codec = codec.map_or(quote_spanned!(ty.span()=> __tb::Native), |codec| quote!(#codec));
        if !input.generics.params.is_empty() {
            bounds.push(parse_quote!(#codec: __tb::Codec<#ty>));
            bounds.push(parse_quote!(#ty: ::core::marker::Send + ::core::marker::Sync));
        }
        let default = match default {
            Some(value) => quote!(::core::option::Option::Some(#value)),
            None => quote!(::core::option::Option::None),
        };
        saved.push(quote! {
            __tb::Field::<Self, __Binding>::new::<#ty, #codec>(
                #name,
                &[#(#former),*],
                #hashed,
                || #default,
                |__it| __tb::Values::new(::core::slice::from_ref(&__it.#member)),
                |__it| __tb::ValuesMut::new(::core::slice::from_mut(&mut __it.#member)),
            )
        });
    }
    let (member, world) = world.ok_or_else(|| {
        Error::new_spanned(
            &input.ident,
            "mark the field that is the world with `#[persist(world)]`",
        )
    })?;

    let (ident, (impl_generics, type_generics, where_clause)) =
        (&input.ident, generics.split_for_impl());
    Ok(quote! {
        const _: () = {
            use #crate_path::__private as __tb;

            #[automatically_derived]
            impl #impl_generics __tb::HoldsWorld for #ident #type_generics #where_clause {
                type World = #world;

                #[inline]
                fn world_of(__it: &Self) -> &#world { &__it.#member }
                #[inline]
                fn world_of_mut(__it: &mut Self) -> &mut #world { &mut __it.#member }
                fn saved_fields<__Binding>() -> ::std::vec::Vec<__tb::Field<Self, __Binding>> {
                    ::std::vec![#(#saved),*]
                }
            }
        };
    })
}

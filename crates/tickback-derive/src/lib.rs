//! Tickback's derive macros. Use them through the `tickback` crate, where the trait of the same name
//! has each one's options and an example.
//!
//! | derive | for |
//! |---|---|
//! | [`Persist`] | a component, a resource, an input, or any type inside one |
//! | [`HoldsWorld`] | the game's own struct, if it holds state beside the world |

mod attributes;
mod enums;
mod fields;
mod flags;
mod holds_world;
mod remote;
mod structs;
mod subject;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, parse_macro_input, parse_quote};

use attributes::TypeOptions;
use fields::Fields;
use subject::Subject;

/// Makes a struct or an enum savable. The `Persist` trait lists the `#[persist(...)]` options.
#[proc_macro_derive(Persist, attributes(persist))]
pub fn derive_persist(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a saved type must own its data: replace the borrow with an owned value",
        ));
    }
    let options = TypeOptions::parse(input)?;
    let (items, field_lists) = items_for(&Subject::own(), input)?;

    let mut generics = input.generics.clone();
    for parameter in input.generics.type_params().map(|parameter| &parameter.ident) {
        let saved = field_lists.iter().any(|fields| fields.saves_parameter(parameter));
        generics.make_where_clause().predicates.push(if saved {
            parse_quote!(#parameter: __tb::Persist)
        } else {
            parse_quote!(#parameter: 'static)
        });
    }
    if input.generics.type_params().next().is_some() {
        let own_names = [input.ident.clone(), format_ident!("Self")];
        let own_names = if options.remote.is_some() { &own_names[..] } else { &[] };
        let bounds = field_lists.iter().flat_map(|fields| fields.extra_bounds(own_names));
        generics.make_where_clause().predicates.extend(bounds);
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();

    let ident = &input.ident;
    let TypeOptions { name, former_names, version, hashed, crate_path, remote } = options;
    let codecs = match remote {
        Some(ty) => {
            remote::expand(input, &generics, &ty, items_for(&Subject::remote(&ty), input)?.0)
        }
        None => TokenStream::new(),
    };
    Ok(quote! {
        const _: () = {
            use #crate_path::__private as __tb;

            #[automatically_derived]
            impl #impl_generics __tb::Persist for #ident #type_generics #where_clause {
                const LABEL: __tb::Label = __tb::Label {
                    name: #name,
                    former_names: &[#(#former_names),*],
                    version: #version,
                    hashed: #hashed,
                };
                #items
            }

            #codecs
        };
    })
}

/// Makes a struct's fields state beside its world. The `HoldsWorld` trait lists the options.
#[proc_macro_derive(HoldsWorld, attributes(persist))]
pub fn derive_holds_world(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    holds_world::expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

/// The trait's items but for the label, and each list of fields in the type.
fn items_for(subject: &Subject, input: &DeriveInput) -> syn::Result<(TokenStream, Vec<Fields>)> {
    match &input.data {
        Data::Struct(data) if flags::are_flags(&data.fields) => {
            Ok((flags::expand(subject), Vec::new()))
        }
        Data::Struct(data) => {
            let fields = Fields::parse(&data.fields)?;
            Ok((structs::expand(subject, &fields), vec![fields]))
        }
        Data::Enum(data) => enums::expand(subject, &input.ident, data),
        Data::Union(data) => Err(Error::new_spanned(
            data.union_token,
            "a union does not say which field it holds, so it cannot be saved: use an enum",
        )),
    }
}

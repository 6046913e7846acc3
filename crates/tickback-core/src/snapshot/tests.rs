use rkyv::rancor::Failure;

use super::archive::Root;
use super::*;
use crate::Limits;
use crate::inspect::Role;
use crate::persist::shape::Describer;

#[test]
fn the_writer_gives_the_bytes_of_rkyvs_own_serializer() {
    let schema = SchemaInfo::of_types(&[
        ("byte", Role::Component, Describer::shape::<u8>),
        ("marker", Role::Component, Describer::shape::<()>),
        ("name", Role::Component, Describer::shape::<String>),
        ("score", Role::Resource, Describer::shape::<u32>),
    ]);
    let (mut storage, mut directory, mut builder) =
        (Storage::default(), Directory::default(), ColumnBuilder::default());
    let mut writer = ArchiveWriter::new(&mut storage, &mut directory);
    let mut column = |writer: &mut ArchiveWriter<'_>, index: usize, rows: usize| {
        let ty = &schema.types()[index];
        builder.start(ty);
        let tail = if ty.has_tail { &b"abc"[..] } else { &[] };
        (0..rows).for_each(|_| builder.push(&[3, 0, 0, 0][..ty.size], tail));
        writer.copy_column(ty, builder.bytes()).unwrap();
    };
    writer.counters([(Issuer(0), 100), (Issuer(7), 2)].into_iter()).unwrap();
    let mut next = 1..;
    for (rows, types) in [(3, &[0, 1, 2][..]), (0, &[0, 2]), (1, &[]), (2, &[1]), (17, &[0])] {
        let ids: Vec<_> = next.by_ref().take(rows).map(PersistentId::from_bits).collect();
        writer.begin_table(&ids, rows == 2).unwrap();
        types.iter().for_each(|index| column(&mut writer, *index, rows));
    }
    writer.begin_resources().unwrap();
    column(&mut writer, 3, 1);
    let snapshot = writer.finish(&schema, WorldId(9), false, crate::Limits::default()).unwrap();

    snapshot.check(Limits::default()).unwrap();
    let root = rkyv::from_bytes::<Root, Failure>(snapshot.archive_bytes()).unwrap();
    assert_eq!(root.tables.len(), 5);
    assert_eq!(rkyv::to_bytes::<Failure>(&root).unwrap().as_slice(), snapshot.archive_bytes());
}

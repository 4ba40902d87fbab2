//! Reading one body at a time, and what the compiler asks of a module.

use downright_ir::{EntityRef, GlobalId, Module, ModuleFlagValue, Op, Source, SourceFile};

use crate::{data_files, read};

fn named(module: &Module, name: &str) -> GlobalId {
    module.globals.keys().find(|&id| *module.globals[id].name == *name.as_bytes()).unwrap()
}

#[test]
fn debug_records_count_for_nothing_as_in_bitcode() {
    let text = "define void @f() {
    #dbg_value(!DIArgList(ptr @f, ptr @f), !{}, !DIExpression(), !{}) call void @g()
  call void @g()
    #dbg_assign(ptr @f, !{}, !DIExpression(), !{})
  ret void
}
declare void @g()";
    let source = Source::open(text.as_bytes()).unwrap();
    let [f, g] = ["f", "g"].map(|name| named(source.module(), name));
    assert_eq!(Vec::from_iter(source.globals_named_in(f)), [g, g]);
    assert_eq!(source.estimated_instructions(f), 2);
}

#[test]
fn threads_read_the_same_values_and_blocks_as_a_whole_read() {
    for (_, text) in ["same", "rewritten"].into_iter().flat_map(data_files) {
        let (whole, source) = (read(&text), &Source::open(text.as_bytes()).unwrap());
        let outline = |function: &downright_ir::Function| -> Vec<_> {
            function.insts().map(|inst| (inst, function[inst].op, function.args(inst).to_vec())).collect()
        };
        std::thread::scope(|scope| {
            for expected in whole.bodies.values().flatten() {
                scope.spawn(move || {
                    let body = source.body(expected.id).unwrap();
                    assert_eq!(outline(&body), outline(expected));
                    assert!(body.annotations.value_names.is_empty() && body.annotations.metadata.is_empty());
                });
            }
        });
    }
}

#[test]
fn a_body_knows_its_weights_and_taken_addresses() {
    let source = Source::open(include_bytes!("same/instructions.ll")).unwrap();
    let body = |name| source.body(named(source.module(), name)).unwrap();
    let taken: Vec<bool> = body("computed").blocks.values().map(|block| block.address_taken).collect();
    assert_eq!(taken, [false, true, false, true, true]);

    let flow = body("flow");
    assert_eq!(flow.blocks.values().flat_map(|block| block.weights.to_vec()).collect::<Vec<_>>(), [1, 2, u32::MAX]);
    let phi = flow.insts().find(|&inst| flow[inst].op == Op::Phi).unwrap();
    assert_eq!(flow.incoming(phi).iter().map(|block| block.index()).collect::<Vec<_>>(), [2, 3, 4]);
}

#[test]
fn flags_and_locality_are_read() {
    let module = read(include_str!("same/globals.ll"));
    assert_eq!(module.flag("cf-protection-branch").unwrap().value, ModuleFlagValue::Int(1));
    assert_eq!(module.flag("stack-protector-guard").unwrap().value, ModuleFlagValue::String("tls".into()));
    let is_local = |name| module.globals[named(&module, name)].dso_local;
    assert_eq!(["group", "holes", "choose", "wide", "maybe"].map(is_local), [true, true, true, false, false]);
}

#[test]
fn line_tables_find_their_files_and_names() {
    let module = read(include_str!("same/debug.ll"));
    let (metadata, id) = (&module.metadata, named(&module, "_Z1fv"));
    let place = |node| {
        let location = metadata.location(node).unwrap();
        let SourceFile { directory, name } = metadata.file(location.file).unwrap();
        format!("{}|{}:{}:{}", directory.escape_ascii(), name.escape_ascii(), location.line, location.column)
    };
    let function = module.bodies[id].as_ref().unwrap();
    let places: Vec<String> = function.insts().map(|inst| place(function[inst].origin.debug.unwrap())).collect();
    assert_eq!(places, ["|table.def:12:5", "/src|f.cc:9:0", "/src|f.cc:7:1"]);

    let node = module.globals[id].metadata[0].1;
    let (subprogram, units) = (metadata.subprogram(node).unwrap(), metadata.compile_units());
    assert_eq!(place(node), "/src|f.cc:3:0");
    assert_eq!((&*subprogram.name.unwrap(), &*subprogram.linkage_name.unwrap()), (&b"f"[..], &b"_Z1fv"[..]));
    assert_eq!((subprogram.scope_line, subprogram.unit), (4, Some(units[0].id)));
    assert_eq!((&*units[0].language, &*units[0].emission_kind), ("DW_LANG_C_plus_plus_14", "LineTablesOnly"));
    assert_eq!(&*units[0].producer, b"hand (line: 1)");
}

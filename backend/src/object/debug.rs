//! Debug information: line tables, and an entry for each function. Variables and types are left out.

use downright_ir::{CompileUnit, Error, GlobalId, Metadata, MetadataId, ModuleFlagValue, SourceLocation, Subprogram};
use gimli::write::{
    AttributeValue, Dwarf, FileId, LineProgram, LineString, LineStringTable, Range, RangeList, Sections, StringTable,
    Unit,
};
use gimli::{Encoding, Format, LineEncoding};
use object::elf;
use rustc_hash::FxHashMap;

use super::Object;
use super::dwarf::{self, Buffer};
use super::elf::{Place, SectionHeader};
use crate::Compiled;

/// A function that has debug information.
struct Described<'f> {
    function: &'f Compiled,
    start: Place,
    subprogram: Subprogram,
    declared: SourceLocation,
    external: bool,
}

/// DWARF's strings end at a null, and an empty name ends a list of files.
fn text(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().filter(|text| !text.is_empty()).unwrap_or(b".")
}

impl Object<'_> {
    pub(super) fn subprogram_of(&self, function: GlobalId) -> Option<MetadataId> {
        let attachments = &self.module.globals[function].metadata;
        attachments.iter().find(|&&(kind, _)| self.module.name(kind) == "dbg").map(|&(_, node)| node)
    }

    pub(super) fn add_debug_information(&mut self, functions: &[Compiled], places: &[Place]) -> Result<(), Error> {
        let metadata = &self.module.metadata;
        let mut by_unit = FxHashMap::<MetadataId, Vec<Described>>::default();
        for (function, &start) in functions.iter().zip(places) {
            if let Some(node) = self.subprogram_of(function.id)
                && let (Some(subprogram), Some(declared)) = (metadata.subprogram(node), metadata.location(node))
                && let Some(unit) = subprogram.unit
                && !function.code.bytes.is_empty()
            {
                let external = self.file.symbols[self.symbols.of(function.id)].binding != elf::STB_LOCAL;
                by_unit.entry(unit).or_default().push(Described { function, start, subprogram, declared, external });
            }
        }
        if by_unit.is_empty() {
            return Ok(());
        }
        let asked = self.module.flag("Dwarf Version").map(|flag| &flag.value);
        let version = if matches!(asked, Some(ModuleFlagValue::Int(5..))) { 5 } else { 4 };
        let encoding = Encoding { format: Format::Dwarf32, version, address_size: 8 };
        let mut dwarf = Dwarf::new();
        for unit in metadata.compile_units().iter().filter(|unit| &*unit.emission_kind != "NoDebug") {
            if let Some(functions) = by_unit.remove(&unit.id) {
                let mut writer = UnitWriter::new(metadata, unit, encoding, &mut dwarf);
                functions.iter().for_each(|function| writer.add_function(function));
                let unit = writer.finish();
                dwarf.units.add(unit);
            }
        }
        self.add_debug_sections(dwarf)
    }

    fn add_debug_sections(&mut self, mut dwarf: Dwarf) -> Result<(), Error> {
        let mut buffers = Sections::new(Buffer::new());
        dwarf.write(&mut buffers).map_err(dwarf::failure)?;
        let mut places = Vec::new();
        buffers.for_each(|id, buffer| {
            if !buffer.bytes().is_empty() {
                let mut header = SectionHeader::new(id.name(), elf::SHT_PROGBITS, elf::SectionFlags(0));
                if matches!(id, gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr) {
                    (header.flags, header.entry_size) = (elf::SHF_MERGE | elf::SHF_STRINGS, 1);
                }
                let section = self.section(header);
                places.push((id, self.file.append_bytes(section, buffer.bytes(), 1)?));
            }
            Ok::<_, Error>(())
        })?;
        for &(id, start) in &places {
            if let Some(buffer) = buffers.get(id) {
                self.relocate_buffer(buffer, start, &places)?;
            }
        }
        Ok(())
    }
}

struct UnitWriter<'a> {
    metadata: &'a Metadata,
    strings: &'a mut StringTable,
    line_strings: &'a mut LineStringTable,
    unit: Unit,
    files: FxHashMap<MetadataId, FileId>,
    ranges: Vec<Range>,
}

impl<'a> UnitWriter<'a> {
    fn new(metadata: &'a Metadata, source: &CompileUnit, encoding: Encoding, dwarf: &'a mut Dwarf) -> Self {
        let Dwarf { strings, line_strings, .. } = dwarf;
        let (directory, name) = metadata.file(source.file).map(|file| (file.directory, file.name)).unwrap_or_default();
        let [line_directory, line_name] =
            [&directory, &name].map(|path| LineString::new(text(path), encoding, line_strings));
        let lines = LineProgram::new(encoding, LineEncoding::default(), line_directory, None, line_name, None);
        let mut unit = Unit::new(encoding, lines);
        let root = unit.get_mut(unit.root());
        let texts = [
            (gimli::DW_AT_producer, &source.producer),
            (gimli::DW_AT_name, &name),
            (gimli::DW_AT_comp_dir, &directory),
        ];
        for (attribute, value) in texts {
            root.set(attribute, AttributeValue::StringRef(strings.add(text(value))));
        }
        let mut languages = (0..0x100).map(gimli::DwLang);
        if let Some(language) = languages.find(|language| language.static_string() == Some(&source.language)) {
            root.set(gimli::DW_AT_language, AttributeValue::Language(language));
        }
        Self { metadata, strings, line_strings, unit, files: FxHashMap::default(), ranges: Vec::new() }
    }

    fn file(&mut self, node: MetadataId) -> FileId {
        *self.files.entry(node).or_insert_with(|| {
            let (directory, name) =
                self.metadata.file(node).map(|file| (file.directory, file.name)).unwrap_or_default();
            let lines = &mut self.unit.line_program;
            let encoding = lines.encoding();
            let mut string = |path| LineString::new(text(path), encoding, self.line_strings);
            let directory =
                if directory.is_empty() { lines.default_directory() } else { lines.add_directory(string(&directory)) };
            lines.add_file(string(&name), directory, None)
        })
    }

    fn add_function(&mut self, described: &Described) {
        let (begin, length) = (dwarf::address(described.start), described.function.code.bytes.len() as u64);
        self.ranges.push(Range::StartLength { begin, length });
        self.unit.line_program.begin_sequence(Some(begin));
        self.add_rows(described);
        self.unit.line_program.end_sequence(length);

        let file = self.file(described.declared.file);
        let id = self.unit.add(self.unit.root(), gimli::DW_TAG_subprogram);
        let entry = self.unit.get_mut(id);
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(begin));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(length));
        let Subprogram { name, linkage_name, .. } = &described.subprogram;
        for (attribute, name) in [(gimli::DW_AT_name, name), (gimli::DW_AT_linkage_name, linkage_name)] {
            if let Some(name) = name {
                entry.set(attribute, AttributeValue::StringRef(self.strings.add(text(name))));
            }
        }
        entry.set(gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
        entry.set(gimli::DW_AT_decl_line, AttributeValue::Udata(described.declared.line.into()));
        if described.external {
            entry.set(gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
    }

    /// The prologue belongs to the line where the body opens, and code with no location to the code before it.
    fn add_rows(&mut self, described: &Described) {
        let Described { function, subprogram, declared, .. } = described;
        let line = if subprogram.scope_line == 0 { declared.line } else { subprogram.scope_line };
        let mut previous = SourceLocation { line, column: 0, ..*declared };
        self.add_row(0, previous, true, false);
        let mut in_prologue = true;
        for (index, &(offset, node)) in function.locations.iter().enumerate() {
            let offset = offset.max(function.body_start);
            let end = function.locations.get(index + 1).map_or(function.code.bytes.len() as u32, |next| next.0);
            if let Some(location) = node.filter(|_| offset < end).and_then(|node| self.metadata.location(node))
                && if in_prologue { location.line != 0 } else { location != previous }
            {
                let new_line = (location.file, location.line) != (previous.file, previous.line) && location.line != 0;
                self.add_row(offset, location, new_line || in_prologue, in_prologue);
                (previous, in_prologue) = (location, false);
            }
        }
    }

    fn add_row(&mut self, offset: u32, location: SourceLocation, is_statement: bool, prologue_end: bool) {
        let file = self.file(location.file);
        let row = self.unit.line_program.row();
        (row.address_offset, row.file) = (offset.into(), file);
        (row.line, row.column) = (location.line.into(), location.column.into());
        (row.is_statement, row.prologue_end) = (is_statement, prologue_end);
        self.unit.line_program.generate_row();
    }

    fn finish(mut self) -> Unit {
        let ranges = self.unit.ranges.add(RangeList(self.ranges));
        let root = self.unit.get_mut(self.unit.root());
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(gimli::write::Address::Constant(0)));
        root.set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        self.unit
    }
}

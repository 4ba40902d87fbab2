//! What belongs to no definition: notes, undefined symbols, and the absence of anything else that takes effect.

use std::sync::atomic::Ordering;

use downright_ir::{Linkage, ModuleFlagValue};
use downright_isa::Target;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::NoteIterator;
use rustc_hash::FxHashSet;

use super::definitions::check_linkage;
use super::file::{Home, Section, Symbol};
use super::relocations::DataKind;
use super::symbols::needs_definition;
use super::{CERTIFICATE_SECTION, Image, demand, expect};
use crate::Flaw;

const STACK_NOTE: &[u8] = b".note.GNU-stack";
const PROPERTY_NOTE: &[u8] = b".note.gnu.property";

impl Image<'_> {
    /// Tells [`Image::check_rest`] of a template of inline assembly. Directives and labels may add sections and
    /// symbols, which are then taken to be what the assembly asked for.
    pub fn note_assembly(&self, template: &[u8]) {
        if template.split(|byte| matches!(byte, b'\n' | b';')).any(may_define) {
            self.has_directives.store(true, Ordering::Relaxed);
        }
    }

    /// Call it after [`Image::note_assembly`] has seen every template.
    pub fn check_rest(&self) -> Result<(), Flaw> {
        let has_directives = self.has_directives.load(Ordering::Relaxed);
        self.check_notes(has_directives)?;
        self.check_symbols(has_directives)?;
        self.check_stray_frames(has_directives)?;
        let mut comdats = FxHashSet::default();
        for group in self.file.groups.iter().filter(|group| group.is_comdat) {
            demand(comdats.insert(group.name), || format!("two groups are named `{}`", group.name.escape_ascii()))?;
        }
        if has_directives { Ok(()) } else { self.check_sections() }
    }

    fn check_notes(&self, has_directives: bool) -> Result<(), Flaw> {
        let named = |name| self.file.sections.iter().filter(move |section| section.name == name);
        let is_executable = |note: &Section| note.has(elf::SHF_EXECINSTR);
        let is_guarded = if has_directives {
            !named(STACK_NOTE).all(is_executable)
        } else {
            named(STACK_NOTE).next().is_some() && !named(STACK_NOTE).any(is_executable)
        };
        demand(is_guarded, || "the stack would be executable".into())?;

        // Each flag stands for one bit, from the lowest.
        let (property, flags): (_, &[_]) = match self.target() {
            Target::X86_64 => (elf::GNU_PROPERTY_X86_FEATURE_1_AND, &["cf-protection-branch", "cf-protection-return"]),
            Target::AArch64 => (
                elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
                &["branch-target-enforcement", "sign-return-address", "guarded-control-stack"],
            ),
        };
        let is_set =
            |key| self.module.flag(key).is_some_and(|it| matches!(it.value, ModuleFlagValue::Int(n) if n != 0));
        let wanted = flags.iter().rfold(0, |bits, key| bits << 1 | u32::from(is_set(key)));
        let mut found = 0;
        for section in named(PROPERTY_NOTE) {
            match protections(section, property) {
                Some(bits) => found |= bits,
                None => expect(has_directives, || "the note of GNU properties has something unexpected".into())?,
            }
        }
        demand(found == wanted || has_directives && found & wanted == wanted, || {
            format!("the object claims the protections {found:#x}, and the source asks for {wanted:#x}")
        })
    }

    fn check_symbols(&self, has_directives: bool) -> Result<(), Flaw> {
        let mut is_used = vec![false; self.file.symbols.len()];
        for relocation in self.file.sections.iter().flat_map(|section| &section.relocations) {
            is_used.get_mut(relocation.symbol as usize).into_iter().for_each(|is_used| *is_used = true);
        }
        for (index, symbol) in self.file.symbols.iter().enumerate().skip(1) {
            let name = symbol.name.escape_ascii();
            let owner = self.names.owners[index].map(|owner| &self.module.globals[owner]);
            if owner.is_some_and(needs_definition) {
                continue;
            }
            expect(symbol.home != Home::Malformed, || format!("symbol {index}, `{name}`, is malformed"))?;
            if symbol.is_local() && owner.is_none() {
                continue;
            }
            let is_first = self.names.linked.get(symbol.name).is_none_or(|&first| first == index);
            expect(is_first, || format!("there are two symbols `{name}`"))?;
            let checked = self.check_reference(index, symbol, is_used[index]);
            // Assembly may define a symbol or weaken it, but cannot make a weak reference strong.
            let is_strengthened = symbol.home == Home::Undefined
                && symbol.binding != elf::STB_WEAK
                && owner.is_some_and(|owner| owner.linkage == Linkage::ExternWeak);
            if !has_directives || is_strengthened {
                checked?;
            }
        }
        Ok(())
    }

    /// A symbol that the source does not define.
    fn check_reference(&self, index: usize, symbol: &Symbol, is_used: bool) -> Result<(), Flaw> {
        let name = symbol.name.escape_ascii();
        demand(symbol.home == Home::Undefined, || format!("the object defines `{name}`, and the source does not"))?;
        let owner = self.names.owners[index].map(|owner| &self.module.globals[owner]);
        let is_for_threads = owner.is_some_and(|owner| owner.thread_local.is_some());
        let kind = if is_for_threads { elf::STT_TLS } else { elf::STT_NOTYPE };
        expect(symbol.kind == kind, || format!("the type of the undefined symbol `{name}` is unexpected"))?;
        if let Some(owner) = owner {
            return check_linkage(owner, symbol).map_err(|flaw| Flaw { line: Some(owner.line), ..flaw });
        }
        // Even an unused reference makes the linker take a member from an archive.
        expect(is_used || symbol.name == b"_GLOBAL_OFFSET_TABLE_", || {
            format!("neither the source nor a relocation names the symbol `{name}`")
        })?;
        let is_plain = (symbol.binding, symbol.visibility) == (elf::STB_GLOBAL, elf::STV_DEFAULT);
        demand(is_plain, || format!("the symbol `{name}` must be global, with default visibility"))
    }

    fn check_sections(&self) -> Result<(), Flaw> {
        let lists = self.module.globals.values().filter(|global| global.linkage == Linkage::Appending);
        let batches = lists.filter_map(|list| self.batches(list)?.ok()).flatten();
        let listed: FxHashSet<_> = batches.filter_map(|batch| batch.section).collect();
        for (index, section) in self.file.sections.iter().enumerate().skip(1) {
            let name = section.name.escape_ascii();
            let is_table = matches!(
                section.kind,
                elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX | elf::SHT_STRTAB | elf::SHT_RELA | elf::SHT_GROUP
            );
            let is_remark =
                [STACK_NOTE, CERTIFICATE_SECTION].contains(&section.name) || section.name.starts_with(b".debug_");
            let is_inert = !section.has(elf::SHF_ALLOC) && (is_table || is_remark && section.kind == elf::SHT_PROGBITS);
            let is_checked = listed.contains(&index) || matches!(section.name, b".eh_frame" | PROPERTY_NOTE);
            if is_inert || is_checked {
                continue;
            }
            // Each definition in it has checked its name, and the gap before itself.
            let is_filled = self.extents.within(index).last().is_some_and(|last| last.end == section.size);
            expect(section.is_ordinary() || is_filled, || format!("the source does not account for all of `{name}`"))?;

            // A table's relocations are checked as it is read. Any other kind may change bytes beside its own, and the
            // address of an ifunc would make the loader run its resolver.
            for relocation in &section.relocations {
                let offset = relocation.offset;
                let is_in_table = !section.has(elf::SHF_EXECINSTR)
                    && self
                        .file
                        .symbols
                        .get(relocation.symbol as usize)
                        .is_some_and(|it| it.kind != elf::STT_GNU_IFUNC)
                    && DataKind::of(self.target(), relocation.kind)
                        .is_some_and(|kind| section.slice(offset, kind.bytes()).is_some());
                expect(is_in_table || self.extents.touch(index, offset, offset.saturating_add(1)), || {
                    format!("the relocation at offset {offset:#x} of `{name}` belongs to nothing")
                })?;
            }
        }
        Ok(())
    }
}

/// Whether a statement of assembly may do more than add bytes where it stands.
fn may_define(statement: &[u8]) -> bool {
    const IN_PLACE: [&[u8]; 7] = [b".byte", b".word", b".long", b".quad", b".inst", b".balign", b".p2align"];
    let is_local_label = |word: &&[u8]| {
        word.strip_suffix(b":").is_some_and(|name| name.starts_with(b".L") || name.iter().all(u8::is_ascii_digit))
    };
    let mut words = statement.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let word = words.find(|word| !is_local_label(word)).unwrap_or_default();
    word.starts_with(b".") && !IN_PLACE.contains(&word) || word.contains(&b':') || statement.contains(&b'=')
}

/// The bits that a note gives the property, or `None` if it says anything else.
fn protections(section: &Section, wanted: elf::GnuPropertyType) -> Option<u32> {
    (section.kind == elf::SHT_NOTE && section.align == 8 && section.relocations.is_empty()).then_some(())?;
    let mut notes = NoteIterator::<FileHeader64<LE>>::new(LE, section.align, section.bytes).ok()?;
    let mut properties = notes.next().ok()??.gnu_properties(LE)?;
    let property = properties.next().ok()??;
    let is_alone = notes.next().ok()?.is_none() && properties.next().ok()?.is_none();
    let bits = property.pr_data().try_into().ok().map(u32::from_le_bytes);
    bits.filter(|_| is_alone && property.pr_type() == wanted)
}

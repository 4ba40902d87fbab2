//! Spells variables, aliases, ifuncs and the headers of functions.

use super::module::{Global, Kind};
use super::stream::Record;
use super::writer::{Convention, Operand, Part, Writer, address_space, alignment, comma, put, when};
use super::{attributes, damaged, entry, words};
use crate::read::cursor::Parsed;
use crate::spelling::ellipsis;

/// The text reader refuses every partition, so its name does not matter.
const PARTITION: &str = "partition \"\"";

impl Writer<'_> {
    /// A global that has no body.
    pub fn global(&mut self, global: &Global) -> Parsed<()> {
        match global.kind {
            Kind::Variable => self.variable(global)?,
            Kind::Alias | Kind::IFunc => self.alias(global)?,
            Kind::Function => self.function_header(global, global.attachments)?,
        }
        "\n".put(self)
    }

    /// A linkage of `external` is stated only where it marks a declaration.
    fn binding(&mut self, [linkage, is_local, visibility]: [u64; 3], states_external: bool) -> Parsed<()> {
        let keyword = words::LINKAGES.get(linkage)?;
        put!(self, (linkage != 0 || states_external).then_some((" ", keyword)), when(is_local, " dso_local"));
        words::VISIBILITIES.get_or_none(visibility)?.put(self)
    }

    /// The fields are one more than an index, or 0.
    fn placement(&mut self, separator: &str, section: u64, comdat: u64) -> Parsed<()> {
        if let Some(section) = section.checked_sub(1) {
            put!(self, separator, "section ", entry(&self.module.sections, section, "section")?.as_str());
        }
        if let Some(comdat) = comdat.checked_sub(1) {
            put!(self, separator, "comdat(", entry(&self.module.comdats, comdat, "comdat")?.as_str(), ")");
        }
        Ok(())
    }

    fn variable(&mut self, global: &Global) -> Parsed<()> {
        let mut record = global.fields;
        let [ty, flags, initialiser, linkage, align, section] = record.fields()?;
        let [visibility, thread_local, unnamed, external_start, _dll, comdat, attributes, is_local] = record.optional();
        let [_, partition, sanitisers, code_model] = record.optional();
        if flags & 2 == 0 {
            return Err(damaged("a variable does not state its type"));
        }
        put!(self, global.name.as_str(), " =");
        self.binding([linkage, is_local, visibility], initialiser == 0)?;
        put!(self, words::THREAD_LOCALS.get_or_none(thread_local)?, words::UNNAMED_ADDRS.get_or_none(unnamed)?);
        put!(self, address_space(" ", flags >> 2), when(external_start, " externally_initialized"));
        put!(self, if flags & 1 == 0 { " global " } else { " constant " }, self.ty(ty)?);
        put!(self, initialiser.checked_sub(1).map(|id| (" ", Operand(id))));
        self.placement(", ", section, comdat)?;
        put!(self, alignment(", align ", align), when(partition, (", ", PARTITION)));
        put!(self, when(code_model, ((", code_model \"", words::CODE_MODELS.get_or_none(code_model)?), "\"")));
        words::of_mask(sanitisers, words::SANITISERS).try_for_each(|word| (", ", word).put(self))?;
        global.attachments.map_or(Ok(()), |pairs| self.attachments(", ", pairs))?;
        self.module.attributes.of(attributes, attributes::FUNCTION)?.put(self)
    }

    fn alias(&mut self, global: &Global) -> Parsed<()> {
        let mut record = global.fields;
        let [ty, _space, target, linkage, visibility] = record.fields()?;
        let [_dll, thread_local, unnamed] = if global.kind == Kind::Alias { record.optional() } else { [0; 3] };
        let [is_local, _, partition] = record.optional();
        put!(self, global.name.as_str(), " =");
        self.binding([linkage, is_local, visibility], false)?;
        put!(self, words::THREAD_LOCALS.get_or_none(thread_local)?, words::UNNAMED_ADDRS.get_or_none(unnamed)?);
        put!(self, if global.kind == Kind::Alias { " alias " } else { " ifunc " }, self.ty(ty)?, ", ");
        put!(self, self.absolute(target)?, when(partition, (", ", PARTITION)));
        global.attachments.map_or(Ok(()), |pairs| self.attachments(", ", pairs))
    }

    pub fn function_header(&mut self, global: &Global, attachments: Option<Record>) -> Parsed<()> {
        let mut record = global.fields;
        let [ty, convention, _, linkage, list, align, section, visibility] = record.fields()?;
        let [collector, unnamed, prologue, _dll, comdat, prefix, personality, is_local, space] = record.optional();
        let [_, partition] = record.optional();
        let (module, defined) = (self.module, global.body.is_some());
        let (result, params, variadic) = module.types.signature(ty)?;

        put!(self, if defined { "define" } else { "declare" });
        attachments.filter(|_| !defined).map_or(Ok(()), |pairs| self.attachments(" ", pairs))?;
        self.binding([linkage, is_local, visibility], false)?;
        put!(self, Convention(convention), module.attributes.of(list, attributes::RESULT)?);
        put!(self, " ", result, " ", global.name.as_str(), "(");
        for (index, &ty) in params.iter().enumerate() {
            put!(self, comma(index), self.ty(ty)?, module.attributes.of(list, index as u64 + 1)?);
            put!(self, self.names.get(index).map(|name| (" %", name)));
        }
        put!(self, ellipsis(variadic, params.len()), ")", words::UNNAMED_ADDRS.get_or_none(unnamed)?);
        put!(self, address_space(" ", space), module.attributes.of(list, attributes::FUNCTION)?);
        self.placement(" ", section, comdat)?;
        put!(self, alignment(" align ", align), when(partition, (" ", PARTITION)));
        if let Some(collector) = collector.checked_sub(1) {
            put!(self, " gc ", entry(&module.collectors, collector, "collector")?.as_str());
        }
        for (keyword, field) in [(" prefix ", prefix), (" prologue ", prologue), (" personality ", personality)] {
            if let Some(id) = field.checked_sub(1) {
                put!(self, keyword, self.absolute(id)?);
            }
        }
        attachments.filter(|_| defined).map_or(Ok(()), |pairs| self.attachments(" ", pairs))
    }
}

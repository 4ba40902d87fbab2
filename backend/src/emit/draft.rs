//! A function whose code is written but not yet placed, since the size of its assembly may not be known.

use downright_ir::{Align, Block, Error, GlobalId, MetadataId, Module, PadId};
use downright_isa::Target;
use downright_isa::asm::Template;
use downright_proofs::certificate::{FrameStep, Hint};

use super::asm::PendingSite;
use super::assembler::{Position, Unplaced};
use crate::asm::Fragment;
use crate::asm::output::Output;
use crate::hints::Pending;
use crate::mir::Label;
use crate::{Compiled, Covered, Exceptions, Referent, Unwind};

pub enum Emitted {
    Finished(Box<Compiled>),
    /// It has inline assembly, which is assembled for the whole module at once.
    Waiting(Box<Draft>),
}

impl From<Compiled> for Emitted {
    fn from(compiled: Compiled) -> Self {
        Self::Finished(Box::new(compiled))
    }
}

/// A [`Compiled`] with positions and labels in place of offsets.
pub struct Draft {
    pub(super) id: GlobalId,
    pub(super) line: u32,
    pub(super) align: Align,
    pub(super) code: Unplaced,
    pub(super) templates: Vec<Template>,
    pub(super) referents: Vec<Referent>,
    pub(super) tables: Vec<Vec<Label>>,
    pub(super) taken_blocks: Vec<(Block, Label)>,
    pub(super) unwind: Vec<(Position, Unwind)>,
    pub(super) exceptions: Exceptions,
    pub(super) marks: Marks,
    pub(super) hints: Option<Pending>,
    pub(super) runtime_calls: Vec<Position>,
    pub(super) steps: Vec<(Position, FrameStep)>,
    pub(super) sites: Vec<PendingSite>,
    pub(super) body: Label,
}

/// Places that tables will refer to.
#[derive(Default)]
pub(super) struct Marks {
    pub covered: Vec<(Position, Position, Label, PadId)>,
    pub locations: Vec<(Position, Option<MetadataId>)>,
}

impl Draft {
    pub(super) fn finish_or_wait(self) -> Result<Emitted, Error> {
        if self.templates.is_empty() {
            self.finish(&[]).map(Emitted::from)
        } else {
            Ok(Emitted::Waiting(Box::new(self)))
        }
    }

    fn finish(self, fragments: &[Fragment]) -> Result<Compiled, Error> {
        let too_large = || Error::unsupported(self.line, "a function larger than a branch can span");
        let done = self.code.finish(fragments).ok_or_else(too_large)?;
        let covered = |&(start, end, handler, pad)| Covered {
            range: done.offset(start)..done.offset(end),
            handler: done.label(handler),
            pad,
        };
        let hints = self.hints.map(|hints| {
            let blocks = (self.taken_blocks.iter())
                .map(|&(block, label)| Hint::BlockAddress { block: block.as_u32(), offset: done.label(label) });
            let calls = self.runtime_calls.iter().map(|&end| Hint::RuntimeCall { end: done.offset(end) });
            let steps = self.steps.iter().map(|&(at, step)| Hint::Step { offset: done.offset(at), step });
            let sites = self.sites.into_iter().map(|site| Hint::Assembly(site.finish(&done)));
            hints.finish(|label| done.label(label.unwrap_or(self.body)), blocks.chain(calls).chain(steps).chain(sites))
        });
        Ok(Compiled {
            hints: hints.unwrap_or_default(),
            id: self.id,
            align: fragments.iter().map(|fragment| fragment.align).fold(self.align, Align::max),
            referents: self.referents,
            tables: self.tables.iter().map(|table| table.iter().map(|&label| done.label(label)).collect()).collect(),
            taken_blocks: self.taken_blocks.iter().map(|&(block, label)| (block, done.label(label))).collect(),
            unwind: self.unwind.iter().map(|&(at, step)| (done.offset(at), step)).collect(),
            exceptions: Exceptions { covered: self.marks.covered.iter().map(covered).collect(), ..self.exceptions },
            locations: self.marks.locations.iter().map(|&(at, location)| (done.offset(at), location)).collect(),
            body_start: done.label(self.body),
            assembly: done.assembly,
            code: done.code,
        })
    }
}

/// Assembles all of a module's assembly, if it has any, and finishes the functions that wait for it.
pub(crate) fn finish_all(
    module: &Module,
    target: Target,
    functions: Vec<Emitted>,
) -> Result<(Vec<Compiled>, Option<Output>), Error> {
    let templates: Vec<&Template> = (functions.iter())
        .flat_map(|function| if let Emitted::Waiting(draft) = function { &draft.templates[..] } else { &[] })
        .collect();
    let output = Output::new(module, target, &templates)?;
    let fragments = output.as_ref().map_or(Ok(Vec::new()), |output| output.fragments(module, target, &templates))?;
    let mut rest = &fragments[..];
    let finish = |function| match function {
        Emitted::Finished(compiled) => Ok(*compiled),
        Emitted::Waiting(draft) => {
            let own = rest.split_off(..draft.templates.len()).expect("each template has its fragment");
            draft.finish(own)
        }
    };
    Ok((functions.into_iter().map(finish).collect::<Result<_, _>>()?, output))
}

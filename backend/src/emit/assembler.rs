//! Collects a function's bytes, and settles the size of its branches.

use downright_proofs::certificate::FrameStep;
use std::fmt::Write;
use std::ops::Range;

use downright_ir::{Align, Symbol};
use downright_isa::asm::Template;
use downright_isa::{Code, FormId, Inst, Operand, SymbolId};
use downright_proofs::RuleId;

use super::Names;
use super::asm::PendingSite;
use crate::asm::Fragment;
use crate::mir::{Label, Referents};
use crate::target::Sequences;
use crate::{Referent, Unwind};

/// A place in the code, before the sizes of the gaps are known.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Position {
    bytes: u32,
    gaps: u32,
}

/// Something whose size depends on where things end up.
struct Gap {
    /// How many bytes of other code come before it.
    at: u32,
    size: u32,
    filling: Filling,
}

enum Filling {
    Branch(Inst, Label),
    Padding(Align),
    /// The template with this index, after the padding that it needs.
    Assembly(usize),
}

pub(crate) struct Assembler<'a> {
    names: &'a Names<'a>,
    sequences: &'static dyn Sequences,
    pub(super) referents: Referents,
    code: Code,
    gaps: Vec<Gap>,
    labels: Vec<Position>,
    pub(super) templates: Vec<Template>,
    /// The inline assembly that the certificate must explain.
    pub(super) sites: Vec<PendingSite>,
    pub(super) unwind: Vec<(Position, Unwind)>,
    /// The end of each call that the certificate must explain.
    pub(super) runtime_calls: Vec<Position>,
    pub(super) steps: Vec<(Position, FrameStep)>,
    pub(super) listing: Option<String>,
    /// The rule behind the instructions now being added.
    pub(super) rule: Option<RuleId>,
}

/// Code whose gaps have no sizes yet.
pub(super) struct Unplaced {
    sequences: &'static dyn Sequences,
    code: Code,
    gaps: Vec<Gap>,
    labels: Vec<Position>,
}

/// Code with every gap filled.
pub(super) struct Assembled {
    pub code: Code,
    pub assembly: Vec<Range<u32>>,
    labels: Vec<Position>,
    /// The total size of the gaps before each, and of all.
    shifts: Vec<u32>,
}

impl Assembled {
    pub fn offset(&self, position: Position) -> u32 {
        position.bytes + self.shifts[position.gaps as usize]
    }

    pub fn label(&self, label: Label) -> u32 {
        self.offset(self.labels[label.index()])
    }
}

impl<'a> Assembler<'a> {
    /// The first `blocks` labels are taken.
    pub(super) fn new(
        names: &'a Names<'a>,
        sequences: &'static dyn Sequences,
        referents: Referents,
        blocks: usize,
        listed: bool,
    ) -> Self {
        let (labels, listing) = (vec![Position::default(); blocks], listed.then(|| format!("{}:\n", names.function())));
        Self {
            names,
            sequences,
            referents,
            code: Code::default(),
            gaps: Vec::new(),
            labels,
            templates: Vec::new(),
            sites: Vec::new(),
            unwind: Vec::new(),
            runtime_calls: Vec::new(),
            steps: Vec::new(),
            listing,
            rule: None,
        }
    }

    pub(super) fn position(&self) -> Position {
        Position { bytes: self.code.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    /// Notes for the certificate what starts here.
    pub fn step(&mut self, step: FrameStep) {
        self.steps.push((self.position(), step));
    }

    /// Adds an instruction: a register for each output, then an operand for each input.
    #[inline]
    pub fn inst(&mut self, form: FormId, operands: &[Operand]) {
        self.names.isa.encode(form, operands, &mut self.code);
        if self.listing.is_some() {
            self.list(form, operands, "");
        }
    }

    /// Adds a branch, whose operands lack the target.
    pub fn branch(&mut self, form: FormId, operands: &[Operand], target: Label) {
        if self.listing.is_some() {
            self.list(form, &[operands, &[Operand::Target(0)]].concat(), &self.names.label(target));
        }
        let filling = Filling::Branch(Inst { form, operands: operands.into() }, target);
        self.gaps.push(Gap { at: self.code.bytes.len() as u32, size: 0, filling });
    }

    /// States how the frame has changed by the end of the last instruction.
    pub fn unwind(&mut self, step: Unwind) {
        self.unwind.push((self.position(), step));
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(Position::default());
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.bind_listed_if(label, true);
    }

    pub(super) fn bind_listed_if(&mut self, label: Label, is_listed: bool) {
        self.labels[label.index()] = self.position();
        if let Some(listing) = self.listing.as_mut().filter(|_| is_listed) {
            _ = writeln!(listing, "{}:", self.names.label(label));
        }
    }

    /// A symbol of the C library.
    pub fn runtime(&mut self, name: &str) -> SymbolId {
        self.referents.id(Referent::Symbol(Symbol::Runtime(self.names.module.intern_name(name))))
    }

    pub(super) fn align(&mut self, align: Align) {
        self.gaps.push(Gap { at: self.code.bytes.len() as u32, size: 0, filling: Filling::Padding(align) });
        if let Some(listing) = &mut self.listing {
            _ = writeln!(listing, "    .balign {}", align.bytes());
        }
    }

    pub(super) fn template(&mut self, template: Template) {
        if let Some(listing) = &mut self.listing {
            let text = String::from_utf8_lossy(&template.text);
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                _ = writeln!(listing, "    {line:47} // assembly");
            }
        }
        let filling = Filling::Assembly(self.templates.len());
        self.gaps.push(Gap { at: self.code.bytes.len() as u32, size: 0, filling });
        self.templates.push(template);
    }

    #[cold]
    fn list(&mut self, form: FormId, operands: &[Operand], target: &str) {
        let text = self.names.isa.display(form, operands, &|symbol| self.names.symbol(&self.referents, symbol), target);
        let line = match self.rule {
            Some(rule) => format!("    {text:47} // {}\n", self.names.rules.rule(rule).name),
            None => format!("    {text}\n"),
        };
        self.listing.iter_mut().for_each(|listing| listing.push_str(&line));
    }

    pub(super) fn unplaced(&mut self) -> Unplaced {
        use std::mem::take;
        Unplaced {
            sequences: self.sequences,
            code: take(&mut self.code),
            gaps: take(&mut self.gaps),
            labels: take(&mut self.labels),
        }
    }
}

impl Unplaced {
    /// Grows branches until all reach. They never shrink, so this ends. `None` if one cannot reach at any size.
    fn relax(&mut self, fragments: &[Fragment]) -> Option<Vec<u32>> {
        let mut shifts = vec![0; self.gaps.len() + 1];
        loop {
            for (index, gap) in self.gaps.iter_mut().enumerate() {
                let padding = |align: Align| (gap.at + shifts[index]).wrapping_neg() % align.bytes() as u32;
                gap.size = match gap.filling {
                    Filling::Branch(..) => gap.size,
                    Filling::Padding(align) => padding(align),
                    Filling::Assembly(at) => {
                        u32::try_from(fragments[at].bytes.len() + padding(fragments[at].align) as usize).ok()?
                    }
                };
                shifts[index + 1] = gap.size.checked_add(shifts[index]).filter(|&shift| shift < 1 << 31)?;
            }
            let mut grew = false;
            for (gap, shift) in self.gaps.iter_mut().zip(&shifts) {
                if let Filling::Branch(branch, target) = &gap.filling {
                    let target = self.labels[target.index()];
                    let distance = i64::from(target.bytes + shifts[target.gaps as usize]) - i64::from(gap.at + shift);
                    let size = self.sequences.branch_size(branch.form, distance)?;
                    grew |= size > gap.size;
                    gap.size = gap.size.max(size);
                }
            }
            if !grew {
                return Some(shifts);
            }
        }
    }

    pub(super) fn finish(mut self, fragments: &[Fragment]) -> Option<Assembled> {
        let shifts = self.relax(fragments)?;
        let Code { bytes, mut relocations } = self.code;
        let mut passed = 0;
        for relocation in &mut relocations {
            passed += self.gaps[passed..].iter().take_while(|gap| gap.at <= relocation.offset).count();
            relocation.offset += shifts[passed];
        }
        let code = Code { bytes: Vec::with_capacity(bytes.len() + shifts[self.gaps.len()] as usize), relocations };
        let (mut done, mut copied) = (Assembled { code, assembly: Vec::new(), labels: self.labels, shifts }, 0);
        for gap in &self.gaps {
            done.code.bytes.extend_from_slice(&bytes[copied..gap.at as usize]);
            copied = gap.at as usize;
            let start = done.code.bytes.len();
            match &gap.filling {
                Filling::Branch(branch, target) => {
                    let distance = done.label(*target) as i32 - start as i32;
                    self.sequences.encode_branch(branch, distance, gap.size, &mut done.code);
                }
                Filling::Padding(_) => self.sequences.pad(gap.size, &mut done.code),
                &Filling::Assembly(at) => {
                    let padding = gap.size - fragments[at].bytes.len() as u32;
                    self.sequences.pad(padding, &mut done.code);
                    done.code.bytes.extend_from_slice(fragments[at].bytes);
                    done.assembly.push(start as u32 + padding..start as u32 + gap.size);
                }
            }
            assert_eq!(done.code.bytes.len() - start, gap.size as usize, "a gap must be filled exactly");
        }
        done.code.bytes.extend_from_slice(&bytes[copied..]);
        Some(done)
    }
}

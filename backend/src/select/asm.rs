//! Inline assembly, whose constraints have been [settled](downright_isa::define).

use downright_ir::{Error, FloatFormat, InlineAsm, Type, Value};
use downright_isa::asm::Allowed;
use downright_isa::asm::constraint::{self, Constraint, Constraints, Immediate};
use downright_isa::{Address, Bank, Base, Operand, Reg};
use downright_proofs::{Leaf, Subject};
use smallvec::SmallVec;

use super::Selector;
use crate::asm::registers::{self, Need};
use crate::asm::{Site, Slot};
use crate::mir::{Kind, Role, SlotKind};

const NO_CONSTANT: &str = "an operand of this assembly is no constant that its constraint admits";

/// The instruction in the making.
#[derive(Default)]
struct Builder {
    site: Site,
    operands: Vec<(Operand, Role)>,
    needs: Vec<Need>,
    /// The registers that the assembly names but that are never allocated.
    reserved: Vec<Reg>,
    /// What is on the x87 stack before and after, with the place that it asks for.
    x87_inputs: Vec<X87Operand>,
    x87_outputs: Vec<X87Operand>,
}

#[derive(Clone, Copy)]
struct X87Operand {
    place: Option<u8>,
    /// Its number in the template.
    number: usize,
    operand: usize,
    format: FloatFormat,
}

impl Builder {
    fn add(&mut self, operand: Operand) -> usize {
        self.operands.push((operand, Role::Read));
        self.operands.len() - 1
    }

    fn add_need(&mut self, operand: Operand, bank: Bank, candidates: u64, constraint: &Constraint) -> usize {
        let index = self.add(operand);
        let (input, output) = if constraint.is_result() { (None, Some(index)) } else { (Some(index), None) };
        self.needs.push(Need { bank, candidates, input, output, early: constraint.early && output.is_some() });
        index
    }

    /// Puts the x87 operands in their order. Returns the inputs that the assembly leaves on the stack.
    fn stack_x87(&mut self, clobbered: &[u8]) -> Option<Vec<FloatFormat>> {
        for list in [&mut self.x87_outputs, &mut self.x87_inputs] {
            list.sort_by_key(|operand| operand.place.unwrap_or(u8::MAX));
            for (place, operand) in (0..).zip(list.iter()) {
                if place >= 8 || operand.place.is_some_and(|asked| asked != place) {
                    return None;
                }
                self.site.operands[operand.number] = Slot::X87(place);
            }
        }
        let listed = |list: &[X87Operand]| list.iter().map(|it| (it.operand, it.format)).collect();
        (self.site.pushed, self.site.popped) = (listed(&self.x87_inputs), listed(&self.x87_outputs));
        let is_consumed = |place: u8| usize::from(place) < self.x87_outputs.len() || clobbered.contains(&place);
        Some(self.x87_inputs.iter().filter(|input| !input.place.is_some_and(is_consumed)).map(|it| it.format).collect())
    }
}

impl Selector<'_> {
    pub(super) fn assembly(&mut self, call: Value, asm: &InlineAsm) -> Result<(), Error> {
        let (function, line, syntax) = (self.function, self.origin.line, self.options.target.syntax());
        let fault = |cause: String| Error::new(line, cause);
        let (constraints, signature) =
            (Constraints::parse(&asm.constraints).map_err(fault)?, &function.call_site(call).signature);
        let mut results = Vec::new();
        downright_ir::passing::for_each_leaf(self.module, signature.result.ty, &mut |ty| results.push(ty));
        constraints.check_counts(signature.params.len(), results.len()).map_err(fault)?;

        let mut builder = Builder::default();
        builder.site.instruction = self.options.source.and_then(|source| source.assembly(function[call].detail));
        let (mut results, mut params) = (results.into_iter(), signature.params.iter().map(|param| param.ty));
        let (mut result_pieces, mut arguments) = (0.., function.args(call)[1..].iter().copied());
        for constraint in &constraints.operands {
            let ty = if constraint.is_result() { results.next() } else { params.next() }.expect("the counts match");
            let (refusal, count) = (|| fault(constraint.refusal(ty)), if ty == Type::I128 { 2 } else { 1 });
            let allowed = constraints.allowed(constraint, syntax);
            let &(_, first) = allowed.first().ok_or_else(refusal)?;
            let slot = match first.bank().filter(|_| !constraint.indirect && first.carrier(ty) == Some(ty)) {
                Some(bank) => {
                    let mut regs = SmallVec::<[Reg; 2]>::new();
                    for _ in 0..count {
                        regs.push(match constraint.is_result() {
                            true => self.output_register(call, result_pieces.next().unwrap_or_default(), bank),
                            false => self.register(arguments.next().ok_or_else(refusal)?)?,
                        });
                    }
                    self.mir.has_wide_values |= ty.bits() > 64;
                    self.in_registers(&mut builder, constraint, first, ty, &regs).ok_or_else(refusal)?
                }
                None if constraint.is_result() => return Err(refusal()),
                None => {
                    let value = arguments.next().ok_or_else(refusal)?;
                    Slot::Operand(match (first, constraint::immediate(function, value, &allowed)) {
                        (Allowed::Memory, _) if constraint.indirect => {
                            self.in_memory(&mut builder, constraint, value)?
                        }
                        (_, Some(Immediate::Number(number))) => builder.add(Operand::Imm(number)),
                        (_, Some(Immediate::Symbol(symbol, offset))) => {
                            builder.add(Operand::Symbol(self.symbol(symbol), offset))
                        }
                        (_, None) => return Err(fault(NO_CONSTANT.to_owned())),
                    })
                }
            };
            builder.site.operands.push(slot);
        }
        self.finish_assembly(builder, asm, &constraints)
    }

    fn output_register(&mut self, call: Value, piece: u32, bank: Bank) -> Reg {
        let needed = self.values.register_mut(call).or_else(|| self.pieces.get(&(call, piece)).copied());
        needed.unwrap_or_else(|| self.mir.new_register(bank))
    }

    fn is_allocatable(&self, reg: Reg) -> bool {
        self.isa.registers().allocatable().any(|free| free == reg)
    }

    fn in_registers(
        &self,
        builder: &mut Builder,
        constraint: &Constraint,
        allowed: Allowed,
        ty: Type,
        regs: &[Reg],
    ) -> Option<Slot> {
        let (number, tie) = (builder.site.operands.len(), constraint.tie(0));
        if let Allowed::X87(place) = allowed {
            let operand = builder.add_need(Operand::Reg(regs[0]), Bank::Vector, u64::MAX, constraint);
            // An output that may be anywhere goes below those before it.
            let place = match tie {
                Some(tie) => builder.x87_outputs.iter().find(|output| output.number == tie)?.place,
                None if constraint.output => place.or(builder.x87_outputs.len().try_into().ok()),
                None => place,
            };
            let list = if constraint.output { &mut builder.x87_outputs } else { &mut builder.x87_inputs };
            list.push(X87Operand { place, number, operand, format: ty.float_format()? });
            // Its place is settled once all are known.
            return Some(Slot::X87(0));
        }
        let mut indices = SmallVec::new();
        for (half, &reg) in regs.iter().enumerate() {
            let candidates = match allowed {
                Allowed::Reg(named) if !self.is_allocatable(named) => u64::MAX,
                _ => allowed.candidates((regs.len() == 2).then_some(half)),
            };
            let index = match tie {
                Some(tie) => {
                    let Slot::Registers(outputs, _) = builder.site.operands.get(tie)? else { return None };
                    let output = Some(*outputs.get(half)?);
                    let index = builder.add(Operand::Reg(reg));
                    let need = builder.needs.iter_mut().find(|need| need.output == output && need.input.is_none())?;
                    need.input = Some(index);
                    index
                }
                None => builder.add_need(Operand::Reg(reg), reg.bank(), candidates, constraint),
            };
            match allowed {
                Allowed::Flag => return Some(Slot::Flag(index)),
                Allowed::Reg(named) if !self.is_allocatable(named) => {
                    builder.reserved.push(named);
                    let copies =
                        if constraint.output { &mut builder.site.copied_out } else { &mut builder.site.copied_in };
                    copies.push((index, named));
                }
                _ => {}
            }
            indices.push(index);
        }
        Some(Slot::Registers(indices, ty.bits()))
    }

    fn in_memory(&mut self, builder: &mut Builder, constraint: &Constraint, pointer: Value) -> Result<usize, Error> {
        if self.options.target.syntax().has_rich_addresses() {
            if let Some(slot) = self.values.slot(pointer) {
                return Ok(builder.add(Operand::Mem(Address::in_slot(slot, 0))));
            }
            if let Some(Immediate::Symbol(symbol, offset)) = constraint::evaluate(self.function, pointer, 0)
                && self.values.leaf(symbol) == Some(Leaf::Near)
                && offset.unsigned_abs() < 1 << 24
            {
                return Ok(builder.add(Operand::Mem(Address {
                    base: Base::Symbol(self.symbol(symbol)),
                    index: None,
                    offset,
                })));
            }
        }
        let address = Operand::Mem(Address::at(self.register(pointer)?, 0));
        // An operand that is both read and written comes twice, and needs only the one register.
        let earlier = builder.operands.iter().position(|&(operand, _)| operand == address);
        Ok(earlier.unwrap_or_else(|| builder.add_need(address, Bank::General, u64::MAX, constraint)))
    }

    fn finish_assembly(
        &mut self,
        mut builder: Builder,
        asm: &InlineAsm,
        constraints: &Constraints,
    ) -> Result<(), Error> {
        let (syntax, registers) = (self.options.target.syntax(), self.isa.registers());
        let (mut clobbered, mut clobbered_x87) = (Vec::new(), Vec::new());
        for clobber in constraints.clobbered(syntax) {
            match clobber {
                Allowed::Reg(reg) if self.is_allocatable(reg) => clobbered.push(reg),
                Allowed::Reg(reg) => builder.reserved.push(reg),
                Allowed::X87(Some(place)) => clobbered_x87.push(place),
                _ => {}
            }
        }
        let Some(left) = builder.stack_x87(&clobbered_x87) else {
            return self.unsupported("a gap or a clash among the x87 operands of inline assembly");
        };
        for format in left {
            let output = builder.add(Operand::Reg(self.mir.new_register(Bank::Vector)));
            builder.needs.push(Need {
                bank: Bank::Vector,
                candidates: u64::MAX,
                input: None,
                output: Some(output),
                early: false,
            });
            builder.site.popped.push((output, format));
        }
        if !builder.site.pushed.is_empty() || !builder.site.popped.is_empty() {
            self.shared_slot(SlotKind::Scratch);
        }

        let Builder { site, mut operands, needs, reserved, .. } = builder;
        let lost = registers::assign(&needs, &clobbered, registers, |index, role| operands[index].1 = role)
            .ok_or_else(|| {
                Error::new(self.origin.line, "this assembly needs more registers than its constraints leave")
            })?;
        operands
            .extend(lost.into_iter().map(|reg| (Operand::Reg(self.mir.new_register(reg.bank())), Role::WriteTo(reg))));
        let frame_pointer = registers.frame_pointer;
        self.mir.assembly.push(Site {
            asm: asm.clone(),
            // The frame of a function that calls saves the link register and the frame pointer.
            calls: asm.align_stack || asm.unwinds || reserved.iter().any(|&reg| reg != registers.stack_pointer),
            takes_frame_pointer: reserved.contains(&frame_pointer)
                || operands
                    .iter()
                    .any(|(_, role)| [Role::ReadFrom(frame_pointer), Role::WriteTo(frame_pointer)].contains(role)),
            ..site
        });
        self.emit(Kind::Asm(self.mir.assembly.len() as u32 - 1), operands);
        Ok(())
    }
}

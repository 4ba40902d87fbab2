//! What only the back end can supply: the stack pointer, thread-locals and opaque instructions.

use downright_ir::{Error, GlobalId, Symbol, TlsModel, Value};
use downright_isa::{Bank, Field, Operand, Reg};
use downright_proofs::Subject;
use smallvec::SmallVec;

use super::Selector;
use super::rules::roles;
use crate::Referent;
use crate::mir::{Kind, Role};

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, call: Value, name: &str) -> Result<(), Error> {
        let arguments = &self.function.args(call)[1..];
        match (name, arguments) {
            ("stacksave", []) => {
                let result = self.result_register(call, Bank::General);
                self.emit(Kind::SaveStack, [(Operand::Reg(result), Role::Write)]);
            }
            ("stackrestore", &[saved]) => {
                let saved = self.register(saved)?;
                self.emit(Kind::RestoreStack, [(Operand::Reg(saved), Role::Read)]);
            }
            ("aarch64.xpaclri", &[signed]) => {
                let (result, signed) = (self.result_register(call, Bank::General), self.register(signed)?);
                self.emit(
                    Kind::StripSignature,
                    [(Operand::Reg(result), Role::Write), (Operand::Reg(signed), Role::Read)],
                );
            }
            ("threadlocal.address", &[variable]) => {
                let address = self.register(variable)?;
                self.aliases.extend(self.values.register_mut(call).map(|reg| (reg, address)));
            }
            _ => self.opaque_instruction(call, if name == "ubsantrap" { "trap" } else { name }, arguments)?,
        }
        Ok(())
    }

    fn opaque_instruction(&mut self, call: Value, name: &str, arguments: &[Value]) -> Result<(), Error> {
        let found = self.sequences.intrinsic(name).map(|(id, result)| (id, self.isa.form(id), result));
        let Some((id, form, result)) = found.filter(|(_, form, _)| form.inputs.len() <= arguments.len()) else {
            return self.unsupported(format_args!("`llvm.{name}` on {}", self.options.target.name()));
        };
        let mut operands = SmallVec::<[Operand; 4]>::new();
        for index in 0..form.outputs.len() {
            let bank = form.output_bank(index);
            operands.push(Operand::Reg(if index == result {
                self.result_register(call, bank)
            } else {
                self.mir.new_register(bank)
            }));
        }
        for (field, &argument) in form.inputs.iter().zip(arguments) {
            operands.push(match (field, self.values.constant(argument)) {
                (Field::Imm(immediate), Some(value)) if immediate.admits(value as i64) => Operand::Imm(value as i64),
                _ if field.bank() == Some(Bank::of(self.function[argument].ty)) => {
                    Operand::Reg(self.register(argument)?)
                }
                _ => return self.unsupported(format_args!("this argument of `llvm.{name}`")),
            });
        }
        self.emit(Kind::Machine { form: id, rule: None }, operands.into_iter().zip(roles(form)));
        Ok(())
    }

    /// The address of this thread's copy of a variable, by the fastest model that the module allows.
    pub(super) fn thread_local(&mut self, id: GlobalId) -> Reg {
        let global = &self.module.globals[id];
        let allowed = match (crate::object::is_for_executable(self.module), global.dso_local) {
            (true, true) => TlsModel::LocalExec,
            (true, false) => TlsModel::InitialExec,
            (false, _) => TlsModel::GeneralDynamic,
        };
        let kind = Kind::ThreadLocal(global.thread_local.map_or(allowed, |declared| declared.max(allowed)));
        let symbol = (Operand::Symbol(self.mir.referents.id(Referent::Symbol(Symbol::Global(id))), 0), Role::Read);
        let result = self.mir.new_register(Bank::General);
        if kind.is_call() {
            self.emit(kind, [(Operand::Reg(result), Role::WriteTo(self.isa.registers().exception[0])), symbol]);
        } else {
            let temporary = (Operand::Reg(self.mir.new_register(Bank::General)), Role::WriteEarly);
            self.emit(kind, [(Operand::Reg(result), Role::Write), symbol, temporary]);
        }
        result
    }
}

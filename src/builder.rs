//! Builds a module with no text to start from.

use downright_ir::build::{Build, Cursor};
use downright_ir::{
    Block, CallSite, Detail, Error, Function, Global, GlobalId, GlobalKind, Module, Op, Signature, Symbol, Type, Value,
    check, print,
};

/// A module of functions, in the making. What it gives is text, which is what all else in this crate takes.
///
/// ```
/// use downright::ir::{Op, Type};
/// use downright::{Build, ModuleBuilder};
///
/// let mut module = ModuleBuilder::default();
/// let id = module.declare("twice", Type::I32, &[Type::I32]);
/// module.define(id, |body, params| {
///     let sum = body.binary(Op::Add, params[0], params[0]);
///     body.ret(Some(sum));
///     Ok::<(), downright::Error>(())
/// })?;
/// assert!(module.finish()?.contains("add i32 %0, %0"));
/// # Ok::<(), downright::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct ModuleBuilder {
    module: Module,
}

impl ModuleBuilder {
    /// An external function with C's convention. It is imported unless it is [defined](Self::define).
    pub fn declare(&mut self, name: &str, result: Type, params: &[Type]) -> GlobalId {
        let signature = Signature {
            convention: Default::default(),
            attrs: Default::default(),
            result: result.into(),
            params: params.iter().map(|&ty| ty.into()).collect(),
            fixed: None,
        };
        self.module.globals.push(Global {
            kind: GlobalKind::Function { signature, defined: false, personality: None },
            ty: self.module.types.function(result, params, false),
            ..Global::new(name.as_bytes())
        })
    }

    /// Gives a function its body. `build` starts in the entry block, and is given the parameters. The body is kept only
    /// if it is well formed.
    pub fn define<E: From<Error>>(
        &mut self,
        id: GlobalId,
        build: impl FnOnce(&mut BodyBuilder, &[Value]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut function = Function::new(id);
        function.add_block();
        for (index, param) in (0..).zip(&signature(&self.module, id).params) {
            let value = function.add_leaf(Op::Param, param.ty, Detail::Index(index));
            function.params.push(value);
        }
        let (params, cursor) = (function.params.clone(), Cursor::new(&function));
        let mut body = BodyBuilder { module: &self.module, function, cursor };
        build(&mut body, &params)?;
        body.finish();
        let function = body.function;
        check(&self.module, &function)?;

        self.module.bodies[id] = Some(function.into());
        let global = &mut self.module.globals[id];
        global.dso_local = true;
        if let GlobalKind::Function { defined, .. } = &mut global.kind {
            *defined = true;
        }
        Ok(())
    }

    /// The module as LLVM's text IR.
    pub fn finish(self) -> Result<String, Error> {
        let text = print::module(&self.module);
        // This finds what no one body shows, such as two functions of one name.
        downright_ir::Source::open(text.as_bytes())?;
        Ok(text)
    }
}

fn signature(module: &Module, function: GlobalId) -> &Signature {
    module.globals[function].signature().expect("a builder declares only functions")
}

/// One function's body in the making. Most of what it can do is in [`Build`].
pub struct BodyBuilder<'m> {
    module: &'m Module,
    function: Function,
    cursor: Cursor,
}

impl BodyBuilder<'_> {
    /// Calls a function of the module.
    pub fn call_function(&mut self, callee: GlobalId, args: &[Value]) -> Value {
        let signature = signature(self.module, callee).clone();
        let (result, symbol) = (signature.result.ty, Detail::Symbol(Symbol::Global(callee)));
        let site = self.function.calls.push(CallSite { signature, tail: Default::default(), bundles: Vec::new() });
        let operands = [&[self.function.add_leaf(Op::Symbol, Type::PTR, symbol)], args].concat();
        self.emit_with(Op::Call, result, &operands, Detail::Call(site))
    }

    /// Gives a [phi](Build::phi) new operands, each with its predecessor, once the later ones have been made.
    pub fn set_incoming(&mut self, phi: Value, operands: &[(Value, Block)]) {
        let (values, blocks): (Vec<_>, Vec<_>) = operands.iter().copied().unzip();
        self.function.set_incoming(phi, &values, &blocks);
    }

    pub fn ret(&mut self, value: Option<Value>) {
        self.terminate(Op::Ret, value.as_slice(), &[], &[]);
    }
}

impl<'m> Build<'m> for BodyBuilder<'m> {
    fn module(&self) -> &'m Module {
        self.module
    }

    fn function(&self) -> &Function {
        &self.function
    }

    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn parts(&mut self) -> (&mut Function, &mut Cursor) {
        (&mut self.function, &mut self.cursor)
    }
}

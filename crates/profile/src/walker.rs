//! Walks a copied stack by DWARF's rules. Vector code realigns its stack, and finds its caller by
//! an expression that reads memory, so frame pointers and fixed offsets are not enough.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, Encoding, EndianSlice, EvaluationResult, Location,
    NativeEndian, Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Value,
};
use object::{Object, ObjectSection};

pub(crate) use machine::REGISTERS;
use machine::{PC, RETURN_ADDRESS, SP};

#[cfg(target_arch = "x86_64")]
mod machine {
    /// The general registers and the instruction pointer, as perf numbers them.
    pub(crate) const REGISTERS: u64 = 0xff_01ff;
    pub(super) const SP: usize = 7;
    pub(super) const PC: usize = 16;
    pub(super) const RETURN_ADDRESS: usize = 16;

    pub(super) fn dwarf_number(position: usize) -> usize {
        [0, 3, 2, 1, 4, 5, 6, SP, PC].get(position).copied().unwrap_or_else(|| position - 1)
    }
}

#[cfg(target_arch = "aarch64")]
mod machine {
    /// The general registers and the program counter, as perf numbers them.
    pub(crate) const REGISTERS: u64 = (1 << 33) - 1;
    pub(super) const SP: usize = 31;
    pub(super) const PC: usize = 32;
    pub(super) const RETURN_ADDRESS: usize = 30;

    pub(super) fn dwarf_number(position: usize) -> usize {
        position
    }
}

const MAX_FRAMES: usize = 128;
/// The bits above these may hold a pointer authentication code.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

/// Indexed by DWARF's register numbers.
type Registers = [u64; PC + 1];

/// One loaded file's unwind table.
pub(crate) struct Table {
    code: Range<u64>,
    bias: u64,
    bases: BaseAddresses,
    index: Vec<u8>,
    entries: Vec<u8>,
}

/// How to recover the caller's registers at one address in a function.
struct Rules {
    frame_address: CfaRule<usize>,
    registers: Vec<(Register, RegisterRule<usize>)>,
    encoding: Encoding,
}

impl Table {
    pub(crate) fn of(file: &object::File, code: Range<u64>, bias: u64) -> Option<Self> {
        let index = file.section_by_name(".eh_frame_hdr")?;
        let entries = file.section_by_name(".eh_frame")?;
        let bases = BaseAddresses::default()
            .set_eh_frame_hdr(index.address())
            .set_eh_frame(entries.address());
        let (index, entries) = (index.data().ok()?.into(), entries.data().ok()?.into());
        Some(Self { code, bias, bases, index, entries })
    }

    fn section(&self) -> EhFrame<EndianSlice<'_, NativeEndian>> {
        EhFrame::new(&self.entries, NativeEndian)
    }

    fn rules_at(&self, address: u64) -> Option<Rules> {
        let (section, address) = (self.section(), address.wrapping_sub(self.bias));
        let index = EhFrameHdr::new(&self.index, NativeEndian).parse(&self.bases, 8).ok()?;
        let function = index
            .table()?
            .fde_for_address(&section, &self.bases, address, EhFrame::cie_from_offset)
            .ok()?;
        let mut context = UnwindContext::new();
        let row =
            function.unwind_info_for_address(&section, &self.bases, &mut context, address).ok()?;
        Some(Rules {
            frame_address: row.cfa().clone(),
            registers: row.registers().cloned().collect(),
            encoding: function.cie().encoding(),
        })
    }

    fn caller(&self, rules: &Rules, callee: &Registers, stack: &Stack) -> Option<Registers> {
        let register = |register: Register| callee.get(usize::from(register.0)).copied();
        let evaluate = |expression: &UnwindExpression<usize>, frame_address: Option<u64>| {
            let mut evaluation = expression.get(&self.section()).ok()?.evaluation(rules.encoding);
            if let Some(address) = frame_address {
                evaluation.set_initial_value(address);
            }
            let mut state = evaluation.evaluate();
            loop {
                state = match state.ok()? {
                    EvaluationResult::RequiresRegister { register: name, .. } => {
                        evaluation.resume_with_register(Value::Generic(register(name)?))
                    }
                    EvaluationResult::RequiresMemory { address, .. } => {
                        evaluation.resume_with_memory(Value::Generic(stack.read(address)?))
                    }
                    EvaluationResult::Complete => break,
                    _ => return None,
                };
            }
            let Location::Address { address } = evaluation.as_result().last()?.location else {
                return None;
            };
            Some(address)
        };
        let frame_address = match &rules.frame_address {
            CfaRule::RegisterAndOffset { register: base, offset } => {
                register(*base)?.wrapping_add_signed(*offset)
            }
            CfaRule::Expression(expression) => evaluate(expression, None)?,
        };
        let mut caller = *callee;
        for (name, rule) in &rules.registers {
            let number = usize::from(name.0);
            let saved = match rule {
                RegisterRule::Offset(offset) => {
                    stack.read(frame_address.wrapping_add_signed(*offset))
                }
                RegisterRule::Expression(expression) => evaluate(expression, Some(frame_address))
                    .and_then(|address| stack.read(address)),
                RegisterRule::Register(other) => register(*other),
                RegisterRule::SameValue => register(*name),
                _ => None,
            };
            match saved {
                Some(value) if number < caller.len() => caller[number] = value,
                None if number == RETURN_ADDRESS => return None,
                // In an epilogue the register's slot lies below the copied stack, but the register
                // has already been restored.
                _ => {}
            }
        }
        caller[SP] = frame_address;
        Some(caller)
    }
}

struct Stack<'a> {
    start: u64,
    bytes: &'a [u8],
}

impl Stack<'_> {
    fn read(&self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        self.bytes.get(offset..)?.first_chunk().copied().map(u64::from_ne_bytes)
    }
}

pub(crate) struct Walker {
    tables: Arc<[Table]>,
    rules: HashMap<u64, Option<Rules>>,
}

impl Walker {
    pub(crate) fn new(tables: Arc<[Table]>) -> Self {
        Self { tables, rules: HashMap::new() }
    }

    /// An address in each function, innermost first, as far as the copy of the stack reaches.
    pub(crate) fn walk(&mut self, sampled: &[u64], bytes: &[u8]) -> Vec<u64> {
        let mut registers = [0; PC + 1];
        if sampled.len() != registers.len() {
            return Vec::new();
        }
        for (position, value) in sampled.iter().enumerate() {
            registers[machine::dwarf_number(position)] = *value;
        }
        let stack = Stack { start: registers[SP], bytes };
        let table_at =
            |address: u64| self.tables.iter().find(|table| table.code.contains(&address));
        let mut addresses = vec![registers[PC]];
        while let Some(&address) = addresses.last()
            && let Some(table) = table_at(address)
            && addresses.len() < MAX_FRAMES
        {
            let caller = match self.rules.entry(address).or_insert_with(|| table.rules_at(address))
            {
                Some(rules) => table.caller(rules, &registers, &stack),
                None if addresses.len() == 1 => caller_of_leaf(registers, &stack),
                None => None,
            };
            let Some(caller) = caller else { break };
            // One byte back is within the call, even if that is the function's last instruction.
            let call = (caller[RETURN_ADDRESS] & ADDRESS_BITS).wrapping_sub(1);
            if table_at(call).is_none() {
                break;
            }
            addresses.push(call);
            registers = caller;
        }
        addresses
    }
}

/// Assembly often has no unwind table, but most of it does not move the stack pointer.
fn caller_of_leaf(mut registers: Registers, stack: &Stack) -> Option<Registers> {
    if cfg!(target_arch = "x86_64") {
        registers[RETURN_ADDRESS] = stack.read(registers[SP])?;
        registers[SP] += 8;
    }
    Some(registers)
}

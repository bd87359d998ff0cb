//! The XDP program, assembled here so that building needs no compiler for BPF.
//!
//! It redirects whole UDP packets for the given addresses and ports to the socket of their queue.
//! Everything else goes on to the kernel: other protocols, fragments, packets with IP options or a
//! VLAN tag, and packets on a queue that has no socket.

use std::{net::IpAddr, ops::RangeInclusive, os::fd::RawFd};

/// `struct bpf_insn`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Instruction {
    code: u8,
    registers: u8,
    offset: i16,
    immediate: i32,
}

const LOAD_8: u8 = 0x71;
const LOAD_16: u8 = 0x69;
const LOAD_32: u8 = 0x61;
const LOAD_WIDE_CONSTANT: u8 = 0x18;
const SET: u8 = 0xb7;
const COPY: u8 = 0xbf;
const ADD: u8 = 0x07;
const FROM_BIG_ENDIAN: u8 = 0xdc;
const JUMP: u8 = 0x05;
const IF_ABOVE_REGISTER: u8 = 0x2d;
// These compare the low 32 bits with a constant.
const IF_DIFFERENT: u8 = 0x56;
const IF_ANY_BIT: u8 = 0x46;
const IF_ABOVE: u8 = 0x26;
const IF_BELOW: u8 = 0xa6;
const CALL: u8 = 0x85;
const EXIT: u8 = 0x95;

// Registers. The first three arguments of a call are 1, 2 and 3.
const RESULT: u8 = 0;
const CONTEXT: u8 = 1;
const FRAME: u8 = 2;
const FRAME_END: u8 = 3;
const VALUE: u8 = 4;

const XDP_PASS: i32 = 2;
const REDIRECT_MAP: i32 = 51;
const IS_MAP: u8 = 1;
const UDP: i32 = 17;

/// Jumps whose target is yet to be emitted.
type Pending = Vec<usize>;

#[derive(Default)]
struct Assembler(Vec<Instruction>);

pub fn assemble(addresses: &[IpAddr], ports: &RangeInclusive<u16>, map: RawFd) -> Vec<Instruction> {
    let (mut code, mut matched, mut pass) = (Assembler::default(), Pending::new(), Pending::new());
    // `struct xdp_md` starts with the frame's two ends, and has the queue at 16.
    code.emit(LOAD_32, (FRAME, CONTEXT), 0, 0);
    code.emit(LOAD_32, (FRAME_END, CONTEXT), 4, 0);
    for &address in addresses {
        let different = code.load_port_of_packet_for(address);
        matched.push(code.emit(JUMP, (0, 0), 0, 0));
        code.land(different);
    }
    pass.push(code.emit(JUMP, (0, 0), 0, 0));
    code.land(matched);
    code.emit(FROM_BIG_ENDIAN, (VALUE, 0), 0, 16);
    pass.push(code.emit(IF_BELOW, (VALUE, 0), 0, (*ports.start()).into()));
    pass.push(code.emit(IF_ABOVE, (VALUE, 0), 0, (*ports.end()).into()));
    code.emit(LOAD_32, (2, CONTEXT), 16, 0);
    code.emit(LOAD_WIDE_CONSTANT, (1, IS_MAP), 0, map);
    code.emit(0, (0, 0), 0, 0);
    code.emit(SET, (3, 0), 0, XDP_PASS);
    code.emit(CALL, (0, 0), 0, REDIRECT_MAP);
    code.emit(EXIT, (0, 0), 0, 0);
    code.land(pass);
    code.emit(SET, (RESULT, 0), 0, XDP_PASS);
    code.emit(EXIT, (0, 0), 0, 0);
    code.0
}

impl Assembler {
    /// Returns the instruction's position.
    fn emit(&mut self, code: u8, (to, from): (u8, u8), offset: i16, immediate: i32) -> usize {
        let registers = match cfg!(target_endian = "little") {
            true => to | from << 4,
            false => to << 4 | from,
        };
        self.0.push(Instruction {
            code,
            registers,
            offset,
            immediate,
        });
        self.0.len() - 1
    }

    /// Makes the next instruction the target of these jumps.
    fn land(&mut self, jumps: Pending) {
        for position in jumps {
            self.0[position].offset = (self.0.len() - position - 1) as i16;
        }
    }

    fn test(&mut self, load: u8, offset: i16, condition: u8, constant: i32) -> usize {
        self.emit(load, (VALUE, FRAME), offset, 0);
        self.emit(condition, (VALUE, 0), 0, constant)
    }

    /// Returns the jumps that any other frame takes. Offsets count from the Ethernet header.
    fn load_port_of_packet_for(&mut self, address: IpAddr) -> Pending {
        let on_wire = |number: u16| i32::from(number.to_be());
        let (ether_type, address_at, octets) = match address {
            IpAddr::V4(address) => (0x0800, 30, address.octets().to_vec()),
            IpAddr::V6(address) => (0x86dd, 38, address.octets().to_vec()),
        };
        let udp_at = address_at + octets.len() as i16;
        self.emit(COPY, (VALUE, FRAME), 0, 0);
        self.emit(ADD, (VALUE, 0), 0, i32::from(udp_at) + 8);
        let mut different = vec![
            self.emit(IF_ABOVE_REGISTER, (VALUE, FRAME_END), 0, 0),
            self.test(LOAD_16, 12, IF_DIFFERENT, on_wire(ether_type)),
        ];
        if address.is_ipv4() {
            let (without_options, fragment_bits) = (0x45, on_wire(0x3fff));
            different.push(self.test(LOAD_8, 14, IF_DIFFERENT, without_options));
            different.push(self.test(LOAD_16, 20, IF_ANY_BIT, fragment_bits));
            different.push(self.test(LOAD_8, 23, IF_DIFFERENT, UDP));
        } else {
            different.push(self.test(LOAD_8, 20, IF_DIFFERENT, UDP));
        }
        for (at, word) in (address_at..).step_by(4).zip(octets.as_chunks().0) {
            different.push(self.test(LOAD_32, at, IF_DIFFERENT, i32::from_ne_bytes(*word)));
        }
        self.emit(LOAD_16, (VALUE, FRAME), udp_at + 2, 0);
        different
    }
}

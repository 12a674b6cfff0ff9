// NEON instructions that Go's assembler lacks, by register number and in its order: the destination is last.
// Floats are four lanes of 32 bits. The encodings are from the Arm Architecture Reference Manual.
#define OP3(code, m, n, d) WORD $(code | (m)<<16 | (n)<<5 | (d))
#define OP2(code, n, d) WORD $(code | (n)<<5 | (d))

#define FADD4(m, n, d) OP3(0x4e20d400, m, n, d)
#define FSUB4(m, n, d) OP3(0x4ea0d400, m, n, d) // d = n − m
#define FMUL4(m, n, d) OP3(0x6e20dc00, m, n, d)
#define FMLA4(m, n, d) OP3(0x4e20cc00, m, n, d) // d += n·m
#define FMAX4(m, n, d) OP3(0x4e20f400, m, n, d)
#define FMINNM4(m, n, d) OP3(0x4ea0c400, m, n, d)
#define FADDP4(m, n, d) OP3(0x6e20d400, m, n, d) // n's neighbours, then m's
#define FCMEQ4(m, n, d) OP3(0x4e20e400, m, n, d)
#define FCMGT4(m, n, d) OP3(0x6ea0e400, m, n, d) // n > m
#define FABS4(n, d) OP2(0x4ea0f800, n, d)
#define FMAXV4(n, d) OP2(0x6e30f800, n, d)
#define FMINNMV4(n, d) OP2(0x6eb0c800, n, d)
#define SCVTF4(n, d) OP2(0x4e21d800, n, d)
#define FCVTNS4(n, d) OP2(0x4e21a800, n, d)

// Between 16 and 32 bits. The plain form takes or fills the low half of the narrow side, and HIGH the other.
#define FCVTL(n, d) OP2(0x0e217800, n, d)
#define FCVTL_HIGH(n, d) OP2(0x4e217800, n, d)
#define SQXTN(n, d) OP2(0x0e614800, n, d)
#define SQXTN_HIGH(n, d) OP2(0x4e614800, n, d)
#define SMLAL(m, n, d) OP3(0x0e608000, m, n, d)
#define SMLAL_HIGH(m, n, d) OP3(0x4e608000, m, n, d)

// Bytes.
#define SQXTUN(n, d) OP2(0x2e212800, n, d)
#define SQXTUN_HIGH(n, d) OP2(0x6e212800, n, d)
#define USHL(m, n, d) OP3(0x6e204400, m, n, d)

#define ZERO(d) OP3(0x6e201c00, d, d, d)

// FOUR applies an instruction to four registers from each of m, n and d on. FOUR_BY keeps m the same.
#define FOUR(op, m, n, d) op(m, n, d); op(m+1, n+1, d+1); op(m+2, n+2, d+2); op(m+3, n+3, d+3)
#define FOUR_BY(op, m, n, d) op(m, n, d); op(m, n+1, d+1); op(m, n+2, d+2); op(m, n+3, d+3)
#define FOUR_OF(op, n, d) op(n, d); op(n+1, d+1); op(n+2, d+2); op(n+3, d+3)
#define ZERO_FOUR(d) ZERO(d); ZERO(d+1); ZERO(d+2); ZERO(d+3)

// SPLAT fills the lanes of a vector with the float argument at an address.
#define SPLAT(address, v) MOVWU address, R15; VDUP R15, v.S4

// MASK32 sets R14 to a bit for each value of V0 to V7 that is not above V31. V30 holds what MASK_WEIGHTS loads.
#define MASK_WEIGHTS MOVD $0x8040201008040201, R15; VDUP R15, V30.D2
#define MASK32 \
	FOUR_BY(FCMGT4, 31, 0, 0); FOUR_BY(FCMGT4, 31, 4, 4); \
	VUZP1 V1.H8, V0.H8, V0.H8; VUZP1 V3.H8, V2.H8, V2.H8; VUZP1 V5.H8, V4.H8, V4.H8; VUZP1 V7.H8, V6.H8, V6.H8; \
	VUZP1 V2.B16, V0.B16, V0.B16; VUZP1 V6.B16, V4.B16, V4.B16; \
	VAND V30.B16, V0.B16, V0.B16; VAND V30.B16, V4.B16, V4.B16; \
	VADDP V4.B16, V0.B16, V0.B16; VADDP V0.B16, V0.B16, V0.B16; VADDP V0.B16, V0.B16, V0.B16; \
	VMOV V0.S[0], R14; MVNW R14, R14
